"""Work that is handed in: which commit an issue offers, and what an edit does to its approval.

Every edit passes through here, so no route can keep an approval that has ceased to apply.
"""

from collections.abc import Collection, Mapping

from django.db.models import Q

from tracker.editing import Columns
from tracker.locks import IssueLock
from tracker.models import Issue, Submitter
from tracker.permissions import speaks_for_a_person
from workspaces.actors import Actor

BUILDING = Q(work_key="") | Q(work_key__startswith="bug:")
"""Of an issue's holds: its claims and the leases to work on it, not those to review or merge it."""
UNAPPROVED: Columns = {"approved_at": None, "approved_by": ""}
FOR_A_PERSON = Q(status=Issue.Status.IN_REVIEW) & (
    Q(approved_at=None, project__agent_review=False) | Q(approved_at__isnull=False, commit="")
)
"""In review, and no agent will be given it to review or to merge."""


def offered(issue: Issue | IssueLock, branch: str, commit: str) -> Columns:
    """What an issue offers once a holder has named this branch and commit, or neither.

    A branch from an earlier round stays, or silence would pass the issue off as needing no merge.
    """
    branch = branch or issue.branch
    return {"branch": branch, "commit": commit or ("" if branch else issue.commit)}


def with_review_state(issue: Issue, columns: Columns) -> Columns:
    """The edit, with what follows from it for the issue's review."""
    status = columns.get("status", issue.status)
    if status == issue.status:
        is_new_commit = columns.get("commit", issue.commit) != issue.commit
        return columns | UNAPPROVED if is_new_commit else columns
    if status == Issue.Status.DONE:
        return {"setbacks": {}, "merge_default_branch": False} | columns
    if status == Issue.Status.IN_REVIEW:
        return _left_by_last_holder(issue) | {"merge_default_branch": False} | columns | UNAPPROVED
    if issue.status == Issue.Status.DONE and issue.merged_commit:
        return columns | UNAPPROVED | {"branch": "", "commit": ""}  # That work has landed.
    return columns | UNAPPROVED


def with_new_commit(changed: Mapping[Issue, Columns]) -> list[Issue]:
    """Of edited issues and their old values, those whose commit changed while in review."""
    return [
        issue
        for issue, old in changed.items()
        if "commit" in old and "status" not in old and issue.status == Issue.Status.IN_REVIEW
    ]


def landed(changed: Mapping[Issue, Columns]) -> list[Issue]:
    """Of edited issues and their old values, those that were merged, or accepted from review."""
    return [
        issue
        for issue, old in changed.items()
        if ("merged_at" in old and issue.merged_at)
        or (old.get("status") == Issue.Status.IN_REVIEW and issue.status == Issue.Status.DONE)
    ]


def note_submitter(actor: Actor, issues: Collection[Issue]) -> None:
    if agent := actor.agent:
        in_review = (issue for issue in issues if issue.status == Issue.Status.IN_REVIEW)
        own = (issue for issue in in_review if not speaks_for_a_person(actor, issue.project))
        rows = [Submitter(issue=issue, agent=agent) for issue in own]
        Submitter.objects.bulk_create(rows, ignore_conflicts=True)


def _left_by_last_holder(issue: Issue) -> Columns:
    hold = issue.holds.filter(BUILDING).only("issue", "branch", "commit").order_by("pk").last()
    return offered(issue, hold.branch, hold.commit) if hold else {}
