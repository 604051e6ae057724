"""What an issue waits for: holds and blockers, its own or its ancestors', and its children."""

from collections.abc import Collection, Iterator
from typing import Any

from django.db.models import Q, QuerySet

from operations.refusal import Refusal
from tracker.models import Block, Issue

FEW_ISSUES = 20
REFS_SHOWN = 100
REFS_IN_A_SENTENCE = 5
STILL_BLOCKS = Q(blocker__status=Issue.Status.OPEN) | Q(
    blocker__status=Issue.Status.IN_REVIEW, issue__project__review_unblocks=False
)
LINE_COLUMNS = ("ref", "status", "parent", "on_hold", "holds_children")


class Obstacles:
    """For these issues, read in a number of queries that does not grow with them."""

    def __init__(self, issues: Collection[Issue]) -> None:
        self._known = {issue.pk: issue for issue in issues}
        level = issues
        while above := {issue.parent_id for issue in level if issue.parent_id} - set(self._known):
            level = list(Issue.objects.filter(pk__in=above).only(*LINE_COLUMNS))
            self._known |= {issue.pk: issue for issue in level}
        self._blockers: dict[int, list[str]] = {}
        blocks = Block.objects.filter(issue__in=self._known)
        for pk, ref in values_if_any(blocks, len(self._known), STILL_BLOCKS, "blocker__ref"):
            self._blockers.setdefault(pk, []).append(ref)

    def holds(self, issue: Issue) -> list[str]:
        """The refs of the issue and its ancestors, where they are on hold."""
        held = (each for each in self._line(issue) if each.on_hold)
        return [each.ref for each in held if each is issue or each.holds_children]

    def blockers(self, issue: Issue) -> list[str]:
        refs = (ref for each in self._line(issue) for ref in self._blockers.get(each.pk, ()))
        return list(dict.fromkeys(refs))

    def _line(self, issue: Issue) -> Iterator[Issue]:
        """The issue and its ancestors. A finished ancestor holds nothing back."""
        here: Issue | None = issue
        while here:
            if here is issue or not here.is_closed:
                yield here
            here = self._known.get(here.parent_id or 0)


def values_if_any(blocks: QuerySet[Block], ids: int, which: Q, column: str) -> Collection[Any]:
    # For many ids, PostgreSQL's join reads every issue even when there is no block to join.
    if ids > FEW_ISSUES and not blocks.exists():
        return ()
    return list(blocks.filter(which).values_list("issue", column))


def unfinished_children(parents: Collection[int]) -> QuerySet[Issue]:
    return Issue.objects.filter(parent__in=parents, status__in=Issue.UNFINISHED)


def children_awaited(issue_id: int) -> list[str]:
    refs = unfinished_children([issue_id]).order_by("pk").values_list("ref", flat=True)
    return list(refs[:REFS_SHOWN])


def waits_for(issue: Issue) -> list[str]:
    """All that keeps it out of the inbox, but for a hold of its own."""
    obstacles = Obstacles([issue])
    held_above = [ref for ref in obstacles.holds(issue) if ref != issue.ref]
    return [*held_above, *obstacles.blockers(issue), *children_awaited(issue.pk)][:REFS_SHOWN]


def finishable_together(issues: Collection[Issue]) -> list[Issue]:
    """Those whose unfinished children, at any depth, are all among them."""
    ids = {issue.pk for issue in issues}
    parents = dict(unfinished_children(ids).values_list("pk", "parent"))
    while waiting := {parent for child, parent in parents.items() if child not in ids} & ids:
        ids -= waiting
    return [issue for issue in issues if issue.pk in ids]


def check_may_finish(issue: Issue, *, despite_blockers: bool = False) -> None:
    """Before an issue goes to review or is done."""
    blockers = [] if despite_blockers else Obstacles([issue]).blockers(issue)
    if refs := [*children_awaited(issue.pk), *blockers][:REFS_SHOWN]:
        named = ", ".join(refs[:REFS_IN_A_SENTENCE])
        more = " and more" if len(refs) > REFS_IN_A_SENTENCE else ""
        raise Refusal(
            "work_not_done",
            f"{issue.ref} cannot be finished yet: it waits for {named}{more}.",
            waits_for=refs,
            next="If you hold it, release it. It returns to the inbox once those are finished.",
        )
