"""A holder is one agent in one session. Leases and claims both name theirs in this way."""

from dataclasses import dataclass

from django.db import models
from rest_framework import serializers

from operations.fields import Input, Name, OrNull
from operations.operation import Arguments
from operations.prepared import prepared
from operations.refusal import Refusal
from workspaces.actors import Actor
from workspaces.models import Agent

WITH_HOLDER = "agent__member__user"


@dataclass(frozen=True)
class Holder:
    agent: Agent
    session_id: str
    client: str = ""

    @classmethod
    def of(cls, actor: Actor, arguments: Arguments) -> "Holder":
        assert actor.agent is not None
        return cls(actor.agent, arguments["session_id"], arguments.get("client", ""))

    def lock_agent(self) -> Agent:
        """Called before a new hold, so that none slips past the agent's cap or its disabling."""
        (agent,) = _locked_agent(self.agent.pk)
        if agent.disabled_at:
            raise Refusal("unauthenticated", "This key's agent is disabled.")
        return agent


@prepared
def _locked_agent(agent_id: int) -> models.QuerySet[Agent]:
    return Agent.objects.select_for_update(no_key=True).filter(pk=agent_id)


class Hold(models.Model):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    session_id = models.CharField(max_length=200)
    client = models.CharField(max_length=200, blank=True)
    project_key = models.CharField(max_length=10)
    branch = models.CharField(max_length=255, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True

    def is_held_by(self, holder: Holder) -> bool:
        return (self.agent_id, self.session_id) == (holder.agent.pk, holder.session_id)


class SessionInput(Input):
    session_id = Name(
        help_text="Your session. The same agent in another session is another holder."
    )


class NewHoldInput(SessionInput):
    client = Name(required=False, allow_blank=True, help_text="Your program, such as claude-code.")


class HoldReply(serializers.Serializer):
    project = serializers.CharField(source="project_key")
    agent = serializers.CharField(source="agent.name")
    person = serializers.CharField(source="agent.member.user.username")
    client = OrNull()
    session_id = serializers.CharField()
    branch = OrNull()
