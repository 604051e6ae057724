"""What reaches the default branch finishes the issues that it fixes, in any order of the news."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from intake.github.arrival import Arrival, key_of, number_in, origins, origins_by_number
from intake.github.closing_keywords import Fixed
from intake.models import GitHubConnection, IssueOrigin
from intake.readers import github
from leases.review import landings
from tracker.locks import lock_issues
from tracker.models import Issue
from tracker.obstacles import finishable_together

AWAITING_ITS_ISSUE = "merged on github"
"""The source under which a merge waits for an issue that Dibs has not heard of yet."""


class Merge(NamedTuple):
    base: str
    commit: str
    at: datetime | None


class Named(NamedTuple):
    """The ids of the project's issues that some text fixes."""

    by_ref: dict[str, int]
    by_number: dict[int, int]

    def among(self, fixed: Fixed) -> set[int]:
        found = [*map(self.by_ref.get, fixed.refs), *map(self.by_number.get, fixed.numbers)]
        return {pk for pk in found if pk}


def trunks(connection: GitHubConnection) -> list[str]:
    """The project's default branch, and the repository's, where GitHub itself closes issues."""
    project, on_github = connection.project, connection.default_branch
    if on_github and not project.default_branch:
        return ["", on_github]
    return [*project.default_branches, on_github]


def look_up(connection: GitHubConnection, texts: Collection[Fixed]) -> Named:
    project = connection.project
    refs = {ref for fixed in texts for ref in fixed.refs}
    named = Issue.objects.filter(workspace=project.workspace_id, project=project, ref__in=refs)
    found = origins_by_number(connection, {number for fixed in texts for number in fixed.numbers})
    by_number = {number: origin.row_id for number, origin in found.items() if origin.row_id}
    return Named(dict(named.values_list("ref", "pk")), by_number)


def finish(
    arrival: Arrival, merge: Merge, ids: set[int], numbers: Collection[int]
) -> tuple[list[str], set[int]]:
    """`numbers` are named by a keyword. Returns what it did, and the issues that must wait."""
    if merge.at:
        ids = ids - _reopened_since(arrival.connection, ids, numbers, merge.at.timestamp())
        _note_merge(arrival.connection, merge.base, ids, numbers, merge.at.timestamp())
    rows = lock_issues(ids)
    unfinished = [issue for issue in rows if not issue.is_closed]
    fixed = finishable_together(unfinished)
    waiting = [issue for issue in unfinished if issue not in fixed]
    # News that GitHub closed it may have come first.
    unrecorded = [row for row in rows if row.status == Issue.Status.DONE and not row.merged_at]
    landings.merged_elsewhere(arrival.actor, [*fixed, *unrecorded], merge.commit, arrival.now)
    done = [f"Marked {', '.join(issue.ref for issue in fixed)} done."] if fixed else []
    done += [f"Noted the merge of {issue.ref}." for issue in unrecorded if merge.commit]
    done += [f"{issue.ref} has unfinished children." for issue in waiting]
    return done, {issue.pk for issue in waiting}


def take_early(connection: GitHubConnection, numbers: set[int]) -> dict[int, float]:
    """When these were fixed, where news of that came before any news of the issue."""
    keys = [github.issue_key(name, n) for name in connection.known_names for n in numbers]
    waiting = origins(connection, AWAITING_ITS_ISSUE).filter(key__in=keys)
    found = {number_in(connection, o.key): float(o.remembered["merged_at"]) for o in waiting}
    if found:
        waiting.delete()
    return found


def _reopened_since(
    connection: GitHubConnection, ids: set[int], numbers: Collection[int], at: float
) -> set[int | None]:
    """News of a merge may come after news that the issue was reopened because it did not help."""

    def was_reopened(origin: IssueOrigin) -> bool:
        remembered, heard_at = origin.remembered, origin.source_updated_at
        is_open_again = remembered.get("reopened") and heard_at and heard_at.timestamp() >= at
        github_closed_it = number_in(connection, origin.key) in numbers
        return remembered.get("reopened_at", at) > at or bool(is_open_again and github_closed_it)

    return {o.row_id for o in origins(connection).filter(row__in=ids) if was_reopened(o)}


def _note_merge(
    connection: GitHubConnection, base: str, ids: set[int], numbers: Collection[int], at: float
) -> None:
    known = origins_by_number(connection, set(numbers))
    keys = [key_of(connection, number) for number in numbers if number not in known]
    where = {"project": connection.project, "source": AWAITING_ITS_ISSUE}
    IssueOrigin.objects.bulk_create(
        [IssueOrigin(key=key, **where) for key in keys], ignore_conflicts=True
    )
    _note_time(IssueOrigin.objects.filter(key__in=keys, **where), at)
    if connection.default_branch in ("", base):  # GitHub closes them too.
        _note_time((origin for origin in known.values() if origin.row_id in ids), at)


def _note_time(found: Iterable[IssueOrigin], at: float) -> None:
    for origin in found:
        origin.remembered["merged_at"] = max(at, origin.remembered.get("merged_at", 0))
        origin.save(update_fields=["remembered"])
