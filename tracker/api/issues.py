from collections.abc import Iterable
from typing import Any

from django.db.models import Prefetch
from django.utils import timezone
from rest_framework import serializers

from holds.replies import with_visible_claim
from operations.fields import (
    MAX_DESCRIPTION,
    MAX_TITLE,
    Deleted,
    Input,
    Items,
    Link,
    Name,
    OrNull,
    Prose,
    Ref,
    Strings,
    Text,
    Time,
)
from operations.operation import Arguments, operation
from operations.paging import Paged, page, page_of
from operations.refusal import Refusal, about
from tracker import issues
from tracker.api.comments import CommentReply
from tracker.api.common import (
    ClaimableReply,
    InProject,
    assignee_field,
    feature_field,
    priority_field,
)
from tracker.locks import enter_project, lock_issue, lock_issues
from tracker.lookups import assignee_fields, find, find_project, search_scope, to_columns
from tracker.models import Block, Issue
from tracker.models.common import WITH_ASSIGNEE
from tracker.search.similar import similar_to
from workspaces.actors import Actor, allow_everyone, require_work_scope


class IssueReply(ClaimableReply):
    related = (
        "project",
        "feature",
        *WITH_ASSIGNEE,
        with_visible_claim(),
        Prefetch("blocks", Block.objects.select_related("blocker")),
    )

    ref = serializers.CharField()
    project = serializers.CharField(source="project.key")
    title = serializers.CharField()
    description = serializers.CharField()
    kind = serializers.ChoiceField(Issue.Kind.values)
    status = serializers.ChoiceField(Issue.Status.values)
    priority = priority_field(required=True)
    assignee = OrNull()
    labels = Strings()
    due_at = Time(allow_null=True)
    feature = OrNull()
    repro_command = OrNull()
    repro_steps = OrNull()
    repro_links = Strings()
    blocked_by = Strings()
    source_url = OrNull()
    source_id = OrNull()
    created_at = Time()
    updated_at = Time()


class WholeIssueReply(IssueReply):
    comments = CommentReply(many=True, help_text="Oldest first.")


class SimilarIssue(serializers.Serializer):
    ref = serializers.CharField()
    title = serializers.CharField()
    status = serializers.ChoiceField(Issue.Status.values)


class NewIssueReply(IssueReply):
    similar = SimilarIssue(many=True, help_text="Unfinished issues that this one may repeat.")


class IssueRef(Input):
    ref = Ref(help_text="The issue's ref, such as WEB-12.")


class IssueFields(Input):
    title = Text(max_length=MAX_TITLE, required=False)
    description = Prose(MAX_DESCRIPTION, allow_null=True, help_text="Markdown.")
    kind = serializers.ChoiceField(Issue.Kind.values, required=False, help_text="bug unless given.")
    priority = priority_field()
    assignee = assignee_field(required=False, allow_null=True)
    labels = Items(Name())
    due_at = Time(required=False, allow_null=True)
    feature = feature_field()
    repro_command = Prose(allow_null=True, help_text="Shows the fault. Stored, never run.")
    repro_steps = Prose(allow_null=True)
    repro_links = Items(Link())
    blocked_by = Items(Ref(), help_text="Refs of the issues that must be finished first.")
    status = serializers.ChoiceField(Issue.Status.values, required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        texts = attrs.keys() & {"description", "repro_command", "repro_steps"}
        return attrs | {name: attrs[name] or "" for name in texts}


class NewIssue(InProject, IssueFields):
    title = Text(max_length=MAX_TITLE)


class IssueEdit(IssueRef, IssueFields):
    pass


class IssueQuery(InProject, Paged):
    status = serializers.ChoiceField(Issue.Status.values, required=False)
    kind = serializers.ChoiceField(Issue.Kind.values, required=False)
    priority = priority_field()
    assignee = assignee_field(required=False)
    label = Name(required=False)  # type: ignore[assignment]


@operation(
    "POST /projects/{project}/issues",
    input=NewIssue,
    output=NewIssueReply,
    permission=require_work_scope,
    tool=True,
    status=201,
)
def create_issue(actor: Actor, arguments: Arguments) -> Issue:
    """File a bug, story or chore. With assignee `any_agent` it enters the inbox."""
    project = find_project(actor, arguments.pop("project"))
    blocked_by = _blockers(actor, arguments) or []
    enter_project(project)
    if len(lock_issues([issue.pk for issue in blocked_by], linking=True)) < len(blocked_by):
        raise Refusal("not_found", "One of the blockers was deleted.")
    columns = to_columns(actor, project, arguments)
    issue = issues.create(actor, project, columns, blocked_by, timezone.now())
    issue.similar = similar_to(issue, search_scope(actor))
    return _shown(issue)


@operation(
    "GET /projects/{project}/issues",
    input=IssueQuery,
    output=page_of(IssueReply),
    permission=allow_everyone,
)
def list_issues(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List a project's issues, oldest first."""
    filters = {name: arguments[name] for name in arguments.keys() & {"status", "kind", "priority"}}
    if "assignee" in arguments:
        filters |= assignee_fields(actor, arguments["assignee"])
    if "label" in arguments:
        filters["labels__has_item"] = arguments["label"]
    rows = find_project(actor, arguments["project"]).issues.filter(**filters)
    return page(rows.prefetch_related(*IssueReply.related), arguments)


@operation(
    "GET /issues/{ref}",
    input=IssueRef,
    output=WholeIssueReply,
    permission=allow_everyone,
    tool=True,
)
def get_issue(actor: Actor, arguments: Arguments) -> Issue:
    """Read an issue, with its comments and the claim on it."""
    return _shown(find(actor, Issue, arguments["ref"]))


@operation(
    "PATCH /issues/{ref}",
    input=IssueEdit,
    output=IssueReply,
    permission=require_work_scope,
    tool=True,
)
def update_issue(actor: Actor, arguments: Arguments) -> Issue:
    """Change the given fields of an issue.

    Closing or reassigning it ends its lease, so while another agent holds it that needs a manager.
    """
    issue = find(actor, Issue, arguments.pop("ref"))
    blocked_by = _blockers(actor, arguments, Issue.objects.filter(blocking__issue=issue))
    issue = lock_issue(issue, blocked_by)
    columns = to_columns(actor, issue.project, arguments)
    issues.update(actor, issue, columns, timezone.now(), blocked_by)
    return _shown(issue)


@operation("DELETE /issues/{ref}", input=IssueRef, output=Deleted, permission=require_work_scope)
def delete_issue(actor: Actor, arguments: Arguments) -> dict[str, str]:
    """Delete an issue for good. One that others have worked on needs a manager."""
    issue = lock_issue(find(actor, Issue, arguments["ref"]))
    issues.delete(actor, issue, timezone.now())
    return {"deleted": issue.ref}


def _blockers(
    actor: Actor, arguments: Arguments, present: Iterable[Issue] = ()
) -> list[Issue] | None:
    """Those that are `present` may be named again even if they lie outside the key's project."""
    refs = arguments.pop("blocked_by", None)
    if refs is None:
        return None
    known = {issue.ref: issue for issue in present}
    with about("blocked_by"):
        return [known.get(ref) or find(actor, Issue, ref) for ref in refs]


def _shown(issue: Issue) -> Issue:
    IssueReply.preload([issue])
    return issue
