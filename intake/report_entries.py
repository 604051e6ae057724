"""From a report's entries to one result for each test."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from intake.readers import limits
from intake.readers.naming import Name
from intake.readers.records import ResultRecord
from intake.spool import LARGEST_BATCH, Spool
from operations.text import head_and_tail
from tracker.signatures import identify

# When a test is in a report several times, the entry that ranks highest speaks for it.
RANK = {"skipped": 0, "passed": 1, "failed": 2}


class Entries:
    def __init__(self, spool: Spool[ResultRecord], *, repeats_are_retries: bool) -> None:
        self.spool = spool
        self.counts: Counter[str] = Counter()
        self.heirs: dict[Name, Name] = {}
        """For each former name, the test that takes over its case: the first to fail, if any."""
        self._repeats_are_retries = repeats_are_retries
        self._errors: dict[str, str] = {}
        self._subtest_errors: dict[str, set[str]] = defaultdict(set)

    def add(self, record: ResultRecord) -> None:
        self._count(record, 1)
        if record.identity in self.spool:
            record = self._with_earlier(self.spool[record.identity], record)
        self.spool[record.identity] = record
        if record.status == "failed":
            self._errors[record.identity] = identify(record.message).signature
            for parent in record.parents:
                self._subtest_errors[parent].add(record.message)
        else:
            self._errors.pop(record.identity, None)
        if record.former:
            heir = self.heirs.get(record.former)
            if not heir or (record.status == "failed" and heir.identity not in self._errors):
                self.heirs[record.former] = Name(record.identity, record.title, record.spec)

    def finish(self) -> None:
        """A parent may come before its subtests or after them."""
        for identity in self._subtest_errors.keys() & self._errors.keys():
            parent = self.spool[identity]
            if not parent.has_own_error or parent.message in self._subtest_errors[identity]:
                self.spool[identity] = replace(parent, in_subtest=True)

    def failures(self) -> Iterator[ResultRecord]:
        return (self.spool[identity] for identity in self._errors)

    def in_order(self) -> list[str]:
        """In a large report, like failures go together, so that a batch touches few groups."""
        if len(self.spool) <= LARGEST_BATCH:
            return list(self.spool)
        return sorted(self.spool, key=lambda identity: self._errors.get(identity, ""))

    def _with_earlier(self, earlier: ResultRecord, repeat: ResultRecord) -> ResultRecord:
        is_next_attempt = repeat.attempt == earlier.attempt + 1
        is_retry = earlier.status == "failed" and (self._repeats_are_retries or is_next_attempt)
        if not is_retry or repeat.status == "skipped":
            return _merged(earlier, repeat)
        retried = _retried(earlier, repeat)
        for record, times in ((earlier, -1), (repeat, -1), (retried, 1)):
            self._count(record, times)
        return retried

    def _count(self, record: ResultRecord, times: int) -> None:
        self.counts[record.status] += times
        self.counts["flaky"] += times * record.flaky


def _retried(first: ResultRecord, retry: ResultRecord) -> ResultRecord:
    """The last attempt's outcome, with the first error."""
    explained = _with_both_errors(first, retry) if retry.status == "failed" else first
    return replace(
        retry,
        message=explained.message,
        trace=explained.trace,
        retries=max(first.retries + 1, retry.retries),
        flaky=retry.status == "passed",
    )


def _merged(first: ResultRecord, repeat: ResultRecord) -> ResultRecord:
    if first.status == repeat.status == "failed":
        kept = _with_both_errors(first, repeat)
    else:
        kept = max(first, repeat, key=lambda record: (RANK[record.status], bool(record.message)))
    kept.flaky, kept.retries = first.flaky or repeat.flaky, max(first.retries, repeat.retries)
    return kept


def _with_both_errors(first: ResultRecord, second: ResultRecord) -> ResultRecord:
    """Namesakes share a result, and neither's error may hide behind the other's verdict."""
    if not first.message:
        return second if second.message else first
    is_same = identify(first.message).signature == identify(second.message).signature
    if is_same or second.message in first.message:
        return first
    message = f"{first.message}\n\nIt also failed with: {second.message}"
    trace = f"{first.trace}\n\n{second.trace}".strip()
    return replace(
        first,
        message=head_and_tail(message, limits.MESSAGE_BYTES),
        trace=head_and_tail(trace, limits.TRACE_BYTES),
    )
