"""Blocked-by: which issues wait for which. Callers hold the links gate."""

from collections.abc import Collection, Iterable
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


def replace(actor: Actor, issue: Issue, blockers: list[Issue]) -> set[int]:
    """Make these the issue's blockers, and return the ids of those added or removed."""
    before = set(issue.blocks.values_list("blocker", flat=True))
    added = [blocker for blocker in blockers if blocker.pk not in before]
    if path := cycle_through(issue.pk, [blocker.pk for blocker in added]):
        # Not `invalid()`, which shortens a message in case it quotes bad input.
        message = f"This would make a cycle: {_shown(path)}."
        raise Refusal("invalid", f"blocked_by: {message}", errors={"blocked_by": [message]})
    removed = before - {blocker.pk for blocker in blockers}
    check_may_unlink(actor, removed)
    issue.blocks.filter(blocker__in=removed).delete()
    Block.objects.bulk_create(Block(issue=issue, blocker=blocker) for blocker in added)
    return removed | {blocker.pk for blocker in added}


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


def cycle_through(issue_id: int, blocker_ids: Collection[int]) -> list[str] | None:
    """The refs along the shortest cycle that these blockers would close, if any."""
    reached_from = dict.fromkeys(blocker_ids, issue_id)
    frontier = list(blocker_ids)
    while frontier and issue_id not in reached_from:
        blocks = Block.objects.filter(issue__in=frontier).values_list("blocker", "issue")
        found = {blocker: waiter for blocker, waiter in blocks if blocker not in reached_from}
        reached_from |= found
        frontier = list(found)
    if issue_id not in reached_from:
        return None
    path = [issue_id, reached_from[issue_id]]
    while path[-1] != issue_id:
        path.append(reached_from[path[-1]])
    refs = dict(Issue.objects.filter(pk__in=path).values_list("pk", "ref"))
    return [refs[pk] for pk in reversed(path)]


def _shown(path: list[str]) -> str:
    start, end = path[:CYCLE_ENDS_SHOWN], path[-CYCLE_ENDS_SHOWN:]
    between = len(path) - len(start) - len(end)
    return " → ".join([*start, f"({between:,} more)", *end] if between > 1 else path)
