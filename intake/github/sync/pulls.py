"""Reading pull requests, and the reviews and checks of those that belong to unfinished issues."""

from functools import partial

from django.db.models import F

from intake.github import checks, people, pulls, reviews
from intake.github.arrival import Arrival, Item, line, whole_number
from intake.github.sync import lists
from intake.github.sync.client import Answer
from intake.github.sync.people import may_write
from intake.github.sync.run import Run
from intake.github.sync.trouble import Declined, Forbidden, Missing
from intake.models import PullRequest
from operations.bulk import chunks
from tracker.models import Issue

PULLS = lists.Listing("pulls", "state=all&")
LOOKED_AT_IN_A_RUN = 30
STORED_AT_ONCE = 20
HIGHEST_AT_FIRST, NO_CHECK_RUNS = "highest pull at first", "no check runs"
REVIEWS = "reviews"
NOT_THERE = "not there"
"""In place of an ETag, so that a refusal costs one request and not one a minute."""


def read(run: Run) -> None:
    lists.read_latest(run, PULLS, partial(_take, run), all_at_first=True)
    still_open = run.connection.pulls.filter(state=PullRequest.State.OPEN)
    # An issue may have arrived, or been completed, since its pull request last changed.
    for ids in chunks(still_open.values_list("pk", flat=True)):
        run.store(_link, ids)
    watched = still_open.filter(issues__status__in=Issue.UNFINISHED).distinct()
    in_turn = watched.order_by(F("looked_at").asc(nulls_first=True), "pk")
    for pull in in_turn if run.is_thorough else in_turn[:LOOKED_AT_IN_A_RUN]:
        _look_at(run, pull)


def _link(arrival: Arrival, ids: list[int]) -> None:
    pulls.link(arrival.connection, list(arrival.connection.pulls.filter(pk__in=ids)))


def _take(run: Run, items: list[Item]) -> None:
    by_number = {number: item for item in items if (number := whole_number(item, "number"))}
    if not lists.has_been_read(run, PULLS):
        run.mark(HIGHEST_AT_FIRST, max([run.marks.get(HIGHEST_AT_FIRST, 0), *by_number]))
    news = [by_number[number] for number in sorted(by_number.keys() - _history(run, by_number))]
    for start in range(0, len(news), STORED_AT_ONCE):
        run.did["pull_requests"] += run.store(store, news[start : start + STORED_AT_ONCE])


def _history(run: Run, by_number: dict[int, Item]) -> set[int]:
    """Those that ended before the first sync. They matter only to work that is still in review."""
    stored = set(run.connection.pulls.filter(number__in=by_number).values_list("number", flat=True))
    ended = {
        number: line(item, "head", "sha")
        for number, item in by_number.items()
        if line(item, "state") != "open"
        and number <= run.marks.get(HIGHEST_AT_FIRST, 0)
        and number not in stored
    }
    in_review = run.connection.project.issues.filter(status=Issue.Status.IN_REVIEW)
    awaited = set(in_review.filter(commit__in=ended.values()).values_list("commit", flat=True))
    return {number for number, commit in ended.items() if commit not in awaited - {""}}


def store(arrival: Arrival, items: list[Item]) -> int:
    return sum(
        bool(pulls.store(arrival, item)[1]) for item in items if whole_number(item, "number")
    )


def _look_at(run: Run, pull: PullRequest) -> None:
    answers = {REVIEWS: _read_reviews(run, pull)}
    if pull.commit:
        with run.needing("read commit statuses", "Commit statuses (read)"):
            answers[checks.STATUSES] = _read_checks(run, pull, checks.STATUSES, "status")
        try:
            if not run.marks.get(NO_CHECK_RUNS):
                answers[checks.RUNS] = _read_checks(run, pull, checks.RUNS, "check-runs")
        except Forbidden:  # No fine-grained token may.
            run.mark(NO_CHECK_RUNS, True)

    def keep(arrival: Arrival) -> bool:
        is_changed = False
        for row in PullRequest.objects.filter(pk=pull.pk, commit=pull.commit):
            for kind, answer in answers.items():
                if not answer.is_unchanged:
                    row.etags[kind] = answer.etag
                    is_changed |= kind != REVIEWS and checks.replace(row, kind, answer.items())
            row.looked_at = arrival.now
            row.save()
        return is_changed

    run.did["checks"] += run.store(keep)


def _read_checks(run: Run, pull: PullRequest, kind: str, route: str) -> Answer:
    etag = pull.etags.get(kind, "")
    if etag == NOT_THERE:
        return Answer(None, is_unchanged=True)
    try:
        return run.get_all(f"commits/{pull.commit}/{route}", etag, kind)
    except Forbidden:
        raise
    except Declined:  # The commit may have been pushed over.
        return Answer([], NOT_THERE)


def _read_reviews(run: Run, pull: PullRequest) -> Answer:
    try:
        answer = run.get_all(f"pulls/{pull.number}/reviews", pull.etags.get(REVIEWS, ""))
    except Missing:  # GitHub removes spam without a word.
        run.store(lambda _: PullRequest.objects.filter(pk=pull.pk).delete())
        return Answer(None, is_unchanged=True)
    listed = [] if answer.is_unchanged else answer.items()
    for index, item in enumerate(listed):
        if reviews.is_stored(run.connection, item) or reviews.state_of(item) == "pending":
            continue
        if (is_writer := may_write(run, item)) is None:
            answer = answer._replace(etag="")  # It waits until GitHub says.
            continue
        later = (
            each for each in listed[index:] if people.author_of(each) == people.author_of(item)
        )
        stands = not any(reviews.state_of(each) == "approved" for each in later)
        review = reviews.Review(item, is_writer, _remarks(run, pull, item), stands)
        run.did["reviews"] += bool(run.store(_store_review, pull, review))
    return answer


def _store_review(arrival: Arrival, pull: PullRequest, review: reviews.Review) -> list[str]:
    found = PullRequest.objects.filter(pk=pull.pk).first()
    return reviews.store(arrival, found, review) if found else []


def _remarks(run: Run, pull: PullRequest, review: Item) -> list[Item]:
    try:
        path = f"pulls/{pull.number}/reviews/{whole_number(review, 'id')}/comments"
        return run.get_all(path).items()
    except Missing:
        return []
