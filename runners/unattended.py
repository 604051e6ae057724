"""Ready work that a runner would have taken, and that no living runner will."""

from collections.abc import Collection
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from django.db.models import Max
from django.utils import timezone

from inbox import pool
from runners.models import Runner
from workspaces import log
from workspaces.actors import Actor
from workspaces.models import Workspace

MOST_COUNTED = 1_000
GRACE = timedelta(seconds=15)
"""For runners to report again after the server itself was away, or to be restarted."""


class Unattended(NamedTuple):
    runners: list[Runner]
    """Those that are missed, the last to go first."""
    ready: int


def unattended(workspace: Workspace, now: datetime) -> Unattended | None:
    covered = {place for runner in workspace.runners.alive(now) for place in runner.places}

    @cache
    def left_in(place: pool.Filter) -> set[int]:
        return _left_in(workspace, place, covered, now)

    missed = [each for each in _not_replaced(workspace, now) if any(map(left_in, each.places))]
    tasks = {task for runner in missed for place in runner.places for task in left_in(place)}
    return Unattended(missed, min(len(tasks), MOST_COUNTED)) if missed else None


def tell_once(workspace: Workspace) -> None:
    """Inside a transaction. A runner is told of again only if it comes back and goes again."""
    now = timezone.now()
    found = unattended(workspace, now)
    missed = [runner.pk for runner in found.runners] if found else []
    untold = workspace.runners.gone(now).filter(missed_told=False)
    untold.exclude(pk__in=missed).exclude(missed_since=None).update(missed_since=None)
    untold = untold.filter(pk__in=missed)
    untold.filter(missed_since=None).update(missed_since=now)
    if found and untold.filter(missed_since__lte=now - GRACE).update(missed_told=True):
        untold.update(missed_told=True)
        last = found.runners[0].as_of(now)
        about = {"machine": last.machine, "agent": last.agent.name, "reason": last.reason}
        log.record(
            Actor.server(workspace), "runner.gone", last.runner_id, now, ready=found.ready, **about
        )


def _not_replaced(workspace: Workspace, now: datetime) -> list[Runner]:
    """Those that went before their time, unless another has since been started for their work."""
    gone = workspace.runners.gone(now)
    alike = gone.values("agent_id", "project_id", "source", "label", "assigned")
    last_start = {}
    for filters in alike.annotate(latest=Max("started_at")).order_by("latest"):
        latest = filters.pop("latest")
        last_start[Runner(**filters).places] = latest
    unfinished = gone.filter(finished=False).select_related("agent").order_by("-seen_at")
    return [each for each in unfinished if last_start.get(each.places, now) <= each.seen_at]


def _left_in(
    workspace: Workspace, place: pool.Filter, covered: Collection[pool.Filter], now: datetime
) -> set[int]:
    tasks = pool.ranked(workspace, place, now)
    for other in covered:
        if _includes(other, place):
            return set()
        if other.agent_id == place.agent_id:
            tasks = tasks.exclude(pk__in=pool.ranked(workspace, other, now).order_by().values("pk"))
    return set(tasks.values_list("pk", flat=True)[:MOST_COUNTED])


def _includes(wide: pool.Filter, narrow: pool.Filter) -> bool:
    return (
        wide.agent_id == narrow.agent_id
        and wide.project_id in (None, narrow.project_id)
        and wide.source in ("", narrow.source)
        and wide.label in ("", narrow.label)
    )
