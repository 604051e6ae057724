"""Blocked-by: which issues wait for which. Callers hold the links gate."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from django.db.models import Q, QuerySet

from operations.refusal import Refusal
from tracker.models import Block, Issue
from workspaces.actors import Actor

CYCLE_ENDS_SHOWN = 25


def neighbours_of(issues: QuerySet[Issue] | Collection[int]) -> QuerySet[Issue]:
    """The issues that these wait for, and those that wait for these."""
    return Issue.objects.filter(
        Q(pk__in=Block.objects.filter(issue__in=issues).values("blocker"))
        | Q(pk__in=Block.objects.filter(blocker__in=issues).values("issue"))
    )


class Links:
    """Which issues wait for which, with changes to these issues that are not saved yet."""

    def __init__(self, issue_ids: Collection[int]) -> None:
        self.blockers: dict[int, Sequence[int]] = {}
        self._load(issue_ids)
        awaited = Block.objects.filter(blocker__in=issue_ids).values_list("blocker", flat=True)
        self._awaited = set(awaited)

    def change(self, issue_id: int, blocker_ids: Sequence[int]) -> None:
        self.blockers[issue_id] = blocker_ids
        self._awaited.update(blocker_ids)

    def cycle_through(self, issue_id: int, blocker_ids: Sequence[int]) -> list[int]:
        """The shortest cycle that these blockers would close, if any."""
        reached_from = dict.fromkeys(blocker_ids, issue_id)
        frontier = blocker_ids if issue_id in self._awaited else []
        while frontier and issue_id not in reached_from:
            self._load(frontier)
            found = {b: at for at in frontier for b in self.blockers[at] if b not in reached_from}
            reached_from |= found
            frontier = list(found)
        if issue_id not in reached_from:
            return []
        path = [issue_id, reached_from[issue_id]]
        while path[-1] != issue_id:
            path.append(reached_from[path[-1]])
        return path[::-1]

    def _load(self, issue_ids: Collection[int]) -> None:
        found: dict[int, list[int]] = {pk: [] for pk in issue_ids if pk not in self.blockers}
        for issue, blocker in Block.objects.filter(issue__in=found).values_list("issue", "blocker"):
            found[issue].append(blocker)
        self.blockers |= found


def replace(actor: Actor, wanted: Mapping[Issue, Sequence[int]]) -> dict[Issue, set[int]]:
    """Give each issue these blockers. Returns those that changed, with the ids added or removed."""
    links, changed = Links([issue.pk for issue in wanted]), {}
    new: list[Block] = []
    for issue, ids in wanted.items():
        before = set(links.blockers[issue.pk])
        added = [pk for pk in ids if pk not in before]
        if path := links.cycle_through(issue.pk, added):
            # Not `invalid()`, which shortens a message in case it quotes bad input.
            message = f"This would make a cycle: {_shown(path)}."
            raise Refusal("invalid", f"blocked_by: {message}", errors={"blocked_by": [message]})
        if removed := before.difference(ids):
            check_may_unlink(actor, removed)
            issue.blocks.filter(blocker__in=removed).delete()
        links.change(issue.pk, ids)
        new += [Block(issue_id=issue.pk, blocker_id=pk) for pk in added]
        if added or removed:
            changed[issue] = removed.union(added)
    Block.objects.bulk_create(new)
    return changed


def check_may_unlink(actor: Actor, other_ends: Iterable[Any]) -> None:
    """A key that is limited to one project can neither make nor break a link to another."""
    if not actor.project_key:
        return
    outside = Issue.objects.filter(pk__in=other_ends).exclude(project__key=actor.project_key)
    if issue := outside.first():
        raise Refusal(
            "forbidden",
            f"This would remove the link with {issue.ref}, and this key is limited to the "
            f"project {actor.project_key}.",
            next=f"Leave the link with {issue.ref} as it is.",
        )


def _shown(ids: list[int]) -> str:
    refs = dict(Issue.objects.filter(pk__in=ids).values_list("pk", "ref"))
    path = [refs[pk] for pk in ids]
    start, end = path[:CYCLE_ENDS_SHOWN], path[-CYCLE_ENDS_SHOWN:]
    between = len(path) - len(start) - len(end)
    return " → ".join([*start, f"({between:,} more)", *end] if between > 1 else path)
