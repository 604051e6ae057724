import pytest

from dibs.footprints.globs import check_glob, matches

PATHS = ["a.py", "src/a.py", "src/a.ts", "src/web/[id]/b.py", "srcs/a.py"]


@pytest.mark.parametrize(
    ("globs", "matched"),
    [
        ("a.py /*.py ./?.py", [0]),
        ("src src/ src/** src/*", [1, 2, 3]),
        ("*.py **/*.py", [0, 1, 3, 4]),
        ("src/*.py src/[ab].py", [1]),
        ("src/**/*.py", [1, 3]),
        ("src/*.{py,ts}", [1, 2]),
        ("src/web/[id]/* **/web", [3]),
        ("** . *", [0, 1, 2, 3, 4]),
        ("SRC src/a [ {", []),
    ],
)
def test_what_a_glob_names(globs, matched):
    for glob in globs.split():
        assert [n for n, path in enumerate(PATHS) if matches(glob, path)] == matched, glob


def test_patterns_that_would_make_a_backtracking_matcher_run_for_ever():
    assert not matches("*a" * 99 + "b", "a" * 1000)
    assert not matches("**/a/" * 39 + "b", "a/" * 499 + "a")


@pytest.mark.parametrize("glob", ["", " ", "a" * 201, "../a", "a\nb", "a\\b", "{a,b}" * 5])
def test_bad_globs_are_refused(glob):
    with pytest.raises(ValueError, match="glob"):
        check_glob(glob)
