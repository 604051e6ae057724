"""The ways in which git and CI services spell one branch."""

import re

_PREFIX = re.compile(r"^(?:refs/heads/|(?:(?:refs/)?remotes/)?origin/)")


def branch_name(given: str) -> str:
    return _PREFIX.sub("", given)
