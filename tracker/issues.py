"""Creating, changing and deleting issues. Callers hold the locks.

The API, imports and GitHub all write through `create_many` and `update_many`. Among the
columns, `parent_id` and `duplicate_of_id` are links: setting one needs the links gate, and a lock
on the issue that it names. `tracker.links.Links` tells beforehand whether it would be refused.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from inbox import news
from operations import sql
from operations.bulk import update_rows
from operations.refusal import Refusal
from tracker import discovery, feed, history, linking, review_guard, submissions
from tracker.editing import Columns, insert_numbered, save_edits
from tracker.locks import IssueLock
from tracker.models import Case, Change, Counter, Issue, Project, Result
from tracker.models.issues import LONGEST_CHAIN
from tracker.obstacles import check_may_finish
from tracker.on_hold_terms import with_terms
from tracker.permissions import speaks_for_a_person
from tracker.reconciling import (
    follow_with_footprints,
    prepare_new_commits,
    prepare_new_statuses,
    prepare_to_delete,
    reconcile,
)
from tracker.search import indexing
from workspaces import log
from workspaces.actors import Actor

STATUS_CHANGED = "issue.status_changed"
INHERITED = ("kind", "priority", "labels", "feature_id")
"""By the parts of a split, so that they reach the agents who would have taken the whole."""
SEND_TO_REVIEW = """
    UPDATE tracker_issue SET status = 'in_review', updated_at = %(now)s, branch = %(branch)s,
    "commit" = %(commit)s, merge_default_branch = FALSE WHERE id = %(issue)s
"""


def create_many(
    actor: Actor,
    project: Project,
    new: Sequence[Columns],
    now: datetime,
    *,
    blocked_by: Sequence[int] = (),
    imported: bool = False,
    session_id: str = "",
) -> list[Issue]:
    """An issue that is filed in review needs a person, but an `imported` one has asked already.

    The Logs have one entry for a whole import, and none for each issue that it creates.
    """
    new = discovery.with_origins(actor, new, session_id, now, imported=imported)
    unlinked = dict.fromkeys(linking.LINK_COLUMNS)
    issues = insert_numbered(Issue, Counter.Kind.ISSUE, project, [c | unlinked for c in new], now)
    indexing.add(issues)
    linked = {
        issue: {name: columns.get(name) for name in unlinked} | {"updated_at": issue.updated_at}
        for issue, columns in zip(issues, new, strict=True)
        if blocked_by or any(map(columns.get, unlinked))
    }
    save_edits(linking.relink(actor, linked, dict.fromkeys(linked, blocked_by)).edits, now)
    if not imported:
        log.record_each(
            actor, "issue.created", {row.ref: {"title": row.title} for row in issues}, now
        )
    for issue in issues:
        if issue.status == Issue.Status.IN_REVIEW and not imported:
            _log_status(actor, issue, None, issue.status, now)
        if issue.place_in_chain > LONGEST_CHAIN:
            details = {"title": issue.title, "reason": issue.on_hold}
            log.record(actor, "issue.chain_stopped", issue.ref, now, **details)
    # Any other has no task, and bears on none.
    to_review = {
        row for row in issues if row.status == Issue.Status.IN_REVIEW and project.agent_review
    }
    bearing = [row.pk for row in issues if row.is_for_agents or row in linked or row in to_review]
    reconcile(actor, now, issues=bearing)
    bugs = [issue for issue in issues if issue.kind == Issue.Kind.BUG and not issue.is_closed]
    entries = [feed.Entry(Change.Kind.NEW_BUG, bug.ref, bug.title) for bug in bugs]
    feed.publish(actor, project, entries, now)
    return issues


def update_many(
    actor: Actor,
    edits: Mapping[Issue, Columns],
    now: datetime,
    blocked_by: Mapping[Issue, Sequence[int]] | None = None,
    *,
    new: Collection[int] = (),
) -> None:
    """`blocked_by` replaces the blockers of those among the edited issues that it has.

    `new` has the ids of those for which this is part of their creation, and so is not logged.
    """
    edits = review_guard.kept_unfinished(actor, edits)
    edits = {row: discovery.after_lifting(actor, row, edits[row]) for row in edits}
    edits = {row: with_terms(row, columns) for row, columns in edits.items()}
    edits, relinked, links = linking.relink(actor, edits, blocked_by or {})
    edits = {row: submissions.with_review_state(row, edits[row]) for row in edits}
    dated = {
        row: {"updated_at": now} | edits[row] for row in blocked_by or () if row.pk in relinked
    }
    changed = save_edits({**edits, **dated}, now)
    indexing.refresh([issue for issue, old in changed.items() if old.keys() & indexing.SEARCHED])
    moved = [issue for issue, old in changed.items() if "status" in old]
    prepare_new_statuses(actor, moved, now)
    if recommitted := submissions.with_new_commit(changed):
        prepare_new_commits(actor, recommitted, now)
    submissions.note_submitter(actor, [*moved, *recommitted])
    edited = {issue: old for issue, old in changed.items() if issue.pk not in new}
    _log_edits(actor, edited, {pk: links[pk] for pk in links if pk not in new}, now)
    if fixed := [issue for issue in moved if issue.status == Issue.Status.DONE]:
        failed_by_them = Result.objects.filter(bug__in=_with_duplicates(fixed)).values("case")
        cases = Case.objects.filter(pk__in=failed_by_them)
        history.set_column(actor, cases, "reverify_cause", Case.Reverify.BUG_FIXED, now)
    if touched := {issue.pk for issue in changed} | relinked:
        reconcile(actor, now, issues=touched)
    follow_with_footprints(moved, submissions.landed(changed), now)
    news.tell_of_edits(actor, changed, now)


def create(
    actor: Actor,
    project: Project,
    columns: Columns,
    blocked_by: list[Issue],
    now: datetime,
    session_id: str = "",
) -> Issue:
    if columns.get("status") == Issue.Status.DONE and review_guard.binds(actor, project):
        columns = columns | {"status": Issue.Status.IN_REVIEW}
    is_unfinished = columns.get("status", Issue.Status.OPEN) in Issue.UNFINISHED
    if columns.get("parent_id") and is_unfinished:
        columns = {"any_agent": _open_parent(columns["parent_id"]).any_agent} | columns
    ids = linking.past_duplicates(actor, [blocker.pk for blocker in blocked_by])
    (issue,) = create_many(actor, project, [columns], now, blocked_by=ids, session_id=session_id)
    issue.project = project
    submissions.note_submitter(actor, [issue])
    return issue


def split(
    actor: Actor,
    parent: Issue,
    parts: Sequence[Columns],
    after: Sequence[Sequence[int]],
    now: datetime,
    session_id: str = "",
) -> None:
    """`after` has, for each part, the indexes of the parts that it waits for."""
    _open_parent(parent.pk)
    inherited = {name: getattr(parent, name) for name in INHERITED} | {"parent_id": parent.pk}
    assigned = {"any_agent": parent.any_agent, "assignee_agent_id": parent.assignee_agent_id}
    new = [inherited | (part if "any_agent" in part else assigned | part) for part in parts]
    children = create_many(actor, parent.project, new, now, session_id=session_id)
    blocked_by = {
        child: [children[index].pk for index in indexes]
        for child, indexes in zip(children, after, strict=True)
        if indexes
    }
    edits: dict[Issue, Columns] = {child: {} for child in blocked_by}
    update_many(actor, edits, now, blocked_by, new={child.pk for child in children})


def update(
    actor: Actor,
    issue: Issue,
    columns: Columns,
    now: datetime,
    blocked_by: list[Issue] | None = None,
) -> None:
    """An edit by hand. Unlike news from another tracker, it must keep a family's work in order."""
    old_status, old_parent = issue.status, issue.parent_id
    review_guard.check_may_cancel(actor, issue, columns)
    links = {}
    if blocked_by is not None:
        links[issue] = linking.past_duplicates(actor, [blocker.pk for blocker in blocked_by])
    update_many(actor, {issue: columns}, now, links)
    if issue.parent_id and issue.parent_id != old_parent and not issue.is_closed:
        _open_parent(issue.parent_id)
    if issue.status != old_status and issue.status in (Issue.Status.IN_REVIEW, Issue.Status.DONE):
        check_may_finish(issue, despite_blockers=speaks_for_a_person(actor, issue.project))


def save_source_ids(issues: Sequence[Issue]) -> None:
    """A new id at its source is no edit, so it leaves an issue's place in the inbox alone."""
    update_rows(issues, ["source_id"])
    indexing.refresh(issues)


def send_to_review(actor: Actor, issue: IssueLock, branch: str, commit: str, now: datetime) -> None:
    """For an open issue whose lease has just been completed. The caller reconciles."""
    sql.execute(
        SEND_TO_REVIEW, issue=issue.pk, now=now, **submissions.offered(issue, branch, commit)
    )
    _log_status(actor, issue, Issue.Status.OPEN, Issue.Status.IN_REVIEW, now)


def delete(actor: Actor, issue: Issue, now: datetime) -> None:
    review_guard.check_may_delete(actor, issue)
    neighbours = set(linking.neighbours_of([issue.pk]).values_list("pk", flat=True))
    linking.check_may_unlink(actor, issue.blocking.values("issue"))
    linking.check_may_unlink(actor, [issue.parent_id, *issue.children.values_list("pk", flat=True)])
    cases = set(issue.failures.values_list("case", flat=True))
    prepare_to_delete(actor, issue, now)
    log.record(actor, "issue.deleted", issue.ref, now, title=issue.title)
    history.record_lost_links(actor, Issue.objects.filter(pk=issue.pk), now)
    discovery.forget(actor, now, discovered_from=issue.ref)
    issue.delete()
    reconcile(actor, now, issues=neighbours, cases=cases)


def _with_duplicates(issues: list[Issue]) -> list[Issue]:
    return [*issues, *Issue.objects.filter(duplicate_of__in=issues).only("pk")]


def _open_parent(parent_id: int) -> Issue:
    """Work that is under review or finished gains no more parts."""
    parent = Issue.objects.get(pk=parent_id)
    if parent.status != Issue.Status.OPEN:
        message = f"{parent.ref} is {parent.get_status_display().lower()}, so it takes no new work."
        advice = f"Reopen {parent.ref} first, or leave out the parent."
        raise Refusal("conflict", message, errors={"parent": [message]}, next=advice)
    return parent


def _log_edits(
    actor: Actor, changed: Mapping[Issue, Columns], links: history.Relinked, now: datetime
) -> None:
    history.record_issues(actor, changed, links, now)
    by_action: dict[str, dict[str, Columns]] = defaultdict(dict)
    for issue, old in changed.items():
        if "status" in old:
            by_action[STATUS_CHANGED][issue.ref] = _move(issue, old["status"], issue.status)
        if "on_hold" in old:
            action = "issue.put_on_hold" if issue.on_hold else "issue.hold_lifted"
            by_action[action][issue.ref] = {"note": issue.on_hold, "old": old["on_hold"]}
    for action, details in by_action.items():
        log.record_each(actor, action, details, now)


def _log_status(
    actor: Actor, issue: Issue | IssueLock, old: str | None, new: str, now: datetime
) -> None:
    log.record(actor, STATUS_CHANGED, issue.ref, now, **_move(issue, old, new))


def _move(issue: Issue | IssueLock, old: str | None, new: str) -> Columns:
    return {"old": old, "new": new, "title": issue.title}
