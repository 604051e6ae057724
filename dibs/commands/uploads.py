"""Files in: `import` for issues, `report` for test results."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from dibs.client import DibsError, Refused
from dibs.commands.base import ERROR, Invocation, client_command, project_option
from dibs.commands.output import count, explain_problem, say, table
from dibs.commands.revision import find_revision, history_of
from dibs.commands.sending import Uploader

COUNTS = ("tests", "passed", "failed", "skipped")
NOTED = {"unshown": "declared and not shown", "fixed": "fixed"}
REPORT_MARKS = {".xml": (b"<testsuite", b"<testcase"), ".json": (b'"ctrf"', b'"tool"')}
SNIFFED_BYTES = 64 * 1024
SHOWN_EXAMPLES = 5
SHOWN_WARNINGS = 20
DATE_ORDERS = ("dmy", "mdy", "ymd")
DRY_RUN = "This was a dry run: nothing was stored."


dry_run_option = click.option(
    "--dry-run", is_flag=True, default=None, help="Say what would happen, and store nothing."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="Such as windows-1252, if the file is not UTF-8."
)


@client_command("import")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@project_option
@click.option("--pool", is_flag=True, default=None, help="Pool open issues that nobody has.")
@dry_run_option
@encoding_option
@click.option("--cases", is_flag=True, help="The file lists test cases, not issues.")
@click.option("--date-order", type=click.Choice(DATE_ORDERS), help="How to read 03/04/26.")
@click.option("--sheet", metavar="NAME", help="Which sheet of an .xlsx workbook to read.")
@click.option(
    "--match-by",
    type=click.Choice(("id", "title", "source")),
    help="What to believe, when an import asks which rows are the same.",
)
@click.option("--source", metavar="NAME", help="Keeps this list apart from one with the same ids.")
@click.option("--link-prefix", metavar="URL", help="With an issue's id, makes its link back.")
@click.option(
    "--include-confidential", is_flag=True, default=None, help="Also issues that are restricted."
)
def import_file(this: Invocation, file: Path, cases: bool, **arguments: Any) -> None:
    """Import issues from GitHub, Jira, Linear, GitLab, Beads or a CSV or .xlsx sheet.

    The format is detected. A second import updates what changed at the source.
    """
    for name in ("pool", "link_prefix", "include_confidential"):
        if cases and arguments[name]:
            flag = "--" + name.replace("_", "-")
            raise click.UsageError(f"{flag} is for issues, so it does not go with --cases.")
    with Uploader(this.client, [file], quiet=this.as_json) as uploader:
        reply = uploader.send("import_cases" if cases else "import_issues", file, arguments)
    this.show(reply, _describe_import)


@client_command()
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(allow_dash=True)
)
@project_option
@click.option("--commit", metavar="SHA", help="The commit tested; else CI's or the checkout's.")
@click.option("--branch", help="Its branch, likewise. Only the default branch makes tasks.")
@click.option("--run", metavar="ID", help="Tells this run from another with the same report.")
@click.option(
    "--repeats-are-retries",
    is_flag=True,
    default=None,
    help="A test that is listed again after failing was retried.",
)
@dry_run_option
@encoding_option
def report(this: Invocation, paths: tuple[str, ...], **arguments: Any) -> None:
    """Upload JUnit XML or CTRF reports: files, or folders to search for them.

    A file that cannot be read is named, the others are still uploaded, and the status is 1.
    """
    files = list(dict.fromkeys(file for path in paths for file in _reports_at(Path(path))))
    for name, found in find_revision(os.environ)._asdict().items():
        if found and arguments.get(name) is None:
            arguments[name] = found
    arguments |= history_of(arguments["commit"] or "")
    several = files != [Path(paths[0])]
    results = []
    with Uploader(this.client, files, quiet=this.as_json) as uploader:
        for file in files:
            try:
                results.append(uploader.send("upload_report", file, arguments))
            except Refused as refusal:
                if not several or refusal.code not in ("unreadable_file", "too_large"):
                    raise
                results.append({"problem": refusal.problem})
    if not several:
        this.show(results[0], _describe_report)
        return

    named = [{"file": str(file), **result} for file, result in zip(files, results, strict=True)]
    stored = [result for result in named if "problem" not in result]
    total = {name: sum(result[name] for result in stored) for name in (*COUNTS, *NOTED)}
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


def _describe_import(reply: Any) -> str:
    outcome = ", ".join(
        f"{reply[name]:,} {name}" for name in ("created", "updated", "unchanged", "skipped")
    )
    lines = [f"{count(reply['records'], 'record')} ({reply['format']}): {outcome}."]
    lines += [*_reasons("held back", reply["held_back"]), *_reasons("left out", reply["left_out"])]
    lines += _warnings(reply)
    if reply["dry_run"]:
        rows = [
            (row["line"], row["action"], row["ref"], row["title"], ", ".join(row["changed"]))
            for row in reply["preview"]
        ]
        lines += [table(("LINE", "WOULD BE", "REF", "TITLE", "CHANGES"), rows)] if rows else []
        lines.append(DRY_RUN)
    return "\n".join(lines)


def _reasons(what: str, reasons: list[Any]) -> list[str]:
    lines = []
    for each in reasons:
        named = ", ".join(each["examples"][:SHOWN_EXAMPLES])
        more = ", …" * (each["count"] > SHOWN_EXAMPLES)
        lines.append(f"  {each['count']:,} {what} ({named}{more}): {each['reason']}")
    return lines


def _describe_report(reply: Any) -> str:
    outcome = ", ".join(f"{reply[name]:,} {name}" for name in COUNTS[1:])
    outcome += "".join(f"; {reply[name]:,} {words}" for name, words in NOTED.items() if reply[name])
    remark = " Already uploaded, so nothing was added." if reply["duplicate"] else ""
    remark += f" {DRY_RUN}" if reply.get("dry_run") else ""
    if learnt := reply.get("learnt_default_branch"):
        remark += f" The project takes {learnt} as its default branch."
    return "\n".join([f"{count(reply['tests'], 'test')}: {outcome}.{remark}", *_warnings(reply)])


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
