"""A review of a pull request joins its issue's thread, and may send the issue back."""

from collections.abc import Sequence
from typing import NamedTuple

from intake.github import people
from intake.github.arrival import Arrival, Item, line, moment, values, whole_number
from intake.github.pulls import is_earlier_round
from intake.github.unmerged import carries_the_work
from intake.models import GitHubConnection, GitHubFact, PullRequest
from intake.readers.json_values import text_of
from intake.readers.limits import COMMENT_CHARS
from leases.review import verdicts
from leases.review.steps import CHANGES
from tracker import comments
from tracker.locks import lock_issues
from tracker.models import Issue
from tracker.submissions import BUILDING
from workspaces.actors import Actor

CHANGES_REQUESTED = "changes_requested"


class Review(NamedTuple):
    item: Item
    may_write: bool
    remarks: Sequence[Item] | None = None
    """On lines of the diff. Only the sync can read them."""
    stands: bool = True
    """False once its author has approved after all."""


def state_of(item: Item) -> str:
    """Events write it in lower case, and the API in capitals."""
    return line(item, "state").lower()


def is_stored(connection: GitHubConnection, item: Item) -> bool:
    return GitHubFact.objects.filter(
        project=connection.project_id, name=_facts_of(item)[1]
    ).exists()


def _facts_of(item: Item) -> tuple[str, str]:
    """That the review was stored, and that its remarks were."""
    review = f"review {whole_number(item, 'id')}"
    return review, f"{review} remarks"


def store(arrival: Arrival, pull: PullRequest, review: Review) -> list[str]:
    item = review.item
    linked = lock_issues(list(pull.links.values_list("issue", flat=True)))
    if not linked or state_of(item) == "pending":
        return []
    itself, its_remarks = _facts_of(item)
    is_new = arrival.is_first(itself)
    parts = [text_of(item.get("body")).strip()] if is_new else []
    if review.remarks is not None and arrival.is_first(its_remarks):
        parts += map(_remark_in_words, review.remarks)
    asks = is_new and review.stands and state_of(item) == CHANGES_REQUESTED
    if not (asks or any(parts)):
        return []
    heading = f"{'Requested changes to' if asks else 'Reviewed'} pull request {pull}."
    note = values().prose("review", "\n\n".join(filter(None, [heading, *parts])), COMMENT_CHARS)
    reviewer = Actor.server(arrival.project.workspace, f"github:{people.author_of(item)}")
    done = []
    for issue in linked:
        if asks and review.may_write and _is_about_what_is_in_review(pull, issue, item):
            verdicts.by_person(reviewer, issue, CHANGES, note, None, arrival.now)
            done.append(f"Sent {issue.ref} back.")
        else:
            comments.add(reviewer, issue, note, arrival.now, outsider=not review.may_write)
            done.append(f"Added the review to {issue.ref}.")
    return done


def _is_about_what_is_in_review(pull: PullRequest, issue: Issue, item: Item) -> bool:
    if pull.state != PullRequest.State.OPEN or not carries_the_work(pull, issue):
        return False
    reviewed = line(item, "commit_id", most=64) or pull.commit
    if reviewed in (issue.commit, pull.commit) and not is_earlier_round(issue, reviewed):
        return True
    written_at = moment(item, "submitted_at")
    handed_in_since = issue.holds.filter(BUILDING, commit=issue.commit)
    return bool(written_at and not handed_in_since.filter(ended_at__gt=written_at).exists())


def _remark_in_words(item: Item) -> str:
    at_line = whole_number(item, "line") or whole_number(item, "original_line")
    place = line(item, "path", most=1_000) + (f":{at_line}" if at_line else "")
    return f"`{place}`: {text_of(item.get('body')).strip()}"
