"""Finding the case that each test of a report belongs to."""

from collections.abc import Collection, Mapping
from datetime import datetime

from django.utils import timezone

from intake.readers.naming import Name
from intake.readers.records import ResultRecord
from operations.bulk import chunks
from tracker import cases
from tracker.locks import enter_intake, lock_cases
from tracker.models import Case, Project
from workspaces.actors import Actor


def cases_for(
    actor: Actor, project: Project, records: list[ResultRecord], now: datetime
) -> dict[str | None, Case]:
    """By identity, and locked. A test that is new gets one."""
    found = locked(project, [record.identity for record in records])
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


def with_a_case(project: Project, identities: Collection[str]) -> list[str]:
    found = []
    for chunk in chunks(identities):
        known = project.cases.filter(identity__in=chunk)
        found += sorted(filter(None, known.values_list("identity", flat=True)))
    return found


def hand_over(actor: Actor, project: Project, heirs: Mapping[Name, Name]) -> None:
    """Cases that are stored under these former names go to the new ones, with their history."""
    enter_intake(project)
    stored = with_a_case(project, [former.identity for former in heirs])
    taken = set(with_a_case(project, [heir.identity for heir in heirs.values()]))
    found, edits = locked(project, stored), {}
    for former, heir in heirs.items():
        if (case := found.get(former.identity)) and heir.identity not in taken:
            # What somebody has edited stays.
            unedited = [
                name for name in Name._fields if getattr(case, name) == getattr(former, name)
            ]
            edits[case] = {name: getattr(heir, name) for name in unedited}
    cases.update_many(actor, project, edits, timezone.now())


def locked(project: Project, identities: list[str]) -> dict[str | None, Case]:
    known = project.cases.filter(identity__in=identities)
    return {case.identity: case for case in lock_cases(list(known.values_list("pk", flat=True)))}
