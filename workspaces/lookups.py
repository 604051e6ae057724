"""Members and agents by name, within the caller's workspace."""

from operations.refusal import Refusal
from workspaces.actors import Actor
from workspaces.models import CURRENT_MEMBER, Agent, Member


def find_member(actor: Actor, username: str) -> Member:
    members = Member.objects.filter(CURRENT_MEMBER, workspace=actor.workspace)
    member = members.select_related("user").filter(user__username=username).first()
    if member is None:
        raise Refusal("not_found", f"This workspace has no member named {username!r}.")
    return member


def find_agent(actor: Actor, name: str) -> Agent:
    agents = Agent.objects.filter(workspace=actor.workspace).select_related("member__user")
    agent = agents.filter(folded_name=name.casefold()).first()
    if agent is None:
        raise Refusal("not_found", f"This workspace has no agent named {name!r}.")
    return agent
