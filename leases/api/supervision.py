"""The calls with which `dibs run` sees an attempt through. Neither is for models."""

from typing import Any

from django.utils import timezone
from rest_framework import serializers

from holds.holder import Holder, SessionInput
from holds.models import Asked
from inbox.lookups import TaskId
from inbox.models import Source
from leases import late_calls, supervision
from leases.api.leases import OneLeaseReply, generation_field
from leases.completing_issues import follow_record
from leases.lookups import lock_lease
from operations.fields import MachineText, Name, OrNull
from operations.operation import Arguments, operation, typed
from tracker.api.common import branch_field, commit_field
from tracker.locks import lock_issue_by_ref
from workspaces.actors import Actor, require_agent


class Supervised(TaskId):
    generation = generation_field()
    token = Name(
        min_length=16, max_length=64, help_text="Made up by the runner, and kept from the agent."
    )


class SupervisionInput(Supervised, SessionInput):
    check_command = MachineText(help_text="The check that an issue must pass to be completed.")
    branch = branch_field()


class RecordInput(Supervised):
    branch = branch_field()
    commit = commit_field(required=False, allow_blank=True)
    diffstat = MachineText(help_text="Against the default branch, as `git diff --stat` has it.")
    check_passed = serializers.BooleanField(required=False)
    check_output = MachineText(help_text="The end of it.")
    finished = serializers.BooleanField(
        default=False, help_text="The record is final, and the lease can be ended again."
    )


class RecordReply(OneLeaseReply):
    asked = OrNull(help_text=f"The ending that the agent asked for: {', '.join(Asked.values)}.")
    has_successor = serializers.BooleanField(help_text="Whether the task has been leased since.")


@operation(
    "POST /leases/{task_id}/supervise",
    input=SupervisionInput,
    output=OneLeaseReply,
    permission=require_agent,
    idempotent=True,
)
def supervise_lease(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """For a runner, before its agent starts: put off the lease's end until record_attempt.

    Until then a complete or a release is only noted, and the lease stays held.
    """
    task, lease = lock_lease(actor, arguments["task_id"], arguments["generation"])
    holder = Holder.of(actor, arguments)
    late_calls.is_already_done(task, lease, holder, late_calls.Action.HEARTBEAT, timezone.now())
    check_command, branch = arguments.get("check_command", ""), arguments.get("branch", "")
    supervision.begin(actor, lease, arguments["token"], check_command, branch)
    return {"lease": lease}


@operation(
    "POST /leases/{task_id}/record",
    input=RecordInput,
    output=RecordReply,
    permission=require_agent,
    idempotent=True,
)
def record_attempt(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """For a runner: record where an attempt's work is, and how its check went.

    It is accepted after the lease has ended, so that no work is lost with a lease.
    """
    source, _, ref = arguments["task_id"].partition(":")
    issue = lock_issue_by_ref(actor.workspace.pk, ref) if source == Source.BUG else None
    task, lease = lock_lease(actor, arguments["task_id"], arguments["generation"])
    earlier_commit = lease.commit
    supervision.require_runner(actor, lease, arguments["token"])
    supervision.record(lease, typed(supervision.Record, arguments), finished=arguments["finished"])
    if issue and task and lease.commit != earlier_commit:
        follow_record(actor, issue, task, lease, timezone.now())
    has_successor = task is not None and task.generation > lease.generation
    return {"lease": lease, "asked": lease.asked, "has_successor": has_successor}
