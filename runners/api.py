from datetime import timedelta
from typing import Any

from django.utils import timezone
from rest_framework import serializers

from inbox.api.inbox import TaskFilter, pool_filter
from operations.fields import MAX_INTEGER, Input, Items, MachineText, Name, OrNull, Strings, Time
from operations.operation import Arguments, operation
from operations.paging import Paged, cursor_number, page_of
from operations.refusal import Refusal
from runners.models import Runner, State
from tracker.permissions import may_steer
from workspaces import log
from workspaces.actors import Actor, allow_everyone, require_agent, require_work_scope

MOST_AGENTS = 100
LONGEST_REASON = 1_000
LONGEST_PAUSE_SECONDS = 7 * 24 * 3600


def count_field() -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=MAX_INTEGER, default=0)


class RunnerId(Input):
    runner_id = serializers.RegexField(
        r"\A[A-Za-z0-9][A-Za-z0-9_-]*\Z", max_length=200, help_text="Chosen by the runner."
    )


class RunnerReport(RunnerId, TaskFilter):
    machine = Name()
    client = Name(help_text="What it runs, such as claude.")
    agents = serializers.IntegerField(min_value=1, max_value=MOST_AGENTS, default=1)
    state = serializers.ChoiceField(State.values)
    reason = MachineText(LONGEST_REASON, default="")
    retry_in_seconds = serializers.IntegerField(
        min_value=0, max_value=LONGEST_PAUSE_SECONDS, default=0
    )
    stuck = serializers.BooleanField(default=False, help_text="It keeps failing: tell a person.")
    finished = serializers.BooleanField(
        default=False, help_text="With gone: it has done what it was asked to."
    )
    task_ids = Items(Name(), MOST_AGENTS, default=list, help_text="What it is working on.")
    completed = count_field()
    failed = count_field()
    ttl_seconds = serializers.IntegerField(
        min_value=5, max_value=3600, default=45, help_text="It is gone after this much silence."
    )


class RunnerReply(serializers.Serializer):
    runner_id = serializers.CharField()
    agent = serializers.CharField()
    machine = serializers.CharField()
    client = serializers.CharField()
    agents = serializers.IntegerField()
    state = serializers.ChoiceField(State.values)
    reason = OrNull(help_text="Why it is backing off, waiting or gone.")
    retry_at = Time(allow_null=True)
    stuck = serializers.BooleanField()
    task_ids = Strings()
    completed = serializers.IntegerField()
    failed = serializers.IntegerField()
    project = OrNull(source="project_key")
    source = OrNull()  # type: ignore[assignment]
    label = OrNull()  # type: ignore[assignment]
    assigned = OrNull()
    started_at = Time()
    seen_at = Time()


@operation("GET /runners", input=Paged, output=page_of(RunnerReply), permission=allow_everyone)
def list_runners(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List the `dibs run` processes with their states: the living first, and newest first."""
    now, start = timezone.now(), cursor_number(arguments) or 0
    end = start + arguments["limit"]
    runners = Runner.objects.filter(workspace=actor.workspace).select_related("agent", "project")
    if actor.project_key:
        runners = runners.filter(project__key=actor.project_key)
    found = list(runners.alive_first(now)[start : end + 1])
    return {
        "items": [runner.as_of(now) for runner in found[: end - start]],
        "next_cursor": str(end) if len(found) > end - start else None,
    }


@operation(
    "POST /runners",
    input=RunnerReport,
    output=RunnerReply,
    permission=require_agent,
    idempotent=True,
    had_effect=lambda reply: False,  # A repeat says the same again, so no receipt is kept.
)
def report_runner(actor: Actor, arguments: Arguments) -> Any:
    """Say what a runner is doing, and which tasks it takes. Repeat it within `ttl_seconds`."""
    now, wanted = timezone.now(), pool_filter(actor, arguments)
    has_ended, pause = arguments["state"] == State.GONE, arguments["retry_in_seconds"]
    copied = ("machine", "client", "agents", "reason", "stuck", "task_ids", "completed", "failed")
    said = {name: arguments[name] for name in copied} | {
        "project_id": wanted.project_id,
        "source": wanted.source,
        "label": wanted.label,
        "assigned": arguments.get("assigned", ""),
        "reported_state": arguments["state"],
        "finished": has_ended and arguments["finished"],
        "retry_at": now + timedelta(seconds=pause) if pause else None,
        "seen_at": now,
        "gone_at": now + timedelta(seconds=0 if has_ended else arguments["ttl_seconds"]),
        "missed_since": None,
        "missed_told": False,
    }
    runner, is_new = Runner.objects.select_for_update().get_or_create(
        workspace=actor.workspace,
        runner_id=arguments["runner_id"],
        defaults={"agent": actor.agent, "started_at": now, **said},
    )
    if runner.agent != actor.agent:
        raise Refusal("conflict", f"{runner.runner_id} is another agent's. Choose another id.")
    actor.check_project(runner.project_key)
    # A report that was delayed on its way must not bring back a runner that has said goodbye.
    if is_new or runner.reported_state != State.GONE:
        if said["stuck"] and (is_new or not runner.stuck):
            about = {"machine": said["machine"], "reason": said["reason"]}
            log.record(actor, "runner.stuck", runner.runner_id, now, **about)
        for name, value in said.items():
            setattr(runner, name, value)
        runner.save()
    return runner.as_of(now)


@operation(
    "POST /runners/{runner_id}/dismiss",
    input=RunnerId,
    output=RunnerReply,
    permission=require_work_scope,
    idempotent=True,
)
def dismiss_runner(actor: Actor, arguments: Arguments) -> Any:
    """Say that a runner is gone for good, so that Needs you stops asking for it."""
    runners = Runner.objects.filter(workspace=actor.workspace, runner_id=arguments["runner_id"])
    if (runner := runners.first()) is None:
        raise Refusal("not_found", f"There is no runner {arguments['runner_id']}.")
    actor.check_project(runner.project_key)
    if not may_dismiss(actor, runner):
        raise Refusal("forbidden", "Only those who manage its work can dismiss another's runner.")
    now = timezone.now()
    if not runners.gone(now).update(finished=True):
        raise Refusal("conflict", f"{runner} is alive. Stop it there first.")
    return runner.as_of(now)


def may_dismiss(actor: Actor, runner: Runner) -> bool:
    if runner.project:
        return may_steer(actor, runner.project, runner.agent)
    return actor.is_admin or actor.owns(runner.agent)
