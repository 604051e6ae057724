"""Reading the repository's comments, and noticing those that were deleted."""

import re
from functools import partial

from intake.github import comments
from intake.github.arrival import Item, line, origins_by_number, whole_number
from intake.github.sync import issues, lists, people, repository
from intake.github.sync.run import Run
from intake.github.sync.trouble import Missing

COMMENTS = lists.Listing(comments.LISTING)
ON_A_PULL_REQUEST = re.compile(r"/pull/\d+(#[^/]*)?$")
NO_TIE = ("NONE", "FIRST_TIMER", "FIRST_TIME_CONTRIBUTOR", "MANNEQUIN")


def read(run: Run) -> None:
    take = partial(_take, run)
    lists.read_latest(run, COMMENTS, take)
    if (listed := lists.read_round(run, COMMENTS, take)) is not None and not run.hides_issues:
        stored = comments.brought_by(run.connection).values_list("source_id", flat=True)
        ids = (whole_number(each.removeprefix(comments.SOURCE_ID)) for each in stored.iterator())
        for comment_id in [each for each in ids if each not in listed]:
            _delete_if_gone(run, comment_id)


def _take(run: Run, items: list[Item]) -> None:
    on_issues = (
        item for item in items if not ON_A_PULL_REQUEST.search(line(item, "html_url", most=2_000))
    )
    found = [(each, item) for item in on_issues if (each := comments.read(item))]
    numbers = {each.number for each, _ in found}
    for number in sorted(numbers - origins_by_number(run.connection, numbers).keys()):
        issues.refresh(run, number)
    settled = comments.as_stored(run.connection, [each for each, _ in found])
    new = [(each, item) for each, item in found if each.id not in settled]
    # A public repository's past may have more strangers than an hour has requests.
    is_the_past = not lists.has_gone_round(run, COMMENTS)
    for each, item in new:
        is_stranger = is_the_past and line(item, "author_association") in NO_TIE
        each.may_write = not is_stranger and bool(people.may_write(run, item))
    if new:
        run.did["comments"] += run.store(comments.store, [each for each, _ in new], is_current=True)


def _delete_if_gone(run: Run, comment_id: int) -> None:
    try:
        run.get(f"issues/comments/{comment_id}")
    except Missing:
        repository.find(run)  # It answers in the same way if the whole repository has gone.
        # Its issue may be what has gone, and then the thread stays.
        number = comments.number_of_issue(run.connection, comment_id)
        if number and issues.fetch(run, number):
            run.did["comments"] += run.store(comments.delete, comment_id)
