"""An import from start to finish: check the whole file, then store it batch by batch.

Each batch leaves origins that say what it stored, so a repeat after a crash, or a twin running
at the same time, does only what is left.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any

from django.utils import timezone

from intake.imports import origins
from intake.imports.cases import CaseImporter
from intake.imports.importer import Importer
from intake.imports.issues import IssueImporter
from intake.imports.linking import Linker
from intake.imports.options import Options
from intake.imports.orphans import Orphans
from intake.imports.plans import Plan
from intake.imports.screening import screened
from intake.imports.summary import HeldBack, Summary
from intake.imports.survey import Survey
from intake.progress import Meter
from intake.readers import read_cases, read_issues
from intake.readers.records import Reading, Skipped
from intake.spool import Spool
from operations.postgresql.planner import with_fresh_statistics
from operations.transactions import in_transaction
from tracker.models import Project
from workspaces import log
from workspaces.actors import Actor


def import_issues(
    actor: Actor, project: Project, file: IO[bytes], meter: Meter, options: Options
) -> dict[str, Any]:
    with Spool[Any]() as spool:
        reading = read_issues(file, options.date_order, options.encoding, options.sheet)
        importer = IssueImporter(actor, project, reading.format, options)
        survey = Survey(spool, importer.keys_by_fixed_id)
        summary = _check(screened(reading, options, survey), spool, meter, importer)
        importer.family = survey.settle()
        linker, orphans = Linker(importer), Orphans(importer, survey, spool)
        held_back = HeldBack(summary.held_back, importer.family, project, options.pool)
        for plan in _store(importer, spool, summary, meter):
            linker.note(plan)
            held_back.add(plan)
        held_back.finish()
        for _ in _in_batches(linker.relatives.store, orphans.batches(), options.dry_run):
            pass
        for store, keys in linker.passes():
            for plan in _in_batches(store, spool.batches(keys), options.dry_run):
                summary.add(plan)
    return _finish("issues.imported", importer, summary)


def import_cases(
    actor: Actor, project: Project, file: IO[bytes], meter: Meter, options: Options
) -> dict[str, Any]:
    with Spool[Any]() as spool:
        reading = read_cases(file, options.date_order, options.encoding, options.sheet)
        importer = CaseImporter(actor, project, reading.format, options)
        summary = _check(reading, spool, meter, importer)
        for _ in _store(importer, spool, summary, meter):
            pass
    return _finish("cases.imported", importer, summary)


def _check(reading: Reading[Any], spool: Spool[Any], meter: Meter, importer: Importer) -> Summary:
    summary = Summary(reading.format, reading.warnings, importer.options.dry_run, importer.defaults)
    for record in reading.records:
        summary.records += 1
        meter.advance()
        if isinstance(record, Skipped):
            summary.left_out.add(record.reason, f"line {record.line}")
            continue
        if record.key in spool:
            record = _newer(spool[record.key], record, summary)
        spool[record.key] = record
    summary.skipped = summary.records - len(spool)
    return summary


def _newer(first: Any, second: Any, summary: Summary) -> Any:
    is_newer = first.updated_at and second.updated_at and second.updated_at > first.updated_at
    kept, dropped = (second, first) if is_newer else (first, second)
    summary.problems.add(dropped.line, f"Skipped, because line {kept.line} has the same id.")
    summary.left_out.add("Another record has the same id.", f"line {dropped.line}")
    return kept


def _store(importer: Importer, spool: Spool[Any], summary: Summary, meter: Meter) -> Iterator[Plan]:
    importer.matches = origins.recognise(importer, spool)
    if importer.matches.remark:
        summary.problems.add(None, importer.matches.remark)
    meter.start_storing(len(spool))
    for plan in _in_batches(importer.store, spool.batches(), summary.dry_run):
        summary.add(plan)
        meter.advance()
        if plan.stale:
            summary.problems.add_once(plan.record.line, "This is older than an earlier import.")
        yield plan


def _in_batches(
    store: Callable[[list[Any]], list[Plan]], batches: Iterable[list[Any]], dry_run: bool
) -> Iterator[Plan]:
    for batch in batches if dry_run else with_fresh_statistics(batches):
        yield from store(batch) if dry_run else in_transaction(partial(store, batch))


def _finish(action: str, importer: Importer, summary: Summary) -> dict[str, Any]:
    reply = summary.reply()
    if not summary.dry_run and (reply["created"] or reply["updated"]):
        details = {name: reply[name] for name in ("format", "created", "updated")}
        actor, key = importer.actor, importer.project.key
        in_transaction(lambda: log.record(actor, action, key, timezone.now(), **details))
    return reply
