"""The error in what `go test` printed for one test, among its headings and its logs."""

import re
from collections import deque

_IS_GO = re.compile(r"^[ \t]*(?:=== RUN |--- FAIL: |[\w.-]+_test\.go:\d+: |goroutine \d+ \[)", re.M)
_PANIC = re.compile(r"^(?:panic|fatal error): .*", re.M)
# What t.Error and t.Log print: a place and a line, and then any lines that are indented further.
_ENTRY = re.compile(
    r"^([ \t]*)[\w.-]+\.go:\d+:(?: .*)?$(?:\n\1[ \t]++(?![\w.-]+\.go:\d+: ).*)*", re.M
)
_COMPLAINT = re.compile(
    r"\b(?:got|want|(?:un)?expected|err|fail|mismatch|wrong|should|must|not|invalid|missing)|[=!]=",
    re.I,
)
_NO_PART_OF_IT = re.compile(r"--- \w+: |Error Trace:|Test:|\S+\.go:\d+$")
_ENTRIES_READ = 50
_LINES_KEPT = 4


def is_go_output(text: str) -> bool:
    return bool(_IS_GO.search(text))


def go_error(text: str) -> str:
    """Empty if the test only logged.

    t.Log prints just as t.Error does, so the last entry that complains is taken, if any does.
    """
    if panic := _PANIC.search(text):
        return panic[0]
    entries = deque((found[0] for found in _ENTRY.finditer(text)), _ENTRIES_READ)
    complaints = [entry for entry in entries if _COMPLAINT.search(entry.partition(".go:")[2])]
    if not entries:
        return ""
    lines = (" ".join(line.split()) for line in (complaints or entries)[-1].split("\n"))
    first, *rest = [line for line in lines if line and not _NO_PART_OF_IT.match(line)] or [""]
    # Testify's first line is only the place.
    if first.endswith(":") and rest:
        first = f"{first} {rest.pop(0)}"
    return "\n".join([first, *rest][:_LINES_KEPT])
