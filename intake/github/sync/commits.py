"""Reading what has reached the default branch since the last run."""

from itertools import takewhile
from urllib.parse import quote, urlencode

from intake.github import commits
from intake.github.arrival import Item, line, moment
from intake.github.sync.run import PAGE, Run
from intake.github.sync.trouble import Away, Declined, Forbidden
from intake.readers.json_values import dig, text_of
from tracker.branches import branch_name


def read(run: Run) -> None:
    connection = run.connection
    named = (connection.default_branch, branch_name(connection.project.default_branch))
    as_it_is = run.marks["repository"]["etag"]  # A push changes that.
    for branch in filter(None, dict.fromkeys(named)):
        try:
            if not as_it_is or run.marks.get(f"no branch {branch}") != as_it_is:
                _read_branch(run, branch)
        except Forbidden:
            raise
        except Declined:  # The repository is empty, or lacks that branch.
            run.mark(f"no branch {branch}", as_it_is)


def _read_branch(run: Run, branch: str) -> None:
    """The first run only notes where the branch stands: older commits have had their effect."""
    name = f"head of {branch}"
    mark = run.marks.get(name, {})
    query = urlencode({"sha": branch, "per_page": PAGE})
    answer = run.get(f"commits?{query}", mark.get("etag", ""))
    if answer.is_unchanged:
        return
    latest = answer.items()
    head = line(latest[0], "sha") if latest else ""
    if mark and head != mark["sha"]:
        new = _between(run, mark["sha"], head, latest)
        for start in range(0, len(new), PAGE):
            pushed = [_pushed(item) for item in new[start : start + PAGE]]
            run.store(commits.store, branch, pushed)
        run.did["commits"] += len(new)
    run.mark(name, {"sha": head, "etag": answer.etag})


def _between(run: Run, old: str, head: str, latest: list[Item]) -> list[Item]:
    """Oldest first. The list goes by date, so a merged branch's commits may lie below `old`."""
    try:
        if old and head:
            compared = f"compare/{quote(old, safe='')}...{quote(head, safe='')}"
            return run.get_all(compared, under="commits").items()
    except Declined:  # History was rewritten, and what is new in it cannot be told.
        if all(line(item, "sha") != old for item in latest):
            return []
    except Away:  # GitHub gives up on a very large comparison, every time.
        pass
    return list(takewhile(lambda item: line(item, "sha") != old, latest))[::-1]


def _pushed(item: Item) -> commits.Pushed:
    return commits.Pushed(
        line(item, "sha", most=64),
        text_of(dig(item, "commit", "message")),
        line(item, "commit", "author", "name"),
        moment(item, "commit", "committer", "date") or moment(item, "commit", "author", "date"),
    )
