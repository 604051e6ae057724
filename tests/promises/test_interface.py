import pytest

from tests.promises.interface import breaks, facts, stored

PROMISED = {
    "op",
    "op takes a as string",
    "op takes a <= 10",
    "op needs a",
    "op answers b as string",
}


def test_nothing_promised_is_broken_and_everything_public_is_promised():
    promised, now = stored(), facts()
    assert breaks(promised, now) == []
    assert sorted(now - promised) == [], "Add these with: python -m tests.promises.interface"


@pytest.mark.parametrize(
    ("removed", "added", "broken"),
    [
        ("op takes a as string", "op takes a as integer", True),
        ("op answers b as string", "op answers c as string", True),
        ("op takes a <= 10", "op takes a <= 9", True),
        ("", "op needs c", True),
        ("", "op answers b as string may be null", True),
        ("op takes a <= 10", "op takes a <= 11", False),
        ("op needs a", "op takes c as string", False),
        ("", "other needs c", False),
    ],
)
def test_what_counts_as_a_break(removed, added, broken):
    assert bool(breaks(PROMISED, PROMISED - {removed} | {added})) is broken
