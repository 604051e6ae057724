"""The holder's calls that keep a claim going."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from claims import transitions
from claims.models import Claim
from claims.targets import Target
from operations.refusal import invalid
from tracker import projects
from workspaces.actors import Actor

ACTIONS = ("edit", "plan", "next_phase", "update", "integrating", "failure", "recovered")
NO_REASON = "No reason was given."


@dataclass(frozen=True)
class Activity:
    action: str
    note: str = ""
    branch: str = ""
    phases: list[str] = field(default_factory=list)
    phase: str = ""


def report(actor: Actor, claim: Claim, target: Target, activity: Activity, now: datetime) -> None:
    # A project's plan is the project's own, and people may have edited it since the start.
    phases = claim.phases if target.issue else target.project.phases
    columns = _columns(claim, phases, activity)
    if activity.branch:
        columns["branch"] = activity.branch
    newly_failed = activity.action == "failure" and not claim.failure
    transitions.touch(claim, now, **columns)
    if activity.action != "edit" or activity.note:
        transitions.publish(claim, activity.action, activity.note, now)
    if newly_failed:
        transitions.report_failure(actor, claim, now)
    if "stage" in columns and target.issue is None:
        plan = {"phases": claim.phases, "current_phase": claim.stage}
        projects.update(actor, target.project, plan, now)


def _columns(claim: Claim, phases: list[str], activity: Activity) -> dict[str, Any]:
    match activity.action:
        case "plan":
            phases = activity.phases
            stage = claim.stage if claim.stage in phases else phases[0]
            return {"phases": phases, "stage": _named_phase(phases, activity.phase) or stage}
        case "next_phase":
            stage = _named_phase(phases, activity.phase) or _phase_after(claim.stage, phases)
            return {"phases": phases, "stage": stage}
        case "integrating":
            return {"merging": True}
        case "failure":
            return {"merging": False, "failure": activity.note.strip() or NO_REASON}
        case "recovered":
            return {"failure": ""}
    return {}


def _named_phase(phases: list[str], phase: str) -> str:
    if phase and phases and phase not in phases:
        raise invalid("phase", "This is not a phase of the plan. Send a new plan first.")
    return phase


def _phase_after(stage: str, phases: list[str]) -> str:
    position = phases.index(stage) + 1 if stage in phases else 0
    if position >= len(phases):
        raise invalid("phase", "The plan has no next phase. Name one, or send a new plan.")
    return phases[position]
