"""A test report becomes one result for each test, and a case for each test that is new."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import IO

from django.template.defaultfilters import pluralize
from django.utils import timezone

from intake.models import Report
from intake.progress import Meter
from intake.readers import read_report
from intake.readers.problems import quoted
from intake.readers.records import Reading, ResultRecord
from intake.spool import LARGEST_BATCH, Spool
from operations.bulk import unsaved
from operations.postgresql.planner import with_fresh_statistics
from operations.refusal import Refusal
from operations.transactions import in_transaction
from tracker import cases, projects, results
from tracker.branches import branch_name
from tracker.locks import enter_intake, lock_cases
from tracker.models import Case, Project, Result
from tracker.signatures import signature
from workspaces.actors import Actor

PREVIEW_ROWS = 20
RESULT_COLUMNS = ("status", "message", "trace", "duration_ms", "retries", "flaky")
# When a test is in a report several times, the entry that ranks highest speaks for it.
RANK = {"skipped": 0, "passed": 1, "failed": 2}


@dataclass
class Receipt:
    report: Report
    duplicate: bool = False
    dry_run: bool = False
    failures: list[ResultRecord] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    learnt_default_branch: str = ""
    known_failures: int = 0
    """Those that took an earlier verdict."""


def upload(
    actor: Actor,
    project: Project,
    file: IO[bytes],
    meter: Meter,
    *,
    commit: str = "",
    branch: str = "",
    default_branch: str = "",
    run: str = "",
    encoding: str | None = None,
    dry_run: bool = False,
) -> Receipt:
    branch = branch_name(branch)
    report = Report(project=project, commit=commit, branch=branch, run=run, actor=actor.name)
    report.digest = _digest(file, commit, branch, run)
    earlier = project.reports.filter(digest=report.digest).exclude(finished_at=None).first()
    receipt = Receipt(earlier or report, duplicate=bool(earlier), dry_run=dry_run)
    with Spool[ResultRecord]() as spool:
        errors = {} if earlier else _check(read_report(file, encoding), spool, receipt, meter)
        if default_branch and not project.default_branch:
            _learn(actor, project, branch_name(default_branch), receipt)
        if not (earlier or dry_run):
            meter.start_storing(len(spool))
            _store_all(actor, spool, _order(spool, errors), receipt, meter)
    if receipt.report.failed and (why := _why_no_task(project, branch, receipt.known_failures)):
        receipt.warnings.insert(0, why)
    return receipt


def _learn(actor: Actor, project: Project, branch: str, receipt: Receipt) -> None:
    if receipt.dry_run:
        project.default_branch = branch  # Unsaved, so that the preview is true.
        return
    try:
        if in_transaction(partial(projects.learn_default_branch, actor, project, branch)):
            receipt.learnt_default_branch = branch
    except Refusal as refusal:  # It would end a hold, which is no reason to lose the results.
        project.default_branch = ""
        receipt.warnings.insert(0, f"{project}'s default branch is left unset: {refusal.detail}")


def _why_no_task(project: Project, branch: str, known_failures: int) -> str:
    if branch not in project.default_branches:
        default = project.default_branch or "main or master, until default_branch is set"
        return (
            f"Failures on {quoted(branch)} make no task: {project}'s default branch is {default}."
        )
    if project.is_closed or project.paused:
        state = project.status if project.is_closed else "paused"
        return f"Failures make no task while {project} is {state}."
    if known_failures:
        failures = f"{known_failures:,} failure{pluralize(known_failures)}"
        return f"{failures} made no task, because the same error was triaged before."
    return ""


def _digest(file: IO[bytes], commit: str, branch: str, run: str) -> str:
    file.seek(0)
    digest = hashlib.sha256(f"{commit}\n{branch}\n{run}\n".encode())
    for chunk in iter(partial(file.read, 1 << 20), b""):
        digest.update(chunk)
    return digest.hexdigest()


def _check(
    reading: Reading[ResultRecord], spool: Spool[ResultRecord], receipt: Receipt, meter: Meter
) -> dict[str, str]:
    """Read the whole file into the spool, and return each failing test's error."""
    errors = {}
    counts: Counter[str] = Counter()
    for record in reading.records:
        counts[record.status] += 1
        counts["flaky"] += record.flaky
        if record.status == "failed" and len(receipt.failures) < PREVIEW_ROWS:
            receipt.failures.append(record)
        if record.identity in spool:
            record = _merged(spool[record.identity], record)
        spool[record.identity] = record
        if record.status == "failed":
            errors[record.identity] = signature(record.message, record.trace)
        meter.advance()
    report = receipt.report
    report.format = reading.format
    report.passed, report.failed = counts["passed"], counts["failed"]
    report.skipped, report.flaky = counts["skipped"], counts["flaky"]
    report.tests = report.passed + report.failed + report.skipped
    receipt.warnings = reading.warnings.as_list()
    return errors


def _order(spool: Spool[ResultRecord], errors: dict[str, str]) -> list[str]:
    """In a large report, like failures go together, so that a batch touches few groups of them."""
    if len(spool) <= LARGEST_BATCH:
        return list(spool)
    return sorted(spool, key=lambda identity: errors.get(identity, ""))


def _merged(first: ResultRecord, repeat: ResultRecord) -> ResultRecord:
    kept = max(first, repeat, key=lambda record: (RANK[record.status], bool(record.message)))
    kept.flaky, kept.retries = first.flaky or repeat.flaky, max(first.retries, repeat.retries)
    return kept


def _store_all(
    actor: Actor, spool: Spool[ResultRecord], order: list[str], receipt: Receipt, meter: Meter
) -> None:
    position = 0
    for batch in with_fresh_statistics(spool.batches(order)) if spool else [[]]:
        store = partial(_store, actor, receipt.report, batch, position, len(spool))
        stored, finished = in_transaction(store)
        receipt.known_failures += sum(result.triaged_at is not None for result in stored)
        receipt.duplicate = not finished
        position += len(batch)
        meter.advance(len(batch))


def _store(
    actor: Actor, draft: Report, batch: list[ResultRecord], position: int, total: int
) -> tuple[list[Result], bool]:
    """Store what nobody has stored of this batch, and say whether that finished the report."""
    project = draft.project
    enter_intake(project)
    report = project.reports.filter(digest=draft.digest).first()
    if report is None:
        report, draft.pk = draft, None
        report.stored, report.finished_at = 0, None
    if report.finished_at or (batch and report.stored >= position + len(batch)):
        return [], False
    fresh = batch[report.stored - position :]
    now = timezone.now()
    case_of = _cases_for(actor, project, fresh, now)
    rows = [_result(record, case_of[record.identity], report) for record in fresh]
    results.store(actor, project, rows, now)
    report.stored = position + len(batch)
    report.finished_at = now if report.stored == total else None
    report.save()
    return rows, report.finished_at is not None


def _result(record: ResultRecord, case: Case, report: Report) -> Result:
    columns = {name: getattr(record, name) for name in RESULT_COLUMNS}
    return unsaved(
        Result, columns | {"case": case, "commit": report.commit, "branch": report.branch}
    )


def _cases_for(
    actor: Actor, project: Project, records: list[ResultRecord], now: datetime
) -> dict[str | None, Case]:
    known = project.cases.filter(identity__in=[record.identity for record in records])
    found = {case.identity: case for case in lock_cases(list(known.values_list("pk", flat=True)))}
    new = [
        {
            "identity": test.identity,
            "title": test.title,
            "spec": test.spec,
            "automation": "automated",
        }
        for test in records
        if test.identity not in found
    ]
    return found | {case.identity: case for case in cases.create_many(actor, project, new, now)}
