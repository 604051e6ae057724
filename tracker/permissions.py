"""What an actor may do to one project."""

from operations.refusal import Refusal
from tracker.models import Project
from workspaces.actors import Actor, require_work_scope
from workspaces.models import Agent, Role, Scope


def leads(actor: Actor, project: Project) -> bool:
    return actor.member is not None and project.lead_id == actor.member.pk


def manages(actor: Actor, project: Project) -> bool:
    return actor.is_admin or (actor.scope == Scope.MANAGE and leads(actor, project))


def speaks_for_a_person(actor: Actor, project: Project) -> bool:
    """A person, an operator, or a key that was trusted to manage the project."""
    return actor.agent is None or manages(actor, project)


def check_manages(actor: Actor, project: Project, what: str) -> None:
    if not manages(actor, project):
        raise Refusal(
            "forbidden",
            f"To {what} you must manage {project.key}: be an Owner, an Admin or its lead, "
            "and use a key of scope `manage`.",
        )


def may_steer(actor: Actor, project: Project, agent: Agent) -> bool:
    """Take over, ask for the release of, or revoke this agent's hold."""
    return actor.scope != Scope.READ and (actor.owns(agent) or manages(actor, project))


def may_build(actor: Actor, project: Project) -> bool:
    """Claim the project, and close it as its holder."""
    return actor.role != Role.QA or leads(actor, project)


def require_builder(actor: Actor) -> None:
    require_work_scope(actor)
    if actor.role == Role.QA or actor.project_key:
        raise Refusal(
            "forbidden",
            "This is for Owners, Admins and Developers, with a key not limited to one project.",
        )
