"""Random edits in two clones: `same_lines` is reported exactly where git's merge conflicts."""

import json
import random

import pytest

from benchmarks.overlaps import conflicts
from dibs.footprints.comparing import overlaps, paths_of
from dibs.footprints.making import make_footprint

FILES = 150
COMMIT = "git add -A; git commit -qm Work"
KINDS = ["lines"] * 12 + ["delete", "rename", "rename", "mode", "binary", "link", "nothing"]


def first_text(dice, name):
    """Some lines repeat, so that there is more than one way to match them."""
    common = ["", "}", "    return"]
    lines = (dice.choice(common) if dice.random() < 0.3 else f"{name} {n}" for n in range(24))
    return "\n".join(lines) + "\n"


def edit_lines(dice, path):
    lines = path.read_text().split("\n")
    for _ in range(dice.randint(1, 2)):
        at = dice.randrange(len(lines))
        lines[at : at + dice.randint(0, 2)] = dice.choices(["", "}", "x"], k=dice.randint(0, 2))
    path.write_text("\n".join(lines))


def change(dice, root, name):
    path, kind = root / name, dice.choice(KINDS)
    if not path.exists():
        path.write_text(dice.choice(["", f"{name}\n", f"{name}\nmore\n"]))
        path.chmod(dice.choice([0o644] * 5 + [0o755]))
    elif kind in ("lines", "rename"):
        if kind == "lines" or dice.random() < 0.5:
            edit_lines(dice, path)
        if kind == "rename":
            path.rename(root / f"{name}-{dice.choice('ab')}")
    elif kind == "mode":
        path.chmod(0o755)
    elif kind == "binary":
        path.write_bytes(f"\0{name} {dice.choice('ab')}".encode())
    elif kind != "nothing":
        path.unlink()
        if kind == "link":
            path.symlink_to(f"{name}-target-{dice.choice('ab')}")


@pytest.mark.parametrize("bases_differ", [False, True])
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_same_lines_is_where_git_conflicts(sh, tmp_path, seed, bases_differ):
    dice, origin = random.Random(f"{seed} {bases_differ}"), tmp_path / "origin"
    names = [f"file{number}" for number in range(FILES)]
    sh("origin", "git init -q")
    for name in names[15:]:
        (origin / name).write_text(first_text(dice, name))
    sh("origin", f"{COMMIT}; git clone -q . ../a")
    moved_on = set(dice.sample(names[15:], 30) if bases_differ else ())
    for name in sorted(moved_on):
        edit_lines(dice, origin / name)
    sh("origin", "git commit -qam Later || true; git clone -q . ../b")

    alike = {name: dice.random() for name in dice.sample(names, 15)}
    footprints = []
    for clone in "ab":
        order = dice.sample(names, FILES)
        for part, then in enumerate([COMMIT, "git add -A", ""]):
            for name in order[part::3]:
                change(random.Random(alike.get(name, dice.random())), tmp_path / clone, name)
            sh(clone, then)
        footprints.append(json.loads(json.dumps(make_footprint(tmp_path / clone))))
        sh(clone, f"{COMMIT}; git push -q origin HEAD:{clone}")

    def by_first_name(paths):
        return {path.partition("~")[0].partition("-")[0] for path in paths}

    def at_level(level, mine, theirs):
        return by_first_name(o["path"] for o in overlaps(mine, theirs) if o["level"] == level)

    real = by_first_name(set().union(*conflicts(origin, "a", "b")))
    foreseen = at_level("same_lines", *footprints)
    assert foreseen == at_level("same_lines", *reversed(footprints))
    assert foreseen - moved_on == real - moved_on
    assert 30 < len(real) < 100
    # Where the bases differ, lines cannot be compared, but no shared file goes unmentioned.
    a, b = (by_first_name(p for c in each["files"] for p in paths_of(c)) for each in footprints)
    assert foreseen | at_level("same_file", *footprints) == a & b
    assert foreseen & moved_on <= real
