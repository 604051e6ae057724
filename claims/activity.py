"""The holder's calls that keep a claim going."""

from datetime import datetime
from typing import Any

from claims import transitions
from claims.models import Claim
from claims.targets import Target
from operations.operation import Arguments
from operations.refusal import invalid
from tracker import projects
from workspaces.actors import Actor

ACTIONS = ("edit", "plan", "next_phase", "update", "integrating", "failure", "recovered")
NO_REASON = "No reason was given."


def report(actor: Actor, claim: Claim, target: Target, update: Arguments, now: datetime) -> None:
    action, note = update["action"], update.get("note", "")
    # A project's plan is the project's own, and people may have edited it since the start.
    phases = claim.phases if target.issue else target.project.phases
    columns = _columns(claim, phases, update)
    if update.get("branch"):
        columns["branch"] = update["branch"]
    newly_failed = action == "failure" and not claim.failure
    transitions.touch(claim, now, **columns)
    if action != "edit" or note:
        transitions.publish(claim, action, note, now)
    if newly_failed:
        transitions.report_failure(actor, claim, now)
    if "stage" in columns and target.issue is None:
        plan = {"phases": claim.phases, "current_phase": claim.stage}
        projects.update(actor, target.project, plan, now)


def _columns(claim: Claim, phases: list[str], update: Arguments) -> dict[str, Any]:
    match update["action"]:
        case "plan":
            phases = update["phases"]
            stage = claim.stage if claim.stage in phases else phases[0]
            return {"phases": phases, "stage": _named_phase(phases, update) or stage}
        case "next_phase":
            stage = _named_phase(phases, update) or _phase_after(claim.stage, phases)
            return {"phases": phases, "stage": stage}
        case "integrating":
            return {"merging": True}
        case "failure":
            return {"merging": False, "failure": update.get("note", "").strip() or NO_REASON}
        case "recovered":
            return {"failure": ""}
    return {}


def _named_phase(phases: list[str], update: Arguments) -> str:
    phase = update.get("phase", "")
    if phase and phases and phase not in phases:
        raise invalid("phase", "This is not a phase of the plan. Send a new plan first.")
    return phase


def _phase_after(stage: str, phases: list[str]) -> str:
    position = phases.index(stage) + 1 if stage in phases else 0
    if position >= len(phases):
        raise invalid("phase", "The plan has no next phase. Name one, or send a new plan.")
    return phases[position]
