"""Files in: `import` for issues, `report` for test results."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import click

from dibs.client import DibsError, Refused
from dibs.commands.base import ERROR, Invocation, client_command, project_option
from dibs.commands.output import count, explain_problem, say

COUNTS = ("tests", "passed", "failed", "skipped")
REPORT_MARKS = {".xml": (b"<testsuite", b"<testcase"), ".json": (b'"ctrf"', b'"tool"')}
SNIFFED_BYTES = 64 * 1024
SHOWN_WARNINGS = 20


@client_command("import")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@project_option
@click.option("--pool", is_flag=True, default=None, help="Pool open issues that nobody has.")
@click.option("--dry-run", is_flag=True, default=None, help="Say what would happen; store nothing.")
def import_file(this: Invocation, file: Path, **arguments: Any) -> None:
    """Import issues from a tracker's export. A second import updates what changed there."""

    def for_people(reply: Any) -> str:
        outcome = ", ".join(
            f"{reply[name]:,} {name}" for name in ("created", "updated", "unchanged", "skipped")
        )
        lines = [f"{count(reply['records'], 'record')} ({reply['format']}): {outcome}."]
        if arguments["dry_run"]:
            lines.append("This was a dry run: nothing was stored.")
        return "\n".join(lines + _warnings(reply))

    with _progress_bar(this, [file]) as bar:
        reply = _upload(this, "import_issues", file, bar, arguments)
    this.show(reply, for_people)


@client_command()
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(allow_dash=True)
)
@project_option
@click.option("--commit", metavar="SHA", help="The commit that was tested.")
@click.option("--branch", help="Its branch. Failures off the default branch make no task.")
@click.option("--run", metavar="ID", help="Tells this run from another with the same report.")
def report(this: Invocation, paths: tuple[str, ...], **arguments: Any) -> None:
    """Upload JUnit XML or CTRF reports: files, or folders to search for them.

    A file that cannot be read is named, the others are still uploaded, and the status is 1.
    """
    files = list(dict.fromkeys(file for path in paths for file in _reports_at(Path(path))))
    several = files != [Path(paths[0])]
    results = []
    with _progress_bar(this, files) as bar:
        for file in files:
            try:
                results.append(_upload(this, "upload_report", file, bar, arguments))
            except Refused as refusal:
                if not several or refusal.code not in ("unreadable_file", "too_large"):
                    raise
                results.append({"problem": refusal.problem})
    if not several:
        this.show(results[0], _describe_report)
        return

    named = [{"file": str(file), **result} for file, result in zip(files, results, strict=True)]
    stored = [result for result in named if "problem" not in result]
    total = {name: sum(result[name] for result in stored) for name in COUNTS}
    total["duplicate"] = bool(stored) and all(result["duplicate"] for result in stored)
    lines = [f"{result['file']}: {_describe_report(result)}" for result in stored]
    lines.append(f"In all, from {count(len(stored), 'file')}: {_describe_report(total)}")
    this.show(total | {"files": named}, lambda _: "\n".join(lines))
    for result in named:
        if problem := result.get("problem"):
            detail = f"{result['file']}: {problem['detail']}"
            say(explain_problem(problem | {"detail": detail}), err=True)
    if len(stored) < len(named):
        sys.exit(ERROR)


def _describe_report(reply: Any) -> str:
    outcome = ", ".join(f"{reply[name]:,} {name}" for name in COUNTS[1:])
    repeat = " Already uploaded, so nothing was added." if reply["duplicate"] else ""
    return "\n".join([f"{count(reply['tests'], 'test')}: {outcome}.{repeat}", *_warnings(reply)])


def _warnings(reply: Any) -> list[str]:
    warnings = reply.get("warnings", [])
    lines = [f"  warning: {warning}" for warning in warnings[:SHOWN_WARNINGS]]
    if len(warnings) > SHOWN_WARNINGS:
        lines.append(f"  and {len(warnings) - SHOWN_WARNINGS} more, which --json shows")
    return lines


def _reports_at(path: Path) -> list[Path]:
    """A file itself, or the reports under a folder, where coverage and the like may lie too."""
    if not path.is_dir():
        if str(path) != "-" and not path.exists():
            raise DibsError(f"There is no file or folder {path}.")
        return [path]
    found = []
    for file in sorted(path.rglob("*")):
        if file.suffix.lower() in REPORT_MARKS and file.is_file():
            if _may_be_report(file):
                found.append(file)
            else:
                say(f"{file}: left out, as it is no test report.", err=True)
    if not found:
        raise DibsError(f"There is no JUnit XML or CTRF report under {path}.")
    return found


def _may_be_report(file: Path) -> bool:
    with file.open("rb") as stream:
        head = stream.read(SNIFFED_BYTES).replace(b"\0", b"").lower()  # UTF-16 reads as ASCII.
    # An empty file is what a crashed run leaves, and the server should say so.
    return not head.strip() or any(mark in head for mark in REPORT_MARKS[file.suffix.lower()])


def _progress_bar(this: Invocation, files: list[Path]) -> Any:
    return click.progressbar(
        length=sum(file.stat().st_size for file in files if file.is_file()) or 1,
        label="Uploading",
        item_show_func=lambda stage: stage,
        file=sys.stderr,
        hidden=this.as_json or not sys.stderr.isatty(),
    )


def _upload(this: Invocation, operation: str, path: Path, bar: Any, arguments: Any) -> Any:
    before = bar.pos
    with opened(path) as file:
        size = file.seek(0, 2)

        def progress(sent: int) -> None:
            bar.update(before + sent - bar.pos, "the server is reading it" if sent == size else "")

        return this.client.upload(operation, file, progress, **arguments)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A file that can be sent again on a retry, also when it is a pipe or `-`."""
    try:
        source = sys.stdin.buffer if str(path) == "-" else path.open("rb")
    except OSError as error:
        raise DibsError(f"Cannot read {path}: {error.strerror}.") from None
    with source:
        if source.seekable():
            yield source
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(source, copy)
            yield copy
