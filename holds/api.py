from typing import Any

from django.utils import timezone
from rest_framework import serializers

from holds import messages
from holds.holder import SessionInput
from holds.models import IS_CLAIM, IS_LEASE, WITH_HOLDER, Hold
from holds.replies import ClaimReply, LeaseReply
from operations.fields import Input, Name, Ref
from operations.operation import Arguments, operation
from tracker.lookups import find_project
from workspaces.actors import Actor, allow_everyone, require_agent
from workspaces.lookups import find_agent


class HoldsQuery(Input):
    project = Ref(required=False)
    agent = Name(required=False, help_text="An agent's name.")
    session_id = Name(required=False)


class MessagesQuery(SessionInput):
    heard = messages.heard_field()


class HoldsReply(serializers.Serializer):
    leases = LeaseReply(many=True)
    claims = ClaimReply(many=True)


@operation("GET /holds", input=HoldsQuery, output=HoldsReply, permission=allow_everyone, tool=True)
def list_holds(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """List the leases and claims in force: who holds what. Filter by your session to see yours."""
    filters: dict[str, Any] = {"workspace": actor.workspace}
    if key := arguments.get("project") or actor.project_key:
        filters["project_key"] = find_project(actor, key).key
    if "agent" in arguments:
        filters["agent"] = find_agent(actor, arguments["agent"])
    if "session_id" in arguments:
        filters["session_id"] = arguments["session_id"]
    holds = Hold.objects.in_force(timezone.now()).filter(**filters).select_related(WITH_HOLDER)
    holds = holds.order_by("started_at", "pk")
    return {"leases": holds.filter(IS_LEASE), "claims": holds.filter(IS_CLAIM)}


@operation(
    "POST /messages", input=MessagesQuery, output=messages.MessagesReply, permission=require_agent
)
def read_messages(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """The messages for all that your session holds. This renews nothing, and is not activity."""
    mine = {"agent": actor.agent, "session_id": arguments["session_id"], "unheard__gt": 0}
    holds = Hold.objects.in_force(timezone.now()).filter(**mine)
    holds = holds.filter(project_key=actor.project_key) if actor.project_key else holds
    locked = holds.select_for_update(no_key=True).order_by("pk")
    return messages.exchange(list(locked), arguments.get("heard"))
