"""Footprints against git: its conflicts in real merges, and the cost of `git status`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

from benchmarks import footprint_reports
from benchmarks.harness import on_each_database, verdict
from dibs.footprints.comparing import overlaps, paths_of
from dibs.footprints.making import footprint_of_commit, make_footprint, stamp
from dibs.footprints.shape import path_as_text

LEAST_FORESEEN, MOST_FALSE, MOST_TIMES_STATUS = 0.99, 0.05, 2
ROUNDS = 15
GIT = ("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0")


def git(folder: Path, *arguments: str) -> str:
    return subprocess.check_output([*GIT, *arguments], cwd=folder, text=True)


def conflicts(repository: Path, ours: str, theirs: str) -> list[set[str]]:
    """Each file that git cannot merge, under all of its names."""
    command = [*GIT, "merge-tree", "--write-tree", "--name-only", "-z", ours, theirs]
    done = subprocess.run(command, cwd=repository, capture_output=True)
    if done.returncode not in (0, 1) or not done.stdout:
        raise SystemExit(f"git merge-tree failed; it needs git 2.38: {done.stderr.decode()}")
    listing, _, messages = done.stdout.partition(b"\0\0")
    files = {path: {path} for path in listing.split(b"\0")[1:] if path}
    fields = iter(messages.split(b"\0")[:-1])
    for count in fields:
        paths = [next(fields) for _ in range(int(count))]
        kind, _ = next(fields), next(fields)
        # Git lists a file that was renamed twice, or moved out of the way, under several names.
        if kind.startswith(b"CONFLICT") and files.keys() & paths:
            files = {path: names for path, names in files.items() if path not in paths}
            files[paths[0]] = set(paths)
    return [set(map(path_as_text, names)) for names in files.values()]


def replay_merge(repository: Path, merge: str, ours: str, theirs: str) -> Counter[str]:
    found = subprocess.run([*GIT, "merge-base", ours, theirs], cwd=repository, capture_output=True)
    base = found.stdout.decode().strip()
    if base in ("", ours, theirs):  # Unrelated histories, or only one side has changed.
        return Counter()
    mine, other = (footprint_of_commit(repository, base, commit) for commit in (ours, theirs))
    assert mine and other
    old_names = {change["path"]: paths_of(change) for change in mine["files"]}
    shared = overlaps(mine, other)
    alarms = [
        {each["path"], each["other_path"], *old_names[each["path"]]}
        for each in shared
        if each["level"] == "same_lines"
    ]
    real = conflicts(repository, ours, theirs)
    missed = [names for names in real if not any(names & alarm for alarm in alarms)]
    false = [alarm for alarm in alarms if not any(names & alarm for names in real)]
    for word, wrong in (("missed", missed), ("false", false)):
        for names in wrong:
            print(f"  {word:7}{merge[:10]} {', '.join(sorted(names))}", flush=True)
    counts = {"conflicted": real, "missed": missed, "same_lines": alarms, "false": false}
    return Counter({name: len(each) for name, each in counts.items()}, merges=1, both=len(shared))


def replay(source: Path) -> Counter[str]:
    """Every merge of two parents behind HEAD. The repository itself is only read."""
    print(f"\n{source}", flush=True)
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(prefix="dibs-bench-") as folder:
        copy = Path(folder)
        git(copy, "clone", "--quiet", "--bare", "--shared", str(source.resolve()), ".")
        merges = git(copy, "rev-list", "--parents", "--min-parents=2", "--max-parents=2", "HEAD")
        for line in merges.splitlines():
            counts += replay_merge(copy, *line.split())
    summarise(counts)
    return counts


def summarise(counts: Counter[str]) -> None:
    print(
        f"  {counts['merges']} merges, {counts['both']} files changed on both sides, "
        f"{counts['conflicted']} conflicted, {counts['conflicted'] - counts['missed']} foreseen; "
        f"{counts['same_lines']} same_lines, {counts['false']} false"
    )


def judge(counts: Counter[str]) -> bool:
    print("\nIn all")
    summarise(counts)
    if not counts["conflicted"]:
        print("  No merge had a conflict, so there was nothing to foresee.")
    foreseen = 1 - counts["missed"] / max(counts["conflicted"], 1)
    false = counts["false"] / max(counts["same_lines"], 1)
    met = foreseen >= LEAST_FORESEEN, false <= MOST_FALSE
    print(f"  foreseen {foreseen:7.1%}, at least {LEAST_FORESEEN:.0%}  {verdict(met[0])}")
    print(f"  false    {false:7.1%}, at most {MOST_FALSE:.0%}  {verdict(met[1])}")
    return all(met)


def build_checkout(root: Path, files: int) -> None:
    """With 50 changed files: 20 committed, 10 staged, 10 unstaged and 10 new."""
    paths = [root / f"module-{number // 50}" / f"file-{number}.py" for number in range(files)]
    for number, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"value_{line} = {number}\n" for line in range(40)))
        os.utime(path, (1e9, 1e9))  # Git reads again any file that is as young as its index.
    git(root, "init", "--quiet", "--initial-branch=main")
    git(root, "-c", "core.bigFileThreshold=1", "add", ".")  # Into one pack, as in a clone.
    git(root, "commit", "--quiet", "--message=Files")
    git(root, "switch", "--quiet", "--create", "work")
    for number, path in enumerate(paths[:: files // 50][:50]):
        edited = path.with_suffix(".new") if number >= 40 else path
        edited.write_text(path.read_text().replace("value_7", "edited"))
        if number == 19:
            git(root, "commit", "--quiet", "--all", "--message=Work")
        if number == 29:
            git(root, "add", "--update")


def checkout_cost(files: int) -> bool:
    with tempfile.TemporaryDirectory(prefix="dibs-bench-") as folder:
        root = Path(folder)
        build_checkout(root, files)
        footprint = make_footprint(root)
        assert footprint and len(footprint["files"]) == 50
        measures = {
            "git status": lambda: git(root, "status"),
            "a footprint": lambda: make_footprint(root),
            "its stamp": lambda: stamp(root),
        }
        seconds: dict[str, list[float]] = {name: [] for name in measures}
        for _ in range(ROUNDS):
            for name, measure in measures.items():
                started = time.perf_counter()
                measure()
                seconds[name].append(time.perf_counter() - started)
    print(f"\n{files:,} files, 50 of them changed; median ms, at most {MOST_TIMES_STATUS} times")
    times = {name: median(each) / median(seconds["git status"]) for name, each in seconds.items()}
    for name, ratio in times.items():
        figures = f"{median(seconds[name]) * 1000:7.1f}{ratio:7.2f}x"
        print(f"  {name:14}{figures}  {verdict(ratio <= MOST_TIMES_STATUS)}")
    return max(times.values()) <= MOST_TIMES_STATUS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", type=Path, help="clones with their history")
    parser.add_argument("--files", type=int, default=50_000, help="the size of the checkout")
    options = parser.parse_args()
    if missing := [str(path) for path in options.repositories if not path.is_dir()]:
        parser.error(f"not a folder: {', '.join(missing)}. Clone the repository first.")
    if options.repositories:
        return 0 if judge(sum(map(replay, options.repositories), Counter())) else 1
    print("No merges are replayed without ARGS=REPOSITORY. Measuring the cost of a footprint.")
    is_cheap_to_make = checkout_cost(options.files)
    return on_each_database(footprint_reports.measure) or int(not is_cheap_to_make)


if __name__ == "__main__":
    sys.exit(main())
