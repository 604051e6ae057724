"""The error in a trace, for runners that give no message of their own.

Failures with one message share a task, so a heading that starts every trace will not do.
"""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from .go_output import go_error, is_go_output

_PYTHON_HEADING = "Traceback (most recent call last):"
_UNINDENTED = re.compile(r"^\S.*", re.M)
_PYTEST_ERROR = re.compile(r"^E {3,}(\S.*)", re.M)
_NEWMAN_ERROR = re.compile(r"^[ \t]*Error message: (.*)", re.M)
_NEWMAN_HEADING = re.compile(r"Failed (\d{1,9}) times\.")
_HEADING = re.compile(
    r"=== (?:RUN|PAUSE|CONT|NAME) |--- (?:FAIL|PASS|SKIP): |(?:FAILED:|● Test suite failed to run)$"
    r"|[=-]+$|(?:\[.*\] › )?\S+:\d+:\d+ › "
)
_LOG = re.compile(
    r"\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d|\[?(?:TRACE|DEBUG|INFO|WARN)\b"
    r'|(?:time|level|ts)=|\{"(?:time|level|ts)"|[IW]\d{4} \d\d:'
)
_PLACE = re.compile(r"\S+:\d+:\d+ ")
_FRAME = re.compile(r"at |note: |stack backtrace|Call log:")
_LINES_READ = 200
_LINES_KEPT = 4


def only_names_the_test(message: str, trace: str) -> bool:
    """Playwright's message is the test's place and name, with which its trace starts too."""
    place = _PLACE.match(message)
    return bool(place and f"{place[0]}› " in trace.partition("\n")[0])


def only_logs(message: str, trace: str) -> bool:
    """Whether a Go test failed without an error of its own, whatever else it printed."""
    is_from_trace = message in trace or message.lower() in ("failed", "test failed")
    return is_from_trace and not go_error(trace)


def times_failed(trace: str) -> int:
    """Newman has one entry for a check, however many of a run's iterations it failed in."""
    heading = _NEWMAN_HEADING.match(trace)
    return int(heading[1]) if heading else 1


def error_in(trace: str, test_name: str = "") -> str:
    if is_go_output(trace) and (error := go_error(trace)):
        return error
    if trace.startswith(_PYTHON_HEADING):
        if raised := _UNINDENTED.search(trace.rpartition(_PYTHON_HEADING)[2]):
            return raised[0]
    elif marked := (_NEWMAN_ERROR if _NEWMAN_HEADING.match(trace) else _PYTEST_ERROR).search(trace):
        return marked[1]
    printed = list(_lines(trace, test_name))
    lines = (line for line in printed if not _LOG.match(line))
    # Where there are only logs, the last is the nearest to what went wrong.
    first = next(lines, printed[-1] if printed else "")
    # Jest's first line names only the matcher, and Rust's only the place.
    if "expect(" not in first and not first.endswith(":"):
        return first
    details = takewhile(lambda line: not _FRAME.match(line), lines)
    return "\n".join([first, *islice(details, _LINES_KEPT - 1)])


def _lines(trace: str, test_name: str) -> Iterator[str]:
    """Without headings. PHPUnit's is "Class::test"."""
    for line in map(str.strip, trace.split("\n", _LINES_READ)[:_LINES_READ]):
        if line and not _HEADING.match(line) and line.partition("::")[2] != (test_name or None):
            yield line
