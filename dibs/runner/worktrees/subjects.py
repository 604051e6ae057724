"""The subject of a commit that the runner makes, from a title that anyone may have written."""

import re

CHARACTERS = 100
# Git hosts obey these once the commit is on the default branch.
SKIPS_CI = re.compile(r"\[((?:skip|no)[ _-]\w+|\w+[ _-]skip)\]", re.I)
CLOSES_AN_ISSUE = re.compile(
    r"\b(?:clos|fix|resolv|implement)\w*(?=:? +(?:issues? +)?\S*(?:#|GH-|/issues/)\d)", re.I
)


def subject(name: str, title: str) -> str:
    """One line of plain text, which gives a git host no orders."""
    printable = "".join(each if each.isprintable() else " " for each in f"{name}: {title}")
    line = SKIPS_CI.sub(r"(\1)", " ".join(printable.split())[:CHARACTERS])
    return CLOSES_AN_ISSUE.sub(r"\g<0> (see)", line)
