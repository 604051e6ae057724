from typing import Any

from django.utils import timezone
from rest_framework import serializers

from holds.holder import Holder, SessionInput
from holds.replies import LeaseReply
from inbox.lookups import TaskId, no_such_task
from inbox.models import Source, Task
from leases import refusals
from leases.api.leases import generation_field
from leases.lookups import lock_lease
from leases.models import Lease
from leases.review import landings, verdicts
from leases.review.steps import CHANGES, Held
from operations.fields import MAX_SERIAL, Input, MachineText, Name, OrNull, Ref, Time, WithExtras
from operations.operation import Arguments, operation
from operations.paging import Paged, page, page_of
from operations.refusal import Refusal, invalid
from tracker.api.common import InProject, commit_field
from tracker.api.issues import IssueRef, IssueReply
from tracker.locks import lock_issue
from tracker.lookups import find, find_project
from tracker.models import Issue, LandingAlert
from tracker.permissions import speaks_for_a_person
from workspaces import log
from workspaces.actors import Actor, allow_everyone, require_agent, require_work_scope

NOT_FINISHED = "It is noted, but the issue is not done: that is left to a review or to a person."


class UnderLease(IssueRef):
    session_id = Name(required=False, help_text="With generation: your lease on its task.")
    generation = generation_field(required=False)


def seen_commit_field() -> Name:
    help_text = "The commit you looked at. Refused if it is no longer the issue's."
    return Name(max_length=64, required=False, allow_blank=True, help_text=help_text)


class Verdict(UnderLease):
    verdict = serializers.ChoiceField([verdicts.APPROVE, CHANGES])
    note = MachineText(help_text="Needed for changes: what the next holder must do.")
    commit = seen_commit_field()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        attrs["note"] = attrs.get("note", "").strip()
        if attrs["verdict"] == CHANGES and not attrs["note"]:
            raise serializers.ValidationError({"note": "Say what must change."})
        return attrs


class Acceptance(IssueRef):
    commit = seen_commit_field()


class Merge(UnderLease):
    commit = commit_field()
    note = MachineText()


class LandingReport(TaskId, SessionInput):
    generation = generation_field()
    problem = serializers.ChoiceField([str(problem) for problem in landings.IN_WORDS])
    note = MachineText(help_text="The conflicting files, or the end of the output.")


class ReviewedIssueReply(IssueReply):
    lease = LeaseReply(allow_null=True, help_text="The one that the call was made under.")
    already_done = serializers.BooleanField()
    next = serializers.CharField(required=False)


class AlertQuery(InProject, Paged):
    pass


class AlertId(Input):
    alert_id = serializers.IntegerField(min_value=1, max_value=MAX_SERIAL)


class AlertReply(serializers.Serializer):
    alert_id = serializers.IntegerField(source="pk")
    project = Ref(source="project.key")
    issue = OrNull()
    problem = serializers.ChoiceField(LandingAlert.Problem.values)
    note = OrNull()
    raised_by = serializers.CharField()
    raised_at = Time()


@operation(
    "POST /issues/{ref}/review",
    input=Verdict,
    output=ReviewedIssueReply,
    permission=require_work_scope,
    tool=True,
)
def review_issue(actor: Actor, arguments: Arguments) -> Any:
    """Give your verdict on a `review:` task, which completes its lease.

    Approving queues that commit for merging. Changes send the issue back to the pool.
    """
    issue = _lock(actor, arguments["ref"])
    held = _held(actor, Source.REVIEW, issue, arguments)
    verdict, note, seen = arguments["verdict"], arguments["note"], arguments.get("commit")
    now = timezone.now()
    if held:
        is_repeat = verdicts.by_reviewer(actor, issue, held, verdict, note, seen or "", now)
    else:
        _require_standing(actor, issue)
        is_repeat = verdicts.by_person(actor, issue, verdict, note, seen, now)
    return _shown(issue, held, is_repeat)


@operation(
    "POST /issues/{ref}/accept",
    input=Acceptance,
    output=ReviewedIssueReply,
    permission=require_work_scope,
)
def accept_issue(actor: Actor, arguments: Arguments) -> Any:
    """Mark an issue in review as done, and merge nothing. For people and managers."""
    issue = _lock(actor, arguments["ref"])
    _require_standing(actor, issue)
    is_repeat = verdicts.accept(actor, issue, arguments.get("commit"), timezone.now())
    return _shown(issue, None, is_repeat)


@operation(
    "POST /issues/{ref}/merged",
    input=Merge,
    output=ReviewedIssueReply,
    permission=require_work_scope,
    tool=True,
    idempotent=True,
)
def confirm_merge(actor: Actor, arguments: Arguments) -> Any:
    """Say that an issue's code is on the default branch, as this commit. The issue is done.

    It completes your `merge:` lease. Without one, a project with agent_review leaves it in review.
    """
    issue = _lock(actor, arguments["ref"])
    held = _held(actor, Source.MERGE, issue, arguments)
    commit, note, now = arguments["commit"], arguments.get("note", ""), timezone.now()
    if held:
        is_repeat = landings.confirm(actor, issue, held, commit, note, now)
    else:
        holder = Holder.of(actor, arguments) if actor.agent and "session_id" in arguments else None
        is_repeat = landings.confirm_by_hand(actor, issue, holder, commit, note, now)
    advice = {} if issue.status == Issue.Status.DONE else {"next": NOT_FINISHED}
    return _shown(issue, held, is_repeat, **advice)


@operation(
    "POST /leases/{task_id}/landing",
    input=LandingReport,
    output=ReviewedIssueReply,
    permission=require_agent,
    idempotent=True,
)
def report_landing(actor: Actor, arguments: Arguments) -> Any:
    """End a `merge:` lease whose commit did not land.

    A conflict or a failed check reopens the issue. Any other problem is put to a person.
    """
    source, _, ref = arguments["task_id"].partition(":")
    if source != Source.MERGE:
        raise invalid("task_id", "Give a merge task, such as merge:WEB-12.")
    issue = _lock(actor, ref)
    held = _quoted(actor, arguments["task_id"], arguments)
    problem, note = arguments["problem"], arguments.get("note", "")
    return _shown(issue, held, landings.report(actor, issue, held, problem, note, timezone.now()))


@operation(
    "GET /projects/{project}/landing-alerts",
    input=AlertQuery,
    output=page_of(AlertReply),
    permission=allow_everyone,
)
def list_landing_alerts(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List what the project's merge queue has put to a person."""
    alerts = find_project(actor, arguments["project"]).landing_alerts
    return page(alerts.select_related("issue"), arguments)


@operation(
    "POST /landing-alerts/{alert_id}/dismiss",
    input=AlertId,
    output=AlertReply,
    permission=require_work_scope,
)
def dismiss_landing_alert(actor: Actor, arguments: Arguments) -> Any:
    """Stop showing an alert. If its problem is met again, it is raised again."""
    alerts = LandingAlert.objects.filter(project__workspace=actor.workspace)
    alerts = alerts.filter(pk=arguments["alert_id"])
    alert = alerts.select_related("project", "issue").first()
    if alert is None:
        raise Refusal("not_found", f"There is no alert {arguments['alert_id']}.")
    actor.check_project(alert.project.key)
    if not speaks_for_a_person(actor, alert.project):
        raise Refusal("forbidden", "An alert is for a person, or a key that manages its project.")
    alerts.delete()
    target = str(alert.issue or alert.project)
    log.record(actor, "landing.alert_dismissed", target, timezone.now(), problem=alert.problem)
    return alert


def _lock(actor: Actor, ref: str) -> Issue:
    """A task's id serves as its issue's ref."""
    return lock_issue(find(actor, Issue, ref.rpartition(":")[2]))


def _held(actor: Actor, source: str, issue: Issue, arguments: Arguments) -> Held | None:
    """The lease that the call quotes, or else the one that its session holds."""
    if actor.agent is None:
        return None
    task_id = f"{source}:{issue.ref}"
    named = {name: arguments[name] for name in ("session_id", "generation") if name in arguments}
    own = Lease.objects.filter(issue=issue, agent=actor.agent, **named)
    if "generation" not in named:
        own = own.filter(ended_at=None) if named else own.none()
    if lease := own.filter(target=task_id).last():
        return _quoted(actor, task_id, vars(lease))
    # An author who quotes the lease that it built under is making a plain call.
    if "generation" not in named or own.filter(target=f"{Source.BUG}:{issue.ref}").exists():
        return None
    if not Task.objects.filter(issue=issue, source=source).exists():
        raise no_such_task(task_id)
    raise refusals.lost(task_id)


def _quoted(actor: Actor, task_id: str, quote: Arguments) -> Held:
    task, lease = lock_lease(actor, task_id, quote["generation"])
    assert task is not None  # Its issue is locked.
    return Held(task, lease, Holder.of(actor, quote))


def _require_standing(actor: Actor, issue: Issue) -> None:
    if not speaks_for_a_person(actor, issue.project):
        raise Refusal(
            "forbidden",
            f"Judging {issue.ref} needs a lease on review:{issue.ref}, a person, or a key that "
            f"manages {issue.project.key}.",
            next="Claim a task with source=review, and pass its session_id and generation.",
        )


def _shown(issue: Issue, held: Held | None, is_repeat: bool, **more: str) -> Any:
    IssueReply.preload([issue])
    return WithExtras(issue, lease=held and held.lease, already_done=is_repeat, **more)
