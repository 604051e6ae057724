"""Creating, changing, assigning and deleting test cases. Callers hold the locks.

The API, imports and test reports all write through `create_many` and `update_many`.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from django.db.models import QuerySet

from inbox import news
from operations.refusal import Refusal
from tracker import feed, history
from tracker.editing import Columns, insert_numbered, save_changes, save_edits
from tracker.models import Assignment, Case, Change, Counter, Project, Result
from tracker.models.common import ASSIGNEE_COLUMNS
from tracker.reconciling import prepare_to_delete, reconcile
from workspaces import log
from workspaces.actors import Actor


def create_many(
    actor: Actor, project: Project, new: Sequence[Columns], now: datetime
) -> list[Case]:
    cases = insert_numbered(Case, Counter.Kind.CASE, project, new, now)
    # With no results or assignments yet, no other has a task.
    if gaps := [case.pk for case in cases if case.lacks_spec]:
        reconcile(actor, now, cases=gaps)
    return cases


def update_many(
    actor: Actor, project: Project, edits: Mapping[Case, Columns], now: datetime
) -> None:
    flagged = {
        case: {"reverify_cause": Case.Reverify.STEPS_EDITED} | columns
        for case, columns in edits.items()
        if columns.get("steps", case.steps) != case.steps
    }
    changed = save_edits({**edits, **flagged}, now)
    by_ref = {case.ref: history.changes_of(case, old) for case, old in changed.items()}
    history.record(actor, Case, by_ref, now)
    reconcile(actor, now, cases=[case.pk for case in edits])
    news.tell_of_edits(actor, changed, now)
    entries = [
        feed.Entry(Change.Kind.CASE_EDITED, case.ref, f"Edited {names}: {case.title}")
        for case, old in changed.items()
        if (names := ", ".join(name for name in old if name != "reverify_cause"))
    ]
    feed.publish(actor, project, entries, now)


def create(actor: Actor, project: Project, columns: Columns, now: datetime) -> Case:
    (case,) = create_many(actor, project, [columns], now)
    case.project = project
    log.record(actor, "case.created", case.ref, now, title=case.title)
    return case


def update(actor: Actor, case: Case, columns: Columns, now: datetime) -> None:
    update_many(actor, case.project, {case: columns}, now)


def delete(actor: Actor, case: Case, now: datetime) -> None:
    bugs = set(case.results.exclude(bug=None).values_list("bug", flat=True))
    prepare_to_delete(actor, case, now)
    log.record(actor, "case.deleted", case.ref, now, title=case.title)
    case.delete()
    reconcile(actor, now, issues=bugs)


def open_assignments(case: Case, purpose: str) -> QuerySet[Assignment]:
    return case.assignments.filter(status=Assignment.Status.OPEN, purpose=purpose)


def assign(actor: Actor, case: Case, columns: Columns, now: datetime) -> Assignment:
    """Asking again for what is already open returns that assignment, with any new due time."""
    if case.status == Case.Status.RETIRED:
        raise Refusal("conflict", f"{case.ref} is retired.", next="Accept the case again first.")
    assignee = {name: columns[name] for name in ASSIGNEE_COLUMNS}
    assignment = open_assignments(case, columns["purpose"]).filter(**assignee).first()
    if assignment:
        _edit_assignment(actor, assignment, columns, now)
    else:
        new = [columns | {"case": case}]
        (assignment,) = insert_numbered(Assignment, Counter.Kind.ASSIGNMENT, case.project, new, now)
        log.record(actor, "case.assigned", case.ref, now, **_request(assignment))
    reconcile(actor, now, cases=[case.pk])
    return assignment


def assign_many(
    actor: Actor,
    project: Project,
    new: Sequence[Columns],
    now: datetime,
    new_cases: Collection[int],
) -> None:
    """As an export lists them. One that is already open is left as it is.

    Those of `new_cases` are part of their creation, and so are not logged.
    """
    cases = {columns["case"].pk for columns in new}
    stored = Assignment.objects.filter(case__in=cases, status=Assignment.Status.OPEN)
    seen = set(stored.values_list("case", "purpose", *ASSIGNEE_COLUMNS))
    wanted = []
    for columns in new:
        assignee = (getattr(columns[name], "pk", columns[name]) for name in ASSIGNEE_COLUMNS)
        if (request := (columns["case"].pk, columns["purpose"], *assignee)) not in seen:
            seen.add(request)
            wanted.append(columns)
    made = insert_numbered(Assignment, Counter.Kind.ASSIGNMENT, project, wanted, now)
    to_log = [(each.case.ref, _request(each)) for each in made if each.case_id not in new_cases]
    while to_log:  # A case may have several, and a batch has one entry for each target.
        batch = dict(to_log)
        log.record_each(actor, "case.assigned", batch, now)
        to_log = [(ref, details) for ref, details in to_log if batch[ref] is not details]
    reconcile(actor, now, cases=cases)


def update_assignment(
    actor: Actor, assignment: Assignment, columns: Columns, now: datetime
) -> None:
    pooled = columns.get("any_agent", assignment.any_agent)
    if pooled and columns.get("status", assignment.status) == Assignment.Status.OPEN:
        others = open_assignments(assignment.case, assignment.purpose).exclude(pk=assignment.pk)
        if other := others.filter(any_agent=True).first():
            raise Refusal("conflict", f"{other.ref} already has this work in the pool.")
    _edit_assignment(actor, assignment, columns, now)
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


def _request(assignment: Assignment) -> Columns:
    named = ("assignee", "purpose", "due_at")
    given = {name: value for name in named if (value := getattr(assignment, name))}
    return {"assignment": assignment.ref, **given}


def _edit_assignment(actor: Actor, assignment: Assignment, columns: Columns, now: datetime) -> None:
    if changes := history.changes_of(assignment, save_changes(assignment, columns, now)):
        details = {"assignment": assignment.ref, "changes": history.listed(changes)}
        log.record(actor, "case.assignment_edited", assignment.case.ref, now, **details)
