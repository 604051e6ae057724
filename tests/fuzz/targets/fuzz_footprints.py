"""Any checkout gives a footprint that the API takes, and any glob is refused or can be matched."""

import json
import os
from fnmatch import fnmatchcase

from dibs.footprints import globs
from dibs.footprints.comparing import overlaps
from dibs.footprints.making import make_footprint
from holds.footprints.inputs import FootprintInput
from tests.footprints.conftest import sh  # noqa: F401

# Lines and names that look like parts of a diff.
LINES = [
    *(
        b"a\n",
        b"b\n",
        b"c\r\n",
        b"\n",
        b"\r",
        b"\xff\n",
        b"+",
        b"-- a\n",
        b"++ b\n",
        b"@@ -1,0 +1 @@\n",
    ),
    *(b"diff --git a/a b/a\n", b"index 12..34\n", b"\\ No newline\n", b"Binary files a differ\n"),
]
NAMES = [
    *(b"a", b"-a", b":a", b" a ", b'"a"', b"a\\b", b"a\nb", b"a\tb", b"\xff", b"*", b"\x01" * 255),
    *(b"a\nindex 12..34", b"a\n@@ -1 +1 @@", b"a\ndiff --git b", "é\u202e".encode(), b"a b/c"),
    b"d/" * 60 + b"a",
]
GLOB_PARTS = [*"ab*?/[]!^-{},.&|~ ", "**", "**/", "[a-b]", "[b-a]", "[!a]", "{a,b}", "é"]


def content(random):
    lines = random.choices(LINES, k=random.choice([0, 1, 5, 40, 3_000]))
    return b"".join(lines) + (b"\0" if random.random() < 0.1 else b"")


def change_files(random, folder):
    for name in random.sample(NAMES, 8):
        path = folder / os.fsdecode(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        old = path.read_bytes() if path.is_file() else b""
        path.unlink(missing_ok=True)
        kind, at = random.random(), random.randint(0, len(old))
        if kind < 0.1:
            path.symlink_to("nowhere")
        elif kind < 0.2:
            (folder / f"moved {at}").write_bytes(old)
        elif kind < 0.9:
            path.write_bytes(old[:at] + content(random) + old[at + random.choice([0, 9]) :])
            path.chmod(random.choice([0o644, 0o755]))


def test_checkouts(trials, sh, tmp_path):  # noqa: F811
    random, folder, earlier = trials.random, tmp_path / "work", None
    sh("work", "git init -q; git commit -q --allow-empty -m First")
    for number in trials.rounds(12):
        change_files(random, folder)
        with trials.of(number):
            footprint = json.loads(json.dumps(make_footprint(folder, "main")))
            FootprintInput().run_validation(footprint)
            assert footprint["files"] or footprint["files_left_out"]
            overlaps(footprint, earlier or footprint)
            earlier = footprint
        sh("work", "git add -A; git commit -q --allow-empty -m Next")


def leads_to(parts, names):
    """The rule, stated without regard to speed."""
    if not parts:
        return True
    if parts[0] == "**":
        return any(leads_to(parts[1:], names[at:]) for at in range(len(names) + 1))
    fits = names and (names[0] == parts[0] or fnmatchcase(names[0], parts[0]))
    return bool(fits) and leads_to(parts[1:], names[1:])


def test_globs(trials):
    random = trials.random
    for _ in trials.rounds(3_000):
        glob = "".join(random.choices(GLOB_PARTS, k=random.choice([1, 2, 3, 5, 8, 90])))
        names = random.choices(["a", "b", "ab", "[a-b]", "é"], k=random.randint(1, 4))
        path = "/".join(names)
        with trials.of(glob, path):
            try:
                globs.check_glob(glob)
            except ValueError as refusal:
                assert "glob" in str(refusal)
                continue
            if is_named := globs.matches(glob, path):
                assert globs.fixed_start(glob) in globs.starts_of(path)
            if "/" in glob and "{" not in glob:
                parts = [part for part in glob.split("/") if part not in ("", ".")]
                assert is_named == leads_to(parts, names)
