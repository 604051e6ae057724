"""The pool label puts an issue in the pool, and with it the sub-issues that nobody has."""

from collections.abc import Mapping
from typing import Any

from intake.github.arrival import Arrival, number_in, origins, origins_by_number
from intake.imports.plans import AWAITED_PARENT
from intake.models import GitHubConnection, IssueOrigin
from operations.bulk import update_rows
from tracker import issues
from tracker.editing import Columns
from tracker.locks import lock_issues
from tracker.models import Issue

MARK = "pooled_by_label"
"""It keeps an issue that someone takes out of the pool in Dibs from being put back."""


def has_label(connection: GitHubConnection, remembered: Mapping[str, Any]) -> bool:
    return connection.pool_label.casefold() in map(str.casefold, remembered.get("labels", ()))


def follow_label(arrival: Arrival, ids: set[int], new: set[int], adopted: set[int]) -> list[Issue]:
    """For issues that are stored and linked, and those beneath. Returns those that it moved."""
    moved: list[Issue] = []
    level = list(origins(arrival.connection).filter(row__in=ids))
    while level:
        wanted = _wanted(arrival.connection, level, adopted)
        turning = {o.row_id: o for o in level if (o in wanted) != bool(o.remembered.get(MARK))}
        edits: dict[Issue, Columns] = {}
        for row in lock_issues([pk for pk in turning if pk]) if turning else ():
            remembered, is_pooled = turning[row.pk].remembered, row.any_agent
            if remembered.pop(MARK, False):
                is_pooled = False
            elif row.status == Issue.Status.OPEN and (row.any_agent or not row.assignee):
                remembered[MARK] = is_pooled = True
            if is_pooled != row.any_agent:
                keeps_its_time = {"updated_at": row.updated_at} if row.pk in new else {}
                edits[row] = {"any_agent": is_pooled, **keeps_its_time}
        if not turning:
            break
        update_rows(list(turning.values()), ["remembered"])
        issues.update_many(arrival.actor, edits, arrival.now)
        moved += edits
        level = list(origins(arrival.connection).filter(row__parent__in=list(turning)))
    return moved


def _wanted(
    connection: GitHubConnection, level: list[IssueOrigin], adopted: set[int]
) -> set[IssueOrigin]:
    children = [each.row_id for each in level if each.remembered.get("parent")]
    pooled = Issue.objects.filter(pk__in=children, parent__any_agent=True)
    parents = dict(pooled.values_list("pk", "parent"))
    marked = origins(connection).filter(row__in=parents.values(), remembered__has_key=MARK)
    by_label = set(marked.values_list("row", flat=True))

    def follows_parent(origin: IssueOrigin) -> bool:
        remembered, pk = origin.remembered, origin.row_id
        if pk not in parents or remembered.get("taken"):
            return False
        return parents[pk] in by_label or pk in adopted or bool(remembered.get(MARK))

    wanted = {o for o in level if has_label(connection, o.remembered) or follows_parent(o)}
    return wanted - _awaiting_parents(connection, wanted)


def _awaiting_parents(connection: GitHubConnection, found: set[IssueOrigin]) -> set[IssueOrigin]:
    """The sync is about to bring them, and they may be blocked."""
    unpooled = (o for o in found if connection.has_token and not o.remembered.get(MARK))
    awaited = {o: number_in(connection, o.remembered.get(AWAITED_PARENT, "")) for o in unpooled}
    numbers = set(awaited.values()) - {0}
    absent = numbers - origins_by_number(connection, numbers).keys()
    return {origin for origin, number in awaited.items() if number in absent}
