"""Issues that agents file during their work: where each came from, and where a chain stops.

Otherwise an agent that files a follow-up for each task would never run out of work.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Max, Q, QuerySet

from dibs import RUNNER
from holds.models import Hold
from operations.refusal import Refusal
from tracker import history
from tracker.editing import Columns
from tracker.models import Issue, Project
from tracker.models.issues import LONGEST_CHAIN
from tracker.on_hold_terms import NO_TERMS
from tracker.permissions import speaks_for_a_person
from workspaces.actors import Actor
from workspaces.models import Workspace

CHAIN_STOPPED = (
    f"Agents filed {LONGEST_CHAIN + 1} issues in a row, each during the work on the last. "
    "A person must decide whether this one is wanted."
)
LONGEST_AFTERWORD = timedelta(hours=2)
"""How long a runner's command is taken to go on after it has ended its own lease."""


class Origin(NamedTuple):
    ref: str
    issue_id: int | None
    place: int


def with_origins(
    actor: Actor, new: Sequence[Columns], session_id: str, now: datetime, *, imported: bool
) -> Sequence[Columns]:
    """The new issues' columns, with what follows from the work that their filer holds."""
    if actor.agent is None:
        return new
    held = _held(actor, session_id, now)
    # What a file says of its own issues' origins is history, and no agent's doing.
    refs = {ref for columns in new if (ref := columns.get("discovered_from")) and not imported}
    named = _places(actor, refs)
    return [columns | _origin_columns(columns, held, named) for columns in new]


def after_lifting(actor: Actor, issue: Issue, columns: Columns) -> Columns:
    """Once a person has let a stopped chain go on, it counts afresh from this issue."""
    if issue.place_in_chain <= LONGEST_CHAIN or columns.get("on_hold", issue.on_hold):
        return columns
    if not speaks_for_a_person(actor, issue.project):
        raise Refusal(
            "forbidden",
            f"{issue.ref} is on hold for a person, so lifting that needs one, or a key that "
            f"manages {issue.project.key}.",
            next="Leave it, and call claim_next_task for other work.",
        )
    return columns | {"place_in_chain": 0}


def stopped(workspace: Workspace) -> QuerySet[Issue]:
    """The issues that are on hold for a person, oldest first."""
    ends = Issue.objects.filter(workspace=workspace, place_in_chain__gt=LONGEST_CHAIN)
    undecided = ends.filter(status=Issue.Status.OPEN, project__status=Project.Status.ACTIVE)
    return undecided.order_by("created_at")


def forget(actor: Actor, now: datetime, **origin: str) -> None:
    """For work that is being deleted."""
    found = Issue.objects.filter(workspace=actor.workspace, discovered_from__gt="", **origin)
    history.set_column(actor, found, "discovered_from", "", now)


def _origin_columns(columns: Columns, held: list[Origin], named: dict[str, int]) -> Columns:
    ref, parent = columns.get("discovered_from", ""), columns.get("parent_id") or 0
    meant = [origin for origin in held if origin.ref == ref or origin.issue_id == parent] or held
    if not meant and ref not in named:
        return {}
    place = 1 + min(max(named.get(ref, 0), meant[0].place if meant else 0), LONGEST_CHAIN)
    found: Columns = {"discovered_from": ref or meant[0].ref, "place_in_chain": place}
    if place > LONGEST_CHAIN:
        found |= {"on_hold": columns.get("on_hold") or CHAIN_STOPPED, **NO_TERMS}
    return found


def _held(actor: Actor, session_id: str, now: datetime) -> list[Origin]:
    """The furthest along a chain first, so that leaving out the session gains an agent nothing."""
    holds = Hold.objects.get_queryset().filter(
        workspace=actor.workspace, agent=actor.agent, project=None
    )
    if session_id:
        holds = holds.filter(session_id=session_id)
    if actor.project_key:
        holds = holds.filter(project_key=actor.project_key)
    fields = ("pk", "target", "issue", "issue__place_in_chain", "started_at")
    rows = holds.in_force(now).values_list(*fields)
    if session_id and not rows:
        # All that a runner's session does is part of a task, also after its `dibs complete`.
        recent = holds.filter(Q(ended_at=None) | Q(ended_at__gt=now - LONGEST_AFTERWORD))
        runners = recent.filter(kind=Hold.Kind.LEASE, client=RUNNER)
        rows = runners.order_by("-pk").values_list(*fields)[:1]
    origins = [
        Origin(target.rpartition(":")[2], issue, max(place or 0, _earlier_split(issue, started_at)))
        for _, target, issue, place, started_at in sorted(rows, reverse=True)
    ]
    return sorted(origins, key=lambda origin: -origin.place)


def _earlier_split(issue_id: int | None, before: datetime) -> int:
    """A parent returns when its children are finished, so splitting it again extends the chain."""
    if issue_id is None:
        return 0
    children = Issue.objects.filter(parent=issue_id, created_at__lte=before)
    finished = children.exclude(status__in=Issue.UNFINISHED)
    return finished.aggregate(place=Max("place_in_chain"))["place"] or 0


def _places(actor: Actor, refs: set[str]) -> dict[str, int]:
    named = Issue.objects.filter(workspace=actor.workspace, ref__in=refs)
    return dict(named.values_list("ref", "place_in_chain"))
