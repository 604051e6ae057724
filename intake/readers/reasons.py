"""The error in a trace, for runners that give no message of their own.

Failures with one message share a task, so a heading that starts every trace will not do.
"""

import re
from itertools import islice, takewhile

_PYTHON_HEADING = "Traceback (most recent call last):"
_UNINDENTED = re.compile(r"^\S.*", re.M)
_PYTEST_ERROR = re.compile(r"^E {3,}(\S.*)", re.M)
_HEADING = re.compile(
    r"=== (?:RUN|PAUSE|CONT|NAME) |--- (?:FAIL|SKIP): |(?:FAILED:|● Test suite failed to run)$"
    r"|(?:\[.*\] › )?\S+:\d+:\d+ › "
)
_PLACE = re.compile(r"\S+:\d+:\d+ ")
_FRAME = re.compile(r"at |note: |stack backtrace|Call log:")
_LINES_READ = 200
_LINES_KEPT = 4


def only_names_the_test(message: str, trace: str) -> bool:
    """Playwright's message is the test's place and name, with which its trace starts too."""
    place = _PLACE.match(message)
    return bool(place and f"{place[0]}› " in trace.partition("\n")[0])


def error_in(trace: str, test_name: str = "") -> str:
    if trace.startswith(_PYTHON_HEADING):
        if raised := _UNINDENTED.search(trace.rpartition(_PYTHON_HEADING)[2]):
            return raised[0]
    elif marked := _PYTEST_ERROR.search(trace):
        return marked[1]
    stripped = map(str.strip, trace.split("\n", _LINES_READ)[:_LINES_READ])
    # PHPUnit starts with "Class::test".
    lines = (
        line
        for line in stripped
        if line and not _HEADING.match(line) and line.partition("::")[2] != (test_name or None)
    )
    first = next(lines, "")
    # Jest's first line names only the matcher, and Rust's only the place.
    if "expect(" not in first and not first.endswith(":"):
        return first
    details = takewhile(lambda line: not _FRAME.match(line), lines)
    return "\n".join([first, *islice(details, _LINES_KEPT - 1)])
