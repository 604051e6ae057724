"""Which cases are variants of one parametrised test. Only their specs can tell."""

import re

from tracker.signatures import IN_A_TABLE, digest

# test_pays[eur], pays(int)[2], Pays(3, "eur"), testPays with data set #1, Pays/0, pays::case_1
_ARGUMENTS = re.compile(
    r"""
      (?:^|::) [\w.$]+ (?P<listed> (?:\([^()]*\)|\{[^{}]*\})?\[.*\](?:\(\d+\))? | \(.+\) )$
    | (?P<numbered> \ with\ data\ set\ .+ | \ \[[^\[]*\#\d+\] | ::case_\d+\w* | (?<=\w)/\d+ )$
    """,
    re.VERBOSE,
)
# A Go subtest, a JUnit 5 display name and a sentence with values in it may be rows of one table,
# or tests of their own. Rows fail at the same lines.
_PERHAPS_A_ROW = re.compile(r"(?:^|::)Test\w*(?P<subtest>/.+)|::(?P<displayed>\[\d+\] .*)")
_VALUE = re.compile(r"""(?<![\w.])-?\d+(?:\.\d+)?\b|"[^"]*"|(?<!\w)'[^']*'""")


def parametrised_test(spec: str) -> str:
    """The spec without its variant's arguments, or "" if it shows none."""
    found = _ARGUMENTS.search(spec) or _PERHAPS_A_ROW.search(spec)
    return spec[: found.start(found.lastgroup or 0)] if found else ""


def variant_of(spec: str, place: str) -> str:
    """Equal for the failing variants of one test, and empty for any other test."""
    if _ARGUMENTS.search(spec):
        return digest(f"variants of {parametrised_test(spec)}")
    if place.startswith(IN_A_TABLE):
        return digest(f"rows at {place}")
    test = parametrised_test(spec) or (_VALUE.sub("#", spec) if " " in spec else spec)
    return digest(f"rows of {test} at {place}") if place and test != spec else ""
