"""CTRF JSON. Early reporters wrote no `reportFormat`, so it is known by `results.tests`."""

import re
from collections.abc import Iterator
from typing import Any

from operations.text import head_and_tail

from . import limits, naming
from .decoding import Source
from .go_output import is_go_output
from .json_records import JsonLists
from .json_values import count_of, dig, list_of, text_of
from .problems import UnreadableFile, Warnings, quoted
from .reasons import error_in, only_logs
from .records import Outcome, Overall, ResultRecord
from .text import fold, output

_OUTCOMES: dict[str, Outcome] = {
    **dict.fromkeys(("passed", "pass"), "passed"),
    **dict.fromkeys(("failed", "fail", "error", "broken", "timedout"), "failed"),
    **dict.fromkeys(("skipped", "pending", "other"), "skipped"),
}
_TESTS = re.compile(r"\.results\.tests")


def read(source: Source, overall: Overall) -> Iterator[ResultRecord]:
    tests = JsonLists(source, _TESTS)
    failed = 0
    for position, (line, test) in enumerate(tests, 1):
        if not tests.found_list:
            cause = "This JSON is not a CTRF report: it has no list of tests at results.tests."
            raise UnreadableFile(cause, line)
        if isinstance(test, dict):
            record = _record(test, position, line, source.warnings)
            failed += record.status == "failed"
            yield record
        else:
            source.warnings.add(line, f"Skipped, because {quoted(test)} is not a test.")
    declared = count_of(dig(tests.rest, "results", "summary", "failed")) or 0
    overall.unshown = max(declared - failed, 0)


def _record(test: dict[str, Any], position: int, line: int, warnings: Warnings) -> ResultRecord:
    given_name = text_of(test.get("name")).strip() or f"Unnamed test {position}"
    name = _name(given_name, test)
    given_status = text_of(test.get("status"))
    status = _OUTCOMES.get(given_status) or _OUTCOMES.get(fold(given_status))
    if status is None:
        warnings.add_once(
            line, f"The status {quoted(given_status)} is not CTRF's; counted as skipped."
        )
    record = ResultRecord(*name, status or "skipped", duration_ms=count_of(test.get("duration")))
    failures = [a for a in list_of(test.get("retryAttempts")) if dig(a, "status") == "failed"]
    record.retries = min(count_of(test.get("retries") or test.get("retry")) or len(failures), 1000)
    record.flaky = test.get("flaky") is True or (status == "passed" and record.retries > 0)
    record.attempt = 0 if failures else record.retries
    if status != "passed" or record.flaky:
        # Why a flaky test failed at first is in its attempts.
        attempt = test if test.get("message") or test.get("trace") or not failures else failures[0]
        trace = _text(attempt.get("trace"))
        if status == "failed":
            trace = trace or _text(test.get("stderr")) or _text(test.get("stdout"))
        message = _text(attempt.get("message"))
        if is_go_output(message):  # All that the test printed.
            message, trace = "", trace if message in trace else f"{message}\n{trace}".strip()
        message = message or error_in(trace)
        record.message = head_and_tail(message, limits.MESSAGE_BYTES)
        record.trace = head_and_tail(trace, limits.TRACE_BYTES)
    if status == "failed" and naming.is_go_test(given_name):
        record.parents = tuple(_name(p, test).identity for p in naming.go_parents(given_name))
        record.has_own_error = not only_logs(record.message, record.trace)
    return record


def _name(name: str, test: dict[str, Any]) -> naming.Name:
    return naming.ctrf_name(
        name,
        [text_of(suite) for suite in list_of(test.get("suite"))[: limits.DEPTH]],
        text_of(test.get("filePath") or test.get("filepath")),
        " ".join(text_of(test.get(key)) for key in ("browser", "device")),
    )


def _text(lines: object) -> str:
    return output("\n".join(map(text_of, list_of(lines))))
