"""What one <testcase> element says: its outcome, the reason, its retries and its time."""

from dataclasses import dataclass, field

from operations.text import head_and_tail

from . import limits
from .naming import Name
from .reasons import error_in, only_names_the_test
from .records import Outcome, ResultRecord
from .text import Capture, output

FAULTS = {"failure", "error"}
_RETRIES = {"flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun"}
OUTPUT = {"system-out", "system-err"}
_FAILED = {"failed", "fail", "failure", "error", "errored"}
_NOT_RUN = {"disabled", "skipped", "skip", "notrun", "ignored", "pending", "suppressed", "untested"}
_SAYS_NOTHING = {"", "none", "null", "failed", "failure", "error", "test failure", "test failed"}
_ONLY_A_STAGE = {
    *("collection failure", "test setup failure", "test teardown failure"),
    *("Build error", "Runtime error", "No test result found"),
}


@dataclass(slots=True)
class Case:
    attributes: dict[str, str]
    # For "fault", "retry", "skipped" and "output": the first message, and all of the text.
    messages: dict[str, str] = field(default_factory=dict)
    texts: dict[str, Capture] = field(default_factory=dict)
    retries: int = 0
    faults: int = 0
    is_todo: bool = False

    @property
    def classname(self) -> str:
        return self.attributes.get("classname") or self.attributes.get("class", "")

    def child(self, tag: str, attributes: dict[str, str]) -> Capture | None:
        if tag in _RETRIES:
            self.retries += 1
            kind = "retry"
        elif tag in FAULTS or tag in OUTPUT:
            kind = "fault" if tag in FAULTS else "output"
            self.faults += tag in FAULTS
        elif tag == "skipped":
            kind = tag
            self.is_todo = attributes.get("type") == "todo"
        else:
            return None
        message = attributes.get("message", "")
        if kind in self.texts:
            self.texts[kind].add(f"\n\n{message}\n" if message else "\n\n")
        if not self.messages.get(kind):
            self.messages[kind] = message
        return self.texts.setdefault(kind, Capture(limits.TRACE_BYTES))

    def record(self, name: Name) -> ResultRecord:
        record = ResultRecord(*name, self._status(), retries=self.retries)
        record.duration_ms = _milliseconds(self.attributes.get("time", ""))
        if record.status != "passed":
            kind = "fault" if record.status == "failed" else "skipped"
            record.message, record.trace = self._reason(kind)
        elif self.retries or self.attributes.get("flaky") == "true":
            record.flaky = True
            record.message, record.trace = self._reason("retry")
        return record

    def _status(self) -> Outcome:
        declared = {self.attributes.get(name, "").lower() for name in ("status", "result")}
        # Node runs a test that is marked as to do, and its failure does not fail the run.
        if self.is_todo:
            return "skipped"
        if "fault" in self.texts or declared & _FAILED:
            return "failed"
        return "skipped" if "skipped" in self.texts or declared & _NOT_RUN else "passed"

    def _reason(self, kind: str) -> tuple[str, str]:
        message, trace = output(self.messages.get(kind, "")), output(str(self.texts.get(kind, "")))
        if kind == "fault":
            trace = trace or output(str(self.texts.get("output", "")))
        if not trace and "\n" in message:
            trace = message
        # Go says "Failed" of every test. Kept, it would make unrelated failures look like one.
        says_nothing = message.lower() in _SAYS_NOTHING or only_names_the_test(message, trace)
        if message == "Failed" or (trace and says_nothing):
            message = error_in(trace, self.attributes.get("name", ""))
        elif trace and message in _ONLY_A_STAGE:
            message = f"{message}: {error_in(trace)}".removesuffix(": ")
        elif message.startswith("=== RUN "):
            message = error_in(message)
        message = head_and_tail(message, limits.MESSAGE_BYTES)
        return message, head_and_tail(trace, limits.TRACE_BYTES)


def _milliseconds(seconds: str) -> int | None:
    if "," in seconds:
        is_decimal = seconds.rfind(",") > seconds.rfind(".")
        seconds = seconds.replace(".", "") if is_decimal else seconds
        seconds = seconds.replace(",", "." if is_decimal else "")
    try:
        value = float(seconds.removesuffix("s")) * 1000
    except ValueError:
        return None
    return round(value) if 0 <= value < 2**31 - 1 else None
