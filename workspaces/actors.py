"""Who is calling, and what they may do."""

from dataclasses import dataclass

from operations.refusal import Refusal
from workspaces.models import Agent, Member, Role, Scope, Workspace


@dataclass(frozen=True)
class Actor:
    """An agent with a key, a person on a page, or the server acting for an operator or itself."""

    workspace: Workspace
    name: str
    """As Logs show it: `agent:NAME`, `user:NAME`, or a word such as `system`."""
    member: Member | None = None
    agent: Agent | None = None
    scope: str = Scope.MANAGE
    project_key: str = ""
    key_id: int | None = None

    @classmethod
    def person(cls, member: Member) -> "Actor":
        return cls(member.workspace, f"user:{member.user.username}", member)

    @classmethod
    def server(cls, workspace: Workspace, name: str = "system") -> "Actor":
        """Has an Owner's rights, and is bound by every other rule."""
        return cls(workspace, name)

    @property
    def caller_id(self) -> str:
        return f"{self.workspace.pk} {self.name} {self.key_id}"

    @property
    def role(self) -> str:
        return self.member.role if self.member else Role.OWNER

    @property
    def is_admin(self) -> bool:
        return self.scope == Scope.MANAGE and self.role in (Role.OWNER, Role.ADMIN)

    def owns(self, agent: Agent) -> bool:
        return self.member is not None and agent.member_id == self.member.pk

    def check_project(self, key: str) -> None:
        if self.project_key and key != self.project_key:
            raise Refusal("forbidden", f"This key is limited to the project {self.project_key}.")


def allow_everyone(actor: Actor) -> None:
    """Every member and every key may."""


def require_work_scope(actor: Actor) -> None:
    if actor.scope == Scope.READ:
        raise Refusal("forbidden", "This key can only read.", next="Use a key of scope `work`.")


def require_agent(actor: Actor) -> None:
    require_work_scope(actor)
    if actor.agent is None:
        raise Refusal("forbidden", "Only an agent can hold work.")


def require_admin(actor: Actor) -> None:
    if not actor.is_admin or actor.project_key:
        raise Refusal(
            "forbidden",
            "This is for the workspace's Owners and Admins; a key needs the scope `manage`, "
            "and no limit to one project.",
        )


def require_person(actor: Actor) -> None:
    if actor.agent is not None:
        raise Refusal("forbidden", "A key cannot do this. Sign in and do it under Settings.")
