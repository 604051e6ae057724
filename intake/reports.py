"""A test report becomes one result for each test, and a case for each test that is new."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import islice
from typing import IO, NamedTuple

from django.template.defaultfilters import pluralize
from django.utils import timezone

from intake import report_cases
from intake.models import Report
from intake.progress import Meter
from intake.readers import limits, read_report
from intake.readers.problems import quoted
from intake.readers.records import ReportReading, ResultRecord
from intake.report_entries import Entries
from intake.spool import Spool
from operations.bulk import unsaved
from operations.postgresql.planner import with_fresh_statistics
from operations.refusal import Refusal
from operations.transactions import in_transaction
from tracker import commit_order, projects, results
from tracker.branches import branch_name
from tracker.locks import enter_intake
from tracker.models import Case, FailureKind, Project, Result
from workspaces.actors import Actor

PREVIEW_ROWS = 20
RESULT_COLUMNS = ("status", "message", "trace", "duration_ms", "retries", "flaky", "in_subtest")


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
    late_failures: int = 0
    """Those from before a commit at which their test has passed."""
    fixed: int = 0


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
    committed_at: datetime | None = None,
    ancestors: Sequence[str] = (),
    repeats_are_retries: bool = False,
    encoding: str | None = None,
    dry_run: bool = False,
) -> Receipt:
    branch = branch_name(branch)
    report = Report(project=project, commit=commit, branch=branch, run=run, actor=actor.name)
    report.digest = _digest(file, commit, branch, run + "\nretries" * repeats_are_retries)
    earlier = project.reports.filter(digest=report.digest).exclude(finished_at=None).first()
    receipt = Receipt(earlier or report, duplicate=bool(earlier), dry_run=dry_run)
    with Spool[ResultRecord]() as spool:
        entries = Entries(spool, repeats_are_retries=repeats_are_retries)
        reading = None if earlier else _check(read_report(file, encoding), entries, receipt, meter)
        if default_branch and not project.default_branch:
            _learn(actor, project, branch_name(default_branch), receipt)
        if reading and not dry_run:
            meter.start_storing(len(spool))
            if commit:
                in_transaction(partial(_place, project, branch, [commit, *ancestors], committed_at))
            if entries.heirs:
                in_transaction(partial(report_cases.hand_over, actor, project, entries.heirs))
            _store_all(actor, entries, _sound_suites(project, reading, spool), receipt, meter)
    receipt.warnings[:0] = _remarks(project, branch, receipt)
    return receipt


def _place(project: Project, branch: str, history: list[str], date: datetime | None) -> None:
    enter_intake(project)
    commit_order.note_with_history(project, branch, history, date, timezone.now())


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


def _remarks(project: Project, branch: str, receipt: Receipt) -> list[str]:
    remarks = []
    if receipt.report.failed and (why := _why_no_task(project, branch, receipt.known_failures)):
        remarks.append(why)
    if late := receipt.late_failures:
        remarks.append(f"{_failures(late)} made no task, because a later commit has passed.")
    if unshown := receipt.report.unshown:
        remarks.append(
            f"{unshown:,} error{pluralize(unshown, ' is,s are')} declared in the report's totals "
            "and not shown in any entry, so no task was made. Read the run's own log."
        )
    return remarks


def _failures(count: int) -> str:
    return f"{count:,} failure{pluralize(count)}"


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
        failures = _failures(known_failures)
        return f"{failures} made no task, because the same error was triaged before."
    return ""


def _digest(file: IO[bytes], commit: str, branch: str, run: str) -> str:
    file.seek(0)
    begun = partial(hashlib.sha256, f"{commit}\n{branch}\n{run}\n".encode())
    return hashlib.file_digest(file, begun).hexdigest()  # type: ignore[call-overload]


def _check(
    reading: ReportReading, entries: Entries, receipt: Receipt, meter: Meter
) -> ReportReading:
    """Read the whole file into the spool."""
    for record in reading.records:
        entries.add(record)
        meter.advance()
    entries.finish()
    report, counts = receipt.report, entries.counts
    report.format, report.unshown = reading.format, min(reading.overall.unshown, limits.RECORDS)
    report.passed, report.failed = counts["passed"], counts["failed"]
    report.skipped, report.flaky = counts["skipped"], counts["flaky"]
    report.tests = report.passed + report.failed + report.skipped
    receipt.failures = list(islice(entries.failures(), PREVIEW_ROWS))
    receipt.warnings = reading.warnings.as_list()
    return reading


def _sound_suites(
    project: Project, reading: ReportReading, spool: Spool[ResultRecord]
) -> list[str]:
    """Those that ran well here, and have a case because they once failed as a whole."""
    unnamed = [identity for identity in reading.overall.sound_suites if identity not in spool]
    return report_cases.with_a_case(project, unnamed)


def _store_all(
    actor: Actor, entries: Entries, suites: list[str], receipt: Receipt, meter: Meter
) -> None:
    spool, position = entries.spool, 0
    for batch in with_fresh_statistics(spool.batches(entries.in_order())) if spool else [[]]:
        store = partial(_store, actor, receipt.report, batch, suites, position, len(spool))
        stored = in_transaction(store)
        for result in stored.results:
            is_late = result.failure_kind == FailureKind.FIXED
            receipt.late_failures += is_late
            receipt.known_failures += result.triaged_at is not None and not is_late
        receipt.fixed += stored.fixed
        receipt.duplicate = not stored.is_last
        position += len(batch)
        meter.advance(len(batch))


class _Stored(NamedTuple):
    results: Sequence[Result] = ()
    fixed: int = 0
    is_last: bool = False


def _store(
    actor: Actor,
    draft: Report,
    batch: list[ResultRecord],
    suites: list[str],
    position: int,
    total: int,
) -> _Stored:
    """Store what nobody has stored of this batch. The suites' passes go with the last."""
    project = draft.project
    enter_intake(project)
    report = project.reports.filter(digest=draft.digest).first()
    if report is None:
        report, draft.pk = draft, None
        report.stored, report.finished_at = 0, None
    if report.finished_at or (batch and report.stored >= position + len(batch)):
        return _Stored()
    fresh = batch[report.stored - position :]
    report.stored, now = position + len(batch), timezone.now()
    report.finished_at = now if report.stored == total else None
    case_of = report_cases.cases_for(actor, project, fresh, now)
    if report.finished_at and suites:
        case_of |= report_cases.locked(project, suites)
        fresh += [ResultRecord(suite, "", "", "passed") for suite in suites if suite in case_of]
    rows = [_result(record, case_of[record.identity], report) for record in fresh]
    fixed = results.store(actor, project, rows, now)
    report.save()
    return _Stored(rows, len(fixed), report.finished_at is not None)


def _result(record: ResultRecord, case: Case, report: Report) -> Result:
    columns = {name: getattr(record, name) for name in RESULT_COLUMNS}
    return unsaved(
        Result, columns | {"case": case, "commit": report.commit, "branch": report.branch}
    )
