"""An import neither ends another's hold nor goes round a review.

Through the API that change is refused. Here one record must not cost the rest of its batch.
"""

from django.utils import timezone

from holds.permissions import held_by_others
from intake.imports.plans import Plan
from tracker import review_guard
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


def leave_to_review(actor: Actor, project: Project, plans: list[Plan]) -> None:
    """Say beforehand what `review_guard` would make of these. A manager's import closes them."""
    for plan in plans if review_guard.binds(actor, project) else ():
        status = plan.changes.get("status", Issue.Status.OPEN)
        if not plan.row or plan.row.is_closed or status in Issue.UNFINISHED:
            continue
        del plan.changes["status"]
        if status == Issue.Status.DONE and plan.row.status == Issue.Status.OPEN:
            plan.changes["status"] = Issue.Status.IN_REVIEW
        plan.action = plan.action if plan.changes else "unchanged"
        plan.to_remember["status"] = plan.before.get("status", Issue.Status.OPEN)
        plan.warnings.append(
            f"{plan.row.ref} is not marked {status}, because {project.key} has its work reviewed. "
            "That needs someone who manages the project."
        )
