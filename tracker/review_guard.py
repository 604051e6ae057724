"""With `agent_review`, a `work` key finishes an issue only under a review or merge lease."""

from collections.abc import Mapping

from operations.refusal import Refusal
from tracker.editing import Columns
from tracker.models import Issue, Project
from tracker.permissions import speaks_for_a_person
from workspaces.actors import Actor

DROPPING = ("status", "duplicate_of_id")


def binds(actor: Actor, project: Project) -> bool:
    return project.agent_review and not speaks_for_a_person(actor, project)


def kept_unfinished(actor: Actor, edits: Mapping[Issue, Columns]) -> Mapping[Issue, Columns]:
    """The edits, with `done` turned to `in_review`, and cancelling left out."""
    closing = [issue for issue, columns in edits.items() if _closes(issue, columns)]
    if not (actor.agent and closing):
        return edits
    projects = Project.objects.filter(pk__in={issue.project_id for issue in closing})
    bound = {project.pk for project in projects if binds(actor, project)}
    return {**edits} | {
        issue: _unfinished(issue, edits[issue]) for issue in closing if issue.project_id in bound
    }


def check_may_cancel(actor: Actor, issue: Issue, columns: Columns) -> None:
    """An edit by hand is refused, where an import only leaves the issue as it is."""
    if binds(actor, issue.project) and _drops_work(issue, columns):
        raise _refusal(issue, "Cancelling")


def check_may_delete(actor: Actor, issue: Issue) -> None:
    if binds(actor, issue.project) and not issue.is_closed and _was_begun(issue):
        raise _refusal(issue, "Deleting")


def _closes(issue: Issue, columns: Columns) -> bool:
    status = _status_after(issue, columns)
    return status != issue.status and status not in Issue.UNFINISHED


def _status_after(issue: Issue, columns: Columns) -> str:
    original = columns.get("duplicate_of_id")
    is_new_duplicate = original and original != issue.duplicate_of_id
    return Issue.Status.CANCELLED if is_new_duplicate else columns.get("status", issue.status)


def _unfinished(issue: Issue, columns: Columns) -> Columns:
    if _status_after(issue, columns) == Issue.Status.DONE:
        return columns | {"status": Issue.Status.IN_REVIEW}
    if _drops_work(issue, columns):
        return {name: value for name, value in columns.items() if name not in DROPPING}
    return columns


def _drops_work(issue: Issue, columns: Columns) -> bool:
    """An untouched duplicate of unfinished work drops nothing: its dependants go on waiting."""
    if not _closes(issue, columns) or _status_after(issue, columns) != Issue.Status.CANCELLED:
        return False
    original = Issue.objects.filter(pk=columns.get("duplicate_of_id") or 0)
    still_to_do = original.filter(project__agent_review=True, status__in=Issue.UNFINISHED)
    return _was_begun(issue) or not still_to_do.exists()


def _was_begun(issue: Issue) -> bool:
    return issue.status != Issue.Status.OPEN or issue.holds.exists()


def _refusal(issue: Issue, doing: str) -> Refusal:
    return Refusal(
        "forbidden",
        f"{issue.project.key} has its work reviewed. {doing} {issue.ref} would go round that, "
        "so it needs a person or a key that manages the project.",
        next="Say in a comment why it should be dropped, or release its task with a question.",
    )
