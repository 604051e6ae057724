"""Which issues a pull request or a commit says that it fixes. Each needs its own keyword."""

import re
from typing import NamedTuple

MOST_FIXED = 100
_TARGET = (
    r"(?:https?://[^/\s]{1,200}/(?P<linked>[\w.-]{1,100}/[\w.-]{1,100})/issues/"
    r"|(?P<named>[\w.-]{1,100}/[\w.-]{1,100})?#|(?P<key>[a-z][a-z0-9]{1,9})-)"
    r"(?P<number>[0-9]{1,12})\b"
)
KEYWORD = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b[*_]{0,2}:?[*_]{0,2}", re.I)
_NAMED = re.compile(rf"[ \t]+[\[(*]{{0,2}}{_TARGET}", re.I)
_NEGATION = re.compile(r"(?:\bnot|n['’]t|\bnever|\bpartially|\bpartly)(?: yet| fully)? \Z", re.I)
# Templates explain the keywords in comments, and code and a revert's title only quote them.
_ONLY_QUOTED = re.compile(
    r'<!--.*?(?:-->|\Z)|```.*?(?:```|\Z)|`[^`\n]{1,200}`|\bReverts? "[^\n]{1,500}"', re.S
)


class Fixed(NamedTuple):
    refs: set[str]
    numbers: set[int]
    """Of issues in the repository itself."""


def fixed_by(text: str, *names: str) -> Fixed:
    """`names` are the repository's, in lower case."""
    fixed = Fixed(set(), set())
    text = _ONLY_QUOTED.sub("\n", text)
    for keyword in KEYWORD.finditer(text):
        if len(fixed.refs) + len(fixed.numbers) >= MOST_FIXED:
            break
        if _NEGATION.search(text, max(0, keyword.start() - 30), keyword.start()):
            continue
        if not (target := _NAMED.match(text, keyword.end())):
            continue
        if target["key"]:
            fixed.refs.add(f"{target['key'].upper()}-{int(target['number'])}")
        elif (target["linked"] or target["named"] or names[0]).lower() in names:
            fixed.numbers.add(int(target["number"]))
    return fixed
