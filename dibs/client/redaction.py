"""Takes secrets out of text before it leaves the machine."""

import json
import os
import re
from collections.abc import Iterable
from urllib.parse import quote

MARK = "[secret]"
SECRET_NAME = r"TOKEN|KEY|SECRET|PASSW|PASSPHRASE|CREDENTIAL|_(PASS|PWD|PAT|AUTH)$"
# Shorter values, and switches, are settings such as KEYTIMEOUT=1.
SHORTEST_VALUE = 4
SWITCHES = ("true", "false", "none", "null")
SHORTEST_LINE = 12
# Where a shape has a group, that is the secret, and the rest only shows where it is.
SHAPES = (
    r"dibs_[\w-]{40,}",
    r"\b(?:gh[opsur]_|github_pat_|glpat-|xox[a-z]-|xapp-|pypi-)[\w-]{10,}",
    r"\b(?:sk-|[rs]k_(?:live|test)_|whsec_|AIza|ya29\.)[\w-]{16,}",
    r"\b(?:npm|hf|gsk)_[A-Za-z0-9]{20,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    r"hooks\.slack\.com/services/([\w/]+)",
    r"://[^\s:/@]*:([^\s/]+)@",
    r"(?i)authorization[\"']?[:=] *[\"']?(?:basic|bearer|token) +([\w.~+/=-]+)",
    r"(?i)\bbearer +([\w.~+/=-]{16,})",
    r"(?i)(?:token|secret|passw(?:or)?d|(?:api|access|secret|private)[_-]?key)"
    r"(?:=|[\"']? ?[:=] ?[\"']?(?=[^\s\"']{0,40}\d))([^\s\"'&]{8,})",
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\Z)",
    r"(?s)\A(?:(?!-----BEGIN ).)*?-----END [A-Z ]*PRIVATE KEY-----",
)


def known_secrets(*keys: str) -> set[str]:
    """These keys and the environment's secrets, in the forms in which programs print them."""
    values = [value for name, value in os.environ.items() if re.search(SECRET_NAME, name.upper())]
    forms = set()
    for value in map(str.strip, [*keys, *values]):
        if len(value) >= SHORTEST_VALUE and value.lower() not in SWITCHES:
            forms |= {value, json.dumps(value)[1:-1], quote(os.fsencode(value), safe="")}
            lines = map(str.strip, value.splitlines())
            forms |= {line for line in lines if len(line) >= SHORTEST_LINE}
    return forms


def secret_spans(text: str, secrets: Iterable[str]) -> list[tuple[int, int]]:
    """Where the secrets are, in order. Two that overlap are one, so neither hides the other."""
    patterns = [*SHAPES, *map(re.escape, secrets)]
    found = (match for pattern in patterns for match in re.finditer(pattern, text))
    spans: list[tuple[int, int]] = []
    for start, end in sorted(match.span(match.lastindex or 0) for match in found):
        if spans and start < spans[-1][1]:
            start, end = spans[-1][0], max(spans.pop()[1], end)
        spans.append((start, end))
    return spans


def redact(text: str, secrets: Iterable[str]) -> str:
    parts, done = [], 0
    for start, end in secret_spans(text, secrets):
        parts += [text[done:start], MARK]
        done = end
    return "".join([*parts, text[done:]])
