"""Changing blockers, parents and duplicates, by the rules of `links`. Callers hold its gate."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from operations.refusal import Refusal
from tracker.editing import Columns
from tracker.history import Relinked
from tracker.links import Links, in_words
from tracker.locks import lock_issues
from tracker.models import Block, Issue
from workspaces.actors import Actor

PARENT, ORIGINAL = LINK_COLUMNS = ("parent_id", "duplicate_of_id")


class Relinking(NamedTuple):
    edits: dict[Issue, Columns]
    """With what follows from them."""
    touched: set[int]
    """The ids of the issues whose blockers changed, or that lost a link."""
    saved: Relinked


def relink(
    actor: Actor, edits: Mapping[Issue, Columns], blocked_by: Mapping[Issue, Sequence[int]]
) -> Relinking:
    """Check the links in these edits, and save those that are not the edited issues' columns."""
    parents, originals = (_changes(edits, name) for name in LINK_COLUMNS)
    wanted = {issue.pk: ids for issue, ids in blocked_by.items()}
    others = {pk for ids in (*wanted.values(), parents.values(), originals.values()) for pk in ids}
    links = Links([issue.pk for issue in edits], others - {None})

    # What goes is taken away first, so that only the end result can be a cycle.
    for pk, ids in wanted.items():
        links.change(pk, [blocker for blocker in links.blockers[pk] if blocker in ids])
    for pk in parents:
        links.try_parent(pk, None)
    for pk in originals:
        links.try_duplicate(pk, None)
    for pk, parent in parents.items():
        _refuse("parent", links.try_parent(pk, parent))
    for pk, ids in wanted.items():
        kept = set(links.blockers[pk])
        if cycle := links.cycle_through(pk, [blocker for blocker in ids if blocker not in kept]):
            _refuse("blocked_by", in_words(cycle))
        links.change(pk, ids)
    for pk, original in originals.items():
        _refuse("duplicate_of", links.try_duplicate(pk, original))

    lock_originals(actor, {first for pk in originals for first in links.originals[pk]})

    left = {issue.parent_id for issue in edits if issue.pk in parents and issue.parent_id}
    disowned = [issue.duplicate_of_id for issue in edits if issue.pk in originals]
    check_may_unlink(actor, [*left, *disowned])
    saved = _save_blocks(actor, links)
    touched = left.union(saved)
    for before, after in (changes["blocked_by"] for changes in saved.values()):
        touched |= set(before).difference(after)
    for pk, ends in _repoint_duplicates(links, but={issue.pk for issue in edits}).items():
        saved.setdefault(pk, {})["duplicate_of"] = ends
    followed = {issue: _with_status(issue, columns, links) for issue, columns in edits.items()}
    return Relinking(followed, touched, saved)


def past_duplicates(actor: Actor, ids: Sequence[int]) -> list[int]:
    """To wait for a duplicate is to wait for its original."""
    named = Issue.objects.filter(pk__in=ids).values_list("pk", "duplicate_of")
    originals = {pk: first for pk, first in named if first}
    lock_originals(actor, set(originals.values()))
    return list(dict.fromkeys(originals.get(pk, pk) for pk in ids))


def lock_originals(actor: Actor, ids: Collection[int]) -> None:
    """Out of the order of locks, since only under the gate is it known which they are."""
    check_may_unlink(actor, ids)
    if len(lock_issues(ids, linking=True)) < len(ids):
        raise Refusal("not_found", "The original was deleted.")


def neighbours_of(issues: QuerySet[Issue] | Collection[int]) -> QuerySet[Issue]:
    """The issues that these wait for and that wait for these, their parents and their children."""
    return Issue.objects.filter(
        Q(pk__in=Block.objects.filter(issue__in=issues).values("blocker"))
        | Q(pk__in=Block.objects.filter(blocker__in=issues).values("issue"))
        | Q(pk__in=Issue.objects.filter(pk__in=issues).values("parent"))
        | Q(pk__in=Issue.objects.filter(parent__in=issues).values("pk"))
    )


def check_may_unlink(actor: Actor, other_ends: Iterable[Any]) -> None:
    """A key that is limited to one project can neither make nor break a link to another."""
    if not actor.project_key:
        return
    outside = Issue.objects.filter(pk__in=other_ends).exclude(project__key=actor.project_key)
    if issue := outside.first():
        raise Refusal(
            "forbidden",
            f"This would change the link with {issue.ref}, and this key is limited to the "
            f"project {actor.project_key}.",
            next=f"Leave the link with {issue.ref} as it is.",
        )


def _changes(edits: Mapping[Issue, Columns], name: str) -> dict[int, Any]:
    given = ((issue, columns[name]) for issue, columns in edits.items() if name in columns)
    return {issue.pk: new for issue, new in given if new != getattr(issue, name)}


def _refuse(field: str, problem: str) -> None:
    if problem:  # Not `invalid()`, which shortens a message in case it quotes bad input.
        raise Refusal("invalid", f"{field}: {problem}", errors={field: [problem]})


def _save_blocks(actor: Actor, links: Links) -> Relinked:
    saved: Relinked = {}
    new: list[Block] = []
    for pk, ids in links.blockers.changed.items():
        before = set(links.blockers.stored(pk))
        if removed := before.difference(ids):
            check_may_unlink(actor, [pk, *removed])
            Block.objects.filter(issue=pk, blocker__in=removed).delete()
        new += [Block(issue_id=pk, blocker_id=blocker) for blocker in ids if blocker not in before]
        if before != set(ids):
            saved[pk] = {"blocked_by": (links.blockers.stored(pk), ids)}
    Block.objects.bulk_create(new)
    return saved


def _repoint_duplicates(links: Links, but: set[int]) -> dict[int, tuple[Any, Any]]:
    """Returns each one's originals, before and after."""
    changed = links.originals.changed
    moved = {pk: (links.originals.stored(pk), changed[pk]) for pk in changed if pk not in but}
    for pk in moved:
        Issue.objects.filter(pk=pk).update(duplicate_of=changed[pk][0])
    return moved


def _with_status(issue: Issue, columns: Columns, links: Links) -> Columns:
    """An issue is a duplicate only while it is cancelled."""
    if issue.pk not in links.originals.changed:
        is_revived = columns.get("status", issue.status) != Issue.Status.CANCELLED
        return columns | {ORIGINAL: None} if issue.duplicate_of_id and is_revived else columns
    for original in links.originals[issue.pk]:
        return columns | {ORIGINAL: original, "status": Issue.Status.CANCELLED}
    return {"status": Issue.Status.OPEN, **columns}
