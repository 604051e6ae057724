"""A checkout's footprint. A fault of git raises GitError, and the last footprint then stands."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from itertools import accumulate, islice
from pathlib import Path

from dibs.footprints import shape
from dibs.footprints.comparing import paths_of
from dibs.footprints.diffing import Diff, is_file, sizes_of
from dibs.footprints.git import (
    SUBMODULE,
    Entries,
    Entry,
    Git,
    Side,
    raw_changes,
    scratch_repository,
)
from dibs.footprints.history import Clone
from dibs.footprints.shape import Edit, FileChange, Footprint, path_as_text
from dibs.footprints.working_files import WorkingFiles
from dibs.runner.worktrees.secret_files import is_named_like_a_secret

MOST_PATHS = 2 * shape.MOST_FILES  # A rename has two.
EDIT_BY_MERGE_ATTRIBUTE: dict[bytes, Edit] = {
    b"unset": "whole",
    b"binary": "whole",
    b"union": "union",
}


def make_footprint(folder: str | Path, default_branch: str = "") -> Footprint | None:
    """Of the checkout that the folder is in, or None outside git."""
    if not (clone := Clone.at(folder)):
        return None
    with ThreadPoolExecutor(1) as meanwhile:  # `git status` takes as long as all the rest.
        working = meanwhile.submit(WorkingFiles, clone.git)
        tips = _tips(clone)
        base, is_guess = clone.base(tips, default_branch)
        footprint = _footprint(clone, base, tips[0] if tips else "", working.result)
    footprint["base_is_guessed"] = is_guess
    return footprint


def footprint_of_commit(folder: str | Path, base: str, commit: str) -> Footprint | None:
    """Of what a commit has beyond its base, whatever is checked out. Both are full ids."""
    clone = Clone.at(folder, may_be_bare=True)
    return _footprint(clone, base, commit, lambda: None) if clone else None


def footprint_of_branch(folder: str | Path, commit: str, default_branch: str) -> Footprint | None:
    """Of the branch that ends at this commit, though another is checked out."""
    if not (clone := Clone.at(folder)):
        return None
    base, is_guess = clone.base([commit], default_branch)
    footprint = _footprint(clone, base, commit, lambda: None)
    footprint["base_is_guessed"] = is_guess
    return footprint


def stamp(folder: str | Path, default_branch: str = "") -> str:
    """While this stays the same, so does the footprint. Take it before making one."""
    if not (clone := Clone.at(folder)):
        return ""
    tips, working = _tips(clone), WorkingFiles(clone.git)
    stats = {path: working.stat(path) for path in working.now}
    written = [(s.st_mtime_ns, s.st_ctime_ns, s.st_size, s.st_ino) for s in stats.values() if s]
    state = (tips, clone.base(tips, default_branch), clone.remotes, working.now, written)
    return sha256(ascii(state).encode()).hexdigest()


def _tips(clone: Clone) -> list[str]:
    return clone.git.lines("rev-parse", "--quiet", "--verify", "HEAD") + clone.merging()


def _footprint(
    clone: Clone, base: str, head: str, wait_for_working: Callable[[], WorkingFiles | None]
) -> Footprint:
    since = (f"--max-count={shape.MOST_COMMITS}", "--topo-order", head, f"^{base}", "--")
    commits = clone.git.lines("rev-list", *since) if head != base else []
    repository, committed = clone.names(base), _committed(clone.git, base, head)
    changers = _commits_by_path(clone.git, commits)
    with scratch_repository(clone.shared / "objects", clone.object_format) as scratch:
        working = wait_for_working()
        old, new = _differences(*committed, working)
        paths = sorted(old.keys() | new.keys(), key=lambda p: _rank(p in old, p in new, p))
        short = (path for path in paths if shape.is_short_enough(path_as_text(path)))
        chosen = list(islice(short, MOST_PATHS))
        files = list(_changes(clone.git, scratch, chosen, old, new, working)) if chosen else []
    if new.keys() - set(chosen):
        for change in files:  # What seems deleted may have moved to a path that was left out.
            change["cut"] |= not change["mode"]
    left_out = len(paths) - len(chosen) + len(files)
    files.sort(key=lambda c: _rank(bool(c["old_path"]), bool(c["mode"]), c["path"].encode()))
    files = files[: shape.MOST_FILES]
    _cut_hunks(files)
    for change in files:
        change["changed_in"] = sorted({c for path in paths_of(change) for c in changers[path]})
    sizes = accumulate(len(json.dumps(change)) for change in files)
    files = files[: sum(size <= shape.MOST_BYTES_SENT for size in sizes)]
    left_out -= len(files)
    return Footprint(
        repository=repository,
        base=base,
        base_is_guessed=False,
        commits=commits,
        files=sorted(files, key=lambda each: each["path"]),
        files_left_out=left_out,
        cut=bool(left_out) or any(each["cut"] for each in files),
    )


def _rank(was_there: bool, is_there: bool, path: bytes) -> tuple[bool, bool, int, bytes]:
    """Edited, deleted, then new: a flood of paths is nearly always of generated ones."""
    return not was_there, not is_there, path.count(b"/"), path


def _committed(git: Git, base: str, head: str) -> tuple[Side, Side]:
    options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
    listed = git.fields("diff-tree", *options, base, head, "--") if head != base else []
    changes = list(raw_changes(listed))
    return {path: was for path, was, _, _ in changes}, {path: now for _, _, path, now in changes}


def _commits_by_path(git: Git, commits: list[str]) -> dict[str, list[str]]:
    """A merge counts for the files that it made unlike each of its parents'."""
    found, commit = defaultdict(list), ""
    options = ("--stdin", "-r", "-z", "-c", "--name-only", "--no-renames")
    listed = (
        git("diff-tree", *options, given="\n".join([*commits, ""]).encode()) if commits else b""
    )
    ids = {each.encode() for each in commits}
    for field in listed.split(b"\0"):
        if field in ids:
            commit = field.decode()[: shape.COMMIT_DIGITS]
        else:
            found[path_as_text(field)].append(commit)
    return found


def _differences(old: Side, new: Side, working: WorkingFiles | None) -> tuple[Entries, Entries]:
    """What the base has, and what is there now, at each path where the two may differ."""
    if working:
        old, new = working.committed | old, new | working.now
    return (
        {path: was for path, was in old.items() if was and was != new[path]},
        {path: now for path, now in new.items() if now and now != old[path]},
    )


def _changes(
    git: Git,
    scratch: Git,
    paths: list[bytes],
    old: Entries,
    new: Entries,
    working: WorkingFiles | None,
) -> Iterator[FileChange]:
    readable = _within_limits(scratch, paths, old, new, working)
    after = {path: new[path] for path in readable if path in new and new[path].blob}
    if working:
        after |= working.read([p for p in readable if p in new and p not in after], scratch)
    diff = Diff(scratch, {path: old[path] for path in readable if path in old}, after)
    unindexed = git.with_index(scratch.root / "none")  # Git would read the whole index first.
    found = unindexed.fields("check-attr", "-z", "--stdin", "merge", given=paths)
    attributes = dict(zip(found[::3], found[2::3], strict=True))
    too_large = [(path, old.get(path), path, new.get(path)) for path in set(paths) - set(readable)]
    for changes, source in ((diff.changes, diff), (too_large, None)):
        for old_path, was, path, now in changes:
            change = FileChange(
                path=path_as_text(path),
                old_path=path_as_text(old_path) if was else "",
                base_blob=was.blob if was else "",
                mode=now.mode if now else "",
                edit="none",
                digest=now.blob[: shape.DIGEST_DIGITS] if now else "",
                hunks=[],
                cut=not (now or source),
                changed_in=[],
                uncommitted=bool(working and (path in working.now or old_path in working.now)),
            )
            if now and not (was and was.blob == now.blob):
                edit = EDIT_BY_MERGE_ATTRIBUTE.get(attributes[path], "lines")
                _describe_edit(change, was, now, edit, source)
            yield change


def _describe_edit(
    change: FileChange, was: Entry | None, now: Entry, edit: Edit, diff: Diff | None
) -> None:
    if not was and is_named_like_a_secret(change["path"]):
        change["digest"] = ""  # It would help to guess a short file.
    if edit == "whole" or not is_file(now) or (was and not is_file(was)):
        change["edit"] = "whole"
    elif not diff:
        change["edit"], change["cut"] = edit, True
    elif (hunks := diff.hunks(was, now)) is None:
        change["edit"] = "whole"
    elif hunks:
        change["edit"], change["hunks"] = edit, hunks


def _within_limits(
    scratch: Git, paths: list[bytes], old: Entries, new: Entries, working: WorkingFiles | None
) -> list[bytes]:
    """The paths whose two versions can be read, and are small enough."""
    versions = {path: [side[path] for side in (old, new) if path in side] for path in paths}
    sizes = sizes_of(scratch, {each.blob for pair in versions.values() for each in pair} - {""})

    def size(path: bytes, version: Entry) -> float:
        if working and not version.blob:
            found = working.size(path)
        else:
            found = 0 if version.mode == SUBMODULE else sizes.get(version.blob)
        return float("inf") if found is None else found

    largest = {path: max(size(path, each) for each in versions[path]) for path in paths}
    readable, total = [], 0.0
    for path in sorted(paths, key=largest.__getitem__):
        total += largest[path]
        if largest[path] <= shape.MOST_FILE_BYTES and total <= shape.MOST_BYTES_READ:
            readable.append(path)
    return readable


def _cut_hunks(files: list[FileChange]) -> None:
    """The files with the most hunks lose their last ones."""
    left = shape.MOST_HUNKS
    for done, change in enumerate(sorted(files, key=lambda each: len(each["hunks"]))):
        share = min(shape.MOST_HUNKS_IN_A_FILE, left // (len(files) - done))
        if len(change["hunks"]) > share:
            change["hunks"], change["cut"] = change["hunks"][:share], True
        left -= len(change["hunks"])
