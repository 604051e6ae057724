"""What Newman says of a request besides its checks. It writes that on the request's suite."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from operations.text import head_and_tail

from . import limits
from .naming import Name
from .reasons import times_failed
from .records import ResultRecord
from .text import Capture, output

_ERROR = re.compile(r"^(Request|testScript|prerequestScript)Error: (.{1,1000})", re.M)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass
class Request:
    log: Capture = field(default_factory=lambda: Capture(limits.TRACE_BYTES))
    """It comes before the checks."""
    has_explained: bool = False

    @classmethod
    def of(cls, suite_id: str) -> "Request | None":
        return cls() if _UUID.fullmatch(suite_id) else None

    @cached_property
    def errors(self) -> list[tuple[str, str]]:
        return _ERROR.findall(output(str(self.log)))

    @cached_property
    def _unanswered(self) -> list[str]:
        return [message for kind, message in self.errors if kind == "Request"]

    def explain(self, check: ResultRecord) -> None:
        """A check that had no response to look at fails in words that hide why."""
        if check.status == "failed" and 0 < times_failed(check.trace) <= len(self._unanswered):
            check.message, self.has_explained = self._unanswered[0], True

    def own_failure(self, name: Name) -> list[ResultRecord]:
        """For an error that no check carries."""
        left = [text for kind, text in self.errors if kind != "Request" or not self.has_explained]
        trace = head_and_tail(output(str(self.log)), limits.TRACE_BYTES)
        return [ResultRecord(*name, "failed", message, trace) for message in left[:1]]
