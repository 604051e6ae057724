from typing import Any

from django.utils import timezone
from rest_framework import serializers

from claims.api import ClaimId
from claims.targets import find_claim
from holds.holder import Holder, SessionInput
from holds.models import Hold
from holds.output import storing
from inbox.lookups import TaskId
from leases.api.leases import generation_field
from leases.attempt_lookups import (
    as_first_granted,
    as_last_granted,
    find_attempt,
    own_claim,
    own_lease,
)
from operations.fields import MAX_SERIAL, Input, Text
from operations.operation import Arguments, operation
from operations.text import storable
from workspaces.actors import Actor, allow_everyone, require_agent


class LogText(Text):
    def __init__(self) -> None:
        super().__init__(allow_blank=True, trim_whitespace=False, help_text="Without secrets.")
        self.validators = []  # They look, slowly, for what is replaced below.

    def to_internal_value(self, data: Any) -> str:
        """One character for another, so that offsets stay true."""
        return storable(super().to_internal_value(data).replace("\0", "\ufffd"))


class Addition(SessionInput):
    offset = serializers.IntegerField(
        min_value=0, max_value=MAX_SERIAL // 2, help_text="How many characters came before `text`."
    )
    text = LogText()


class LeaseAddition(TaskId, Addition):
    generation = generation_field()


class ClaimAddition(ClaimId, Addition):
    pass


class FromOffset(Input):
    offset = serializers.IntegerField(
        min_value=0, max_value=MAX_SERIAL, default=0, help_text="A `next_offset`, to read on."
    )


class TaskLogQuery(TaskId, FromOffset):
    generation = generation_field(required=False, help_text="The latest attempt unless given.")


class ClaimLogQuery(ClaimId, FromOffset):
    pass


class LogEndReply(serializers.Serializer):
    next_offset = serializers.IntegerField()


class AttemptLogReply(LogEndReply):
    text = serializers.CharField()
    left_out = serializers.IntegerField(help_text="Characters not kept. `text` says where.")
    live = serializers.BooleanField(help_text="The attempt is still going on.")


class TaskLogReply(AttemptLogReply):
    task_id = serializers.CharField()
    generation = serializers.IntegerField(allow_null=True, help_text="Null before any attempt.")


@operation(
    "POST /leases/{task_id}/log",
    input=LeaseAddition,
    output=LogEndReply,
    permission=require_agent,
    idempotent=True,
)
def append_log(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Add to your attempt's log, also after its lease has ended. A repeat adds nothing."""
    holder = Holder.of(actor, arguments)
    lease = own_lease(actor, holder, arguments["task_id"], arguments["generation"])
    return {"next_offset": storing.append(lease, arguments["offset"], arguments["text"])}


@operation(
    "POST /claims/{claim_id}/log",
    input=ClaimAddition,
    output=LogEndReply,
    permission=require_agent,
    idempotent=True,
)
def append_claim_log(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """As append_log, for a claim. It does not count as activity."""
    claim = own_claim(actor, Holder.of(actor, arguments), arguments["claim_id"])
    return {"next_offset": storing.append(claim, arguments["offset"], arguments["text"])}


@operation(
    "GET /tasks/{task_id}/log", input=TaskLogQuery, output=TaskLogReply, permission=allow_everyone
)
def get_task_log(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Read what an attempt printed. Of a long log, the head and the tail are kept."""
    task_id = arguments["task_id"]
    lease = find_attempt(actor, task_id, arguments.get("generation"))
    if lease is None:
        return {"task_id": task_id, "generation": None, "live": False, **_joined([], 0)}
    log = _read(as_first_granted(lease), as_last_granted(lease), arguments["offset"])
    return {"task_id": task_id, "generation": lease.generation, **log}


@operation(
    "GET /claims/{claim_id}/log",
    input=ClaimLogQuery,
    output=AttemptLogReply,
    permission=allow_everyone,
)
def get_claim_log(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """As get_task_log, for a claim."""
    claim = find_claim(actor, arguments["claim_id"])
    return _read(claim, claim, arguments["offset"])


def _read(first: Hold, last: Hold, offset: int) -> dict[str, Any]:
    stretches = list(storing.stretches(first, offset))
    return {"live": last.is_in_force(timezone.now()), **_joined(stretches, offset)}


def _joined(stretches: list[storing.Stretch], offset: int) -> dict[str, Any]:
    return {
        "text": "".join(stretch.gap + stretch.text for stretch in stretches),
        "next_offset": stretches[-1].stop if stretches else offset,
        "left_out": sum(stretch.left_out for stretch in stretches),
    }
