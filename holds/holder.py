"""A holder is one agent in one session."""

from dataclasses import dataclass

from operations import sql
from operations.fields import Input, Name
from operations.operation import Arguments
from operations.refusal import Refusal
from workspaces.actors import Actor
from workspaces.models import Agent

LOCK_AGENT = f"""
    SELECT disabled_at IS NOT NULL, max_leases FROM workspaces_agent WHERE id = %(agent)s
    {sql.row_lock()}
"""


@dataclass(frozen=True)
class Holder:
    agent: Agent
    session_id: str
    client: str = ""

    @classmethod
    def of(cls, actor: Actor, arguments: Arguments) -> "Holder":
        assert actor.agent is not None
        return cls(actor.agent, arguments["session_id"], arguments.get("client", ""))

    def lock_agent(self) -> None:
        """Called before a new hold, so that none slips past the agent's cap or its disabling."""
        ((is_disabled, self.agent.max_leases),) = sql.fetch(LOCK_AGENT, agent=self.agent.pk)
        if is_disabled:
            raise Refusal("unauthenticated", "This key's agent is disabled.")


class SessionInput(Input):
    session_id = Name(
        help_text="Your session. The same agent in another session is another holder."
    )


class NewHoldInput(SessionInput):
    client = Name(required=False, allow_blank=True, help_text="Your program, such as claude-code.")
