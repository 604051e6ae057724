"""An import leaves alone what another's agent holds, if the change could end the hold.

Through the API that change is refused. Here one record must not cost the rest of its batch.
"""

from django.utils import timezone

from holds.permissions import held_by_others
from intake.imports.plans import Plan
from tracker.models import Case, Issue, Project
from tracker.models.common import ANY_AGENT
from workspaces.actors import Actor


def could_end_a_hold(plan: Plan) -> bool:
    assignee = plan.changes.get("assignee", plan.to_remember.get("assignee_once_linked", ANY_AGENT))
    return assignee != ANY_AGENT or bool(plan.changes.keys() & {"status", "automation", "spec"})


def skip_held_work(
    actor: Actor, project: Project, model: type[Issue | Case], plans: list[Plan]
) -> None:
    """Nothing of a skipped record is remembered, so that the next import brings its changes."""
    risky = [plan for plan in plans if plan.row and could_end_a_hold(plan)]
    held = held_by_others(actor, project, model, [plan.row.pk for plan in risky], timezone.now())
    for plan in risky:
        if agent := held.get(plan.row.pk):
            plan.action, plan.changes, plan.to_remember = "skipped", {}, dict(plan.before)
            plan.warnings.append(
                f"{plan.row.ref} was left as it is, because {agent} holds it. Import this "
                f"again once it is free, or as someone who manages {project.key}."
            )
