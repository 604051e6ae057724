"""Creating, changing, assigning and deleting test cases. Callers hold the locks."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from operations.refusal import Refusal
from tracker import feed
from tracker.editing import save_changes
from tracker.models import Assignment, Case, Change, Counter, Project, Result
from tracker.numbering import take_refs
from tracker.reconciling import prepare_to_delete, reconcile
from workspaces import log
from workspaces.actors import Actor

ASSIGNEE_COLUMNS = ("any_agent", "assignee_agent", "assignee_member")


def create(actor: Actor, project: Project, columns: dict[str, Any], now: datetime) -> Case:
    case = Case.objects.create(
        workspace=actor.workspace,
        project=project,
        ref=take_refs(project, Counter.Kind.CASE)[0],
        created_at=now,
        updated_at=now,
        **columns,
    )
    reconcile(actor, now, cases=[case.pk])
    return case


def update(actor: Actor, case: Case, columns: dict[str, Any], now: datetime) -> None:
    if columns.get("steps", case.steps) != case.steps:
        columns = {"reverify_cause": Case.Reverify.STEPS_EDITED, **columns}
    edited = [name for name in save_changes(case, columns, now) if name != "reverify_cause"]
    reconcile(actor, now, cases=[case.pk])
    if edited:
        summary = f"Edited {', '.join(edited)}: {case.title}"
        feed.publish(
            actor, case.project, [feed.Entry(Change.Kind.CASE_EDITED, case.ref, summary)], now
        )


def delete(actor: Actor, case: Case, now: datetime) -> None:
    bugs = set(case.results.exclude(bug=None).values_list("bug", flat=True))
    prepare_to_delete(actor, case, now)
    log.record(actor, "case.deleted", case.ref, now, title=case.title)
    case.delete()
    reconcile(actor, now, issues=bugs)


def open_assignments(case: Case, purpose: str) -> QuerySet[Assignment]:
    return case.assignments.filter(status=Assignment.Status.OPEN, purpose=purpose)


def assign(actor: Actor, case: Case, columns: dict[str, Any], now: datetime) -> Assignment:
    """Asking again for what is already open returns that assignment, with any new due time."""
    if case.status == Case.Status.RETIRED:
        raise Refusal("conflict", f"{case.ref} is retired.", next="Accept the case again first.")
    assignee = {name: columns[name] for name in ASSIGNEE_COLUMNS}
    assignment = open_assignments(case, columns["purpose"]).filter(**assignee).first()
    if assignment:
        save_changes(assignment, columns, now)
    else:
        assignment = Assignment.objects.create(
            workspace=actor.workspace,
            project=case.project,
            case=case,
            ref=take_refs(case.project, Counter.Kind.ASSIGNMENT)[0],
            created_at=now,
            updated_at=now,
            **columns,
        )
    reconcile(actor, now, cases=[case.pk])
    return assignment


def update_assignment(
    actor: Actor, assignment: Assignment, columns: dict[str, Any], now: datetime
) -> None:
    pooled = columns.get("any_agent", assignment.any_agent)
    if pooled and columns.get("status", assignment.status) == Assignment.Status.OPEN:
        others = open_assignments(assignment.case, assignment.purpose).exclude(pk=assignment.pk)
        if other := others.filter(any_agent=True).first():
            raise Refusal("conflict", f"{other.ref} already has this work in the pool.")
    save_changes(assignment, columns, now)
    reconcile(actor, now, cases=[assignment.case_id])


def finish_assignments(
    actor: Actor,
    case: Case,
    assignments: QuerySet[Assignment],
    now: datetime,
    result: Result | None = None,
) -> None:
    if assignments.update(status=Assignment.Status.DONE, result=result, updated_at=now):
        reconcile(actor, now, cases=[case.pk])
