"""The runners, as the board shows them."""

from datetime import datetime
from typing import Any, NamedTuple

from operations.fields import WithExtras
from pages.work.holds import RECENT
from runners.api import may_dismiss
from runners.models import Runner, State
from runners.unattended import unattended
from workspaces.actors import Actor

ALIVE_SHOWN = 50
GONE_SHOWN = 3
TONES = {State.WORKING: "blue", State.BACKING_OFF: "amber"}


class Crew(NamedTuple):
    listed: list[Any]
    stuck: list[Any]
    missed: Any
    """The last to go of those whose work is left waiting, with the count of tasks as `ready`."""


def crew(actor: Actor, now: datetime) -> Crew:
    runners = Runner.objects.filter(workspace=actor.workspace).select_related("agent", "project")
    if not runners.exists():
        return Crew([], [], None)
    alive = runners.alive(now).order_by("-stuck", "pk")[:ALIVE_SHOWN]
    gone = runners.gone(now).filter(gone_at__gt=now - RECENT).order_by("-gone_at")[:GONE_SHOWN]
    listed = [_row(actor, runner, now) for runner in (*alive, *gone)]
    left = unattended(actor.workspace, now)
    missed = left and WithExtras(_row(actor, left.runners[0], now), ready=left.ready)
    return Crew(listed, [runner for runner in listed if runner.stuck], missed)


def _row(actor: Actor, runner: Runner, now: datetime) -> Any:
    shown = runner.as_of(now)
    state = State(shown.state)
    return WithExtras(
        shown,
        state_label=state.label,
        tone=TONES.get(state, "gray"),
        may_dismiss=state == State.GONE and may_dismiss(actor, runner),
    )
