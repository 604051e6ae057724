from collections.abc import Iterable
from typing import Any

from django.db.models import Prefetch, prefetch_related_objects
from django.utils import timezone
from rest_framework import serializers

from holds.replies import with_visible_claim
from operations.fields import (
    MAX_DESCRIPTION,
    MAX_NOTE,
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
    WithExtras,
)
from operations.operation import Arguments, operation
from operations.paging import Paged, page, page_of
from operations.refusal import Refusal, about, invalid
from tracker import comments, family, issues
from tracker.api.comments import AnyonesCommentReply
from tracker.api.common import (
    ClaimableReply,
    InProject,
    assignee_field,
    feature_field,
    priority_field,
)
from tracker.api.family import ChildrenProgressReply, RelativeReply
from tracker.api.pulls import PullRequestReply
from tracker.locks import enter_project, lock_issue, lock_issues
from tracker.lookups import (
    assignee_fields,
    each_to_columns,
    find,
    find_project,
    search_scope,
    to_columns,
)
from tracker.models import Assignment, Block, Case, Issue, Priority
from tracker.models.common import WITH_ASSIGNEE
from tracker.search.similar import similar_to
from workspaces.actors import Actor, allow_everyone, require_work_scope

MOST_PARTS = 50
LINKS = ("parent", "duplicate_of")


class IssueReply(ClaimableReply):
    related = (
        "project",
        "feature",
        *WITH_ASSIGNEE,
        with_visible_claim(),
        Prefetch("blocks", Block.objects.select_related("blocker")),
        *(Prefetch(name, Issue.objects.only("ref")) for name in LINKS),
        family.with_children(),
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
    parent = OrNull()  # type: ignore[assignment]
    children = RelativeReply(
        many=True, source="shown_children", help_text=f"The first {family.CHILDREN_SHOWN}."
    )
    progress = ChildrenProgressReply(allow_null=True, help_text="Null without children.")
    on_hold = OrNull()
    on_hold_until = Time(allow_null=True, help_text="When an imported hold ends by itself.")
    holds_children = serializers.BooleanField(help_text="False for a hold that spares them.")
    discovered_from = OrNull()
    duplicate_of = OrNull()
    branch = OrNull(help_text="With commit: the work that was handed in.")
    commit = OrNull()
    approved = serializers.BooleanField()
    approved_commit = OrNull()
    approved_by = OrNull()
    merged_commit = OrNull(help_text="As it landed on the default branch.")
    source_url = OrNull()
    source_id = OrNull()
    created_at = Time()
    updated_at = Time()

    def to_representation(self, issue: Issue) -> dict[str, Any]:
        of_family = {"shown_children": family.children(issue), "progress": family.progress(issue)}
        return super().to_representation(WithExtras(issue, **of_family))


class WholeIssueReply(IssueReply):
    comments = AnyonesCommentReply(many=True, help_text="Oldest first.")
    pull_requests = PullRequestReply(many=True)


class SimilarIssue(serializers.Serializer):
    ref = serializers.CharField()
    title = serializers.CharField()
    status = serializers.ChoiceField(Issue.Status.values)


class NewIssueReply(IssueReply):
    similar = SimilarIssue(many=True, help_text="Unfinished issues that this one may repeat.")


class IssueRef(Input):
    ref = Ref(help_text="The issue's ref, such as WEB-12.")


def other_work(help_text: str) -> Ref:
    return Ref(required=False, allow_null=True, help_text=help_text)


class Filing(Input):
    session_id = Name(required=False, help_text="Your session, if you hold a task.")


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
    parent = other_work("The issue that this is a part of.")  # type: ignore[assignment]
    on_hold = Text(
        max_length=MAX_NOTE,
        required=False,
        allow_null=True,
        allow_blank=True,
        help_text="A reason to keep it out of the inbox; null lifts the hold.",
    )
    duplicate_of = other_work("Cancels it. What it blocked waits for this issue instead.")
    discovered_from = other_work("The work during which it was found: yours, unless given.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        texts = attrs.keys() & {"description", "repro_command", "repro_steps", "on_hold"}
        if attrs.get("duplicate_of") and attrs.get("status", "cancelled") != "cancelled":
            raise serializers.ValidationError({"status": "A duplicate is cancelled."})
        return attrs | {name: attrs[name] or "" for name in texts}


class NewIssue(InProject, IssueFields, Filing):
    title = Text(max_length=MAX_TITLE)


class IssueEdit(IssueRef, IssueFields):
    pass


class Part(Input):
    title = Text(max_length=MAX_TITLE)
    description = Prose(MAX_DESCRIPTION)
    priority = serializers.ChoiceField(Priority.values, required=False)
    assignee = Name(required=False, help_text="The parent's, if that is for agents.")
    after = Items(
        serializers.IntegerField(min_value=1),
        help_text="Earlier parts that it waits for, by position from 1.",
    )


class Split(IssueRef, Filing):
    children = serializers.ListField(child=Part(), min_length=1, max_length=MOST_PARTS)

    def validate_children(self, parts: list[Arguments]) -> list[Arguments]:
        for position, part in enumerate(parts, 1):
            if any(other >= position for other in part.get("after", ())):
                raise serializers.ValidationError(f"Part {position} can only follow earlier parts.")
        return parts


class IssueQuery(InProject, Paged):
    status = serializers.ChoiceField(Issue.Status.values, required=False)
    kind = serializers.ChoiceField(Issue.Kind.values, required=False)
    priority = priority_field()
    assignee = assignee_field(required=False)
    label = Name(required=False)  # type: ignore[assignment]
    parent = Ref(required=False, help_text="Only its children.")  # type: ignore[assignment]


@operation(
    "POST /projects/{project}/issues",
    input=NewIssue,
    output=NewIssueReply,
    permission=require_work_scope,
    tool=True,
    ids_by_session=False,  # A script that is run again has a new session.
    status=201,
)
def create_issue(actor: Actor, arguments: Arguments) -> Issue:
    """File a bug, story or chore. With assignee `any_agent` it enters the inbox."""
    project = find_project(actor, arguments.pop("project"))
    session_id = arguments.pop("session_id", "")
    blocked_by = _blockers(actor, arguments) or []
    linked = {issue.pk for issue in (*blocked_by, *_resolve_refs(actor, arguments))}
    enter_project(project)
    if len(lock_issues(linked, linking=True)) < len(linked):
        raise Refusal("not_found", "An issue that it would be linked to was deleted.")
    columns = to_columns(actor, project, arguments)
    issue = issues.create(actor, project, columns, blocked_by, timezone.now(), session_id)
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
    if "parent" in arguments:
        filters["parent"] = find(actor, Issue, arguments["parent"])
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
    issue = _shown(find(actor, Issue, arguments["ref"]))
    thread = Prefetch("comments", comments.shown_to(actor, issue.project))
    prefetch_related_objects([issue], thread)
    # Whoever opens a pull request from a fork chooses the names of its checks.
    trusted = {} if comments.may_read_outsiders(actor, issue.project) else {"from_fork": False}
    pulls = Prefetch("pull_requests", issue.pull_requests.model.objects.filter(**trusted))
    prefetch_related_objects([issue], pulls)
    return issue


@operation(
    "PATCH /issues/{ref}",
    input=IssueEdit,
    output=IssueReply,
    permission=require_work_scope,
    tool=True,
)
def update_issue(actor: Actor, arguments: Arguments) -> Issue:
    """Change the given fields of an issue. Closing or reassigning it ends its lease."""
    issue = find(actor, Issue, arguments.pop("ref"))
    blocked_by = _blockers(actor, arguments, Issue.objects.filter(blocking__issue=issue))
    relinks = blocked_by is not None or arguments.keys() & LINKS
    others = [*(blocked_by or ()), *_resolve_refs(actor, arguments, issue)]
    issue = lock_issue(issue, others if relinks else None)
    columns = to_columns(actor, issue.project, arguments)
    issues.update(actor, issue, columns, timezone.now(), blocked_by)
    return _shown(issue)


@operation(
    "POST /issues/{ref}/split",
    input=Split,
    output=IssueReply,
    permission=require_work_scope,
    tool=True,
    status=201,
)
def split_issue(actor: Actor, arguments: Arguments) -> Issue:
    """Give an issue that is too big some children, which others can take. Then release it."""
    issue = lock_issue(find(actor, Issue, arguments["ref"]), [])
    after = [[at - 1 for at in part.pop("after", ())] for part in arguments["children"]]
    parts = each_to_columns(actor, issue.project, arguments["children"])
    issues.split(actor, issue, parts, after, timezone.now(), arguments.get("session_id", ""))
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


def _resolve_refs(actor: Actor, arguments: Arguments, issue: Issue | None = None) -> list[Issue]:
    """Turns the arguments that name other work into columns. Returns the issues to link to."""
    if "discovered_from" in arguments:
        arguments["discovered_from"] = _origin(actor, arguments["discovered_from"], issue)
    others = []
    for name in arguments.keys() & LINKS:
        ref, other = arguments.pop(name), getattr(issue, name, None)
        if ref and not (other and other.ref == ref):
            with about(name):
                other = find(actor, Issue, ref)
        arguments[f"{name}_id"] = other.pk if ref and other else None
        others += [other] if ref and other else []
    return others


def _origin(actor: Actor, given: str | None, issue: Issue | None) -> str:
    """The ref of an issue, a case or an assignment, which may be given as its task's id."""
    ref = (given or "").rpartition(":")[2]
    if issue and ref == issue.ref:
        raise invalid("discovered_from", "An issue is not discovered from itself.")
    if given and not (issue and ref == issue.discovered_from):
        model: Any = Case if "-T" in ref else Assignment if "-A" in ref else Issue
        with about("discovered_from"):
            find(actor, model, ref)
    return ref


def _shown(issue: Issue) -> Issue:
    IssueReply.preload([issue])
    return issue
