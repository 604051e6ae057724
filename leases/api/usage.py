from typing import Any

from rest_framework import serializers

from claims.api import ClaimId
from dibs.usage_limits import LONGEST_MODEL_NAME, MAX_COST_USD, MAX_TOKENS
from holds.costs import recording
from holds.costs.replies import UsageReply
from holds.holder import Holder, SessionInput
from inbox.lookups import TaskId
from leases.api.leases import generation_field
from leases.attempt_lookups import own_claim, own_lease
from operations.fields import Name
from operations.money import Dollars
from operations.operation import Arguments, operation, typed
from workspaces.actors import Actor, require_agent


def tokens_field(help_text: str) -> serializers.IntegerField:
    return serializers.IntegerField(
        required=False, min_value=0, max_value=MAX_TOKENS, help_text=help_text
    )


class UsageInput(SessionInput):
    cost_usd = Dollars(
        required=False, min_value=0, max_value=MAX_COST_USD, help_text="Leave it out if unknown."
    )
    input_tokens = tokens_field("Without those read from the cache.")
    cached_tokens = tokens_field("Read from the cache.")
    output_tokens = tokens_field("Reasoning included.")
    model = Name(LONGEST_MODEL_NAME, required=False, allow_blank=True)


class LeaseUsageInput(TaskId, UsageInput):
    generation = generation_field()


class ClaimUsageInput(ClaimId, UsageInput):
    pass


class OneUsageReply(serializers.Serializer):
    usage = UsageReply(help_text="The attempt's totals so far.")


@operation(
    "POST /leases/{task_id}/usage",
    input=LeaseUsageInput,
    output=OneUsageReply,
    permission=require_agent,
    idempotent=True,
)
def report_usage(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Report what your attempt has used so far, also after its lease has ended.

    These are running totals: the highest of each is kept, so repeats do not add up.
    """
    holder = Holder.of(actor, arguments)
    lease = own_lease(actor, holder, arguments["task_id"], arguments["generation"])
    return {"usage": recording.record(actor, lease, typed(recording.Report, arguments))}


@operation(
    "POST /claims/{claim_id}/usage",
    input=ClaimUsageInput,
    output=OneUsageReply,
    permission=require_agent,
    idempotent=True,
)
def report_claim_usage(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """As report_usage, for a claim. It does not count as activity."""
    claim = own_claim(actor, Holder.of(actor, arguments), arguments["claim_id"])
    return {"usage": recording.record(actor, claim, typed(recording.Report, arguments))}
