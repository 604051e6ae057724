"""Reading issues, their blockers and their sub-issues, and noticing those that have gone."""

from collections import Counter
from functools import partial

from intake.github import issues, rereading
from intake.github.arrival import (
    Arrival,
    Item,
    line,
    number_in,
    origins,
    origins_by_number,
    own_origins,
    whole_number,
)
from intake.github.issues import RemoteIssue, RepositoryImporter
from intake.github.sync import lists, repository
from intake.github.sync.run import Run
from intake.github.sync.trouble import Missing, Moved
from intake.imports.plans import AWAITED_PARENT, Plan
from intake.models import GitHubConnection, GitHubReread, IssueOrigin
from intake.readers import github
from intake.readers.records import Ties
from operations.bulk import chunks

ISSUES = lists.Listing("issues", "state=all&", "number")
STORED_AT_ONCE = 50
"""On SQLite a claim waits for the transaction."""
MOST_REREADS = 3
"""Of one issue in one run, so that a stream of events about it cannot hold up the rest."""
BLOCKERS, CHILDREN = "issue_dependencies_summary", "sub_issues_summary"
LINKS_SEEN, BLOCKS = "links_seen", "blocks"


def read(run: Run) -> None:
    take = partial(store, run)
    lists.read_latest(run, ISSUES, take)
    if (listed := lists.read_round(run, ISSUES, take)) is not None and not run.hides_issues:
        keys = own_origins(run.connection).values_list("key", flat=True).iterator()
        unlisted = [n for key in keys if (n := number_in(run.connection, key)) not in listed]
        for numbers in chunks(unlisted):
            run.store(rereading.ask, dict.fromkeys(numbers))
    reread(run)


def store(run: Run, items: list[Item]) -> None:
    items = sorted(items, key=lambda item: whole_number(item, "number"))
    for start in range(0, len(items), STORED_AT_ONCE):
        _count(run, run.store(_store, items[start : start + STORED_AT_ONCE]))


def _store(arrival: Arrival, items: list[Item]) -> list[Plan]:
    """A list only counts an issue's links. It is held back for new ones until they are read."""
    connection = arrival.connection
    read = ((issues.read(connection, item), item) for item in items)
    by_number = {each.number: (each, item) for each, item in read if each}
    known = origins_by_number(connection, set(by_number))
    due: dict[int, Item | None] = {}
    for number, (each, item) in by_number.items():
        remembered, ties = known[number].remembered if number in known else {}, each.record.ties
        if ties is None or (number in known and known[number].row_id is None):
            continue
        links = _links_counted(item)
        if links != remembered.get(LINKS_SEEN, []):
            due[number] = item
        elif links:
            ties.blockers_counted = ties.children_counted = None
        due = dict.fromkeys(_relatives_in_doubt(connection, each, item, known.get(number))) | due
    plans = RepositoryImporter.of(arrival).take(each for each, _ in by_number.values())
    rereading.ask(arrival, due)
    return plans


def _links_counted(item: Item) -> list[str | int]:
    """Of an issue whose links matter. While this stays the same, they are not read again."""
    blockers = [whole_number(item, BLOCKERS, name) for name in ("total_blocked_by", "blocked_by")]
    children, finished = (whole_number(item, CHILDREN, name) for name in ("total", "completed"))
    do_matter = any([*blockers, children]) if line(item, "state") == "open" else children > finished
    return [line(item, "updated_at"), *blockers, children, finished] if do_matter else []


def _relatives_in_doubt(
    connection: GitHubConnection, remote: RemoteIssue, item: Item, origin: IssueOrigin | None
) -> set[int]:
    """Another issue's counts stay the same when one of its links takes the place of this one."""
    keys, remembered = [], origin.remembered if origin else {}
    if "parent_issue_url" not in item:
        keys += [remembered.get("parent", ""), remembered.get(AWAITED_PARENT, "")]
    blocks = whole_number(item, BLOCKERS, "total_blocking")
    if blocks != remembered.get(BLOCKS, 0):
        remote.to_remember[BLOCKS] = blocks
        if origin and origin.row_id:
            waiting = origins(connection).filter(row__blocks__blocker=origin.row_id)
            keys += waiting.values_list("key", flat=True)
    return {number_in(connection, key) for key in keys} - {0}


def reread(run: Run) -> None:
    """What this brings to light is read too."""
    times: Counter[int] = Counter()
    last = 0
    while due := run.sync.rereads.filter(pk__gt=last).order_by("pk").first():
        last = due.pk
        times[due.number] += 1
        if times[due.number] <= MOST_REREADS:
            _reread(run, due)


def _reread(run: Run, due: GitHubReread) -> None:
    item = due.item or fetch(run, due.number)
    blockers = children = None
    if item and line(item, "state") == "open":
        counts = "total_blocked_by", "blocked_by"
        blockers = _linked(run, item, BLOCKERS, counts, "dependencies/blocked_by")
    if item:
        children = _linked(run, item, CHILDREN, ("total",), "sub_issues")

    def take(arrival: Arrival) -> list[Plan]:
        plans = _store_with_links(arrival, item, blockers, children) if item else []
        # What was asked for meanwhile has a new id, and stays.
        run.sync.rereads.filter(pk=due.pk).delete()
        return plans

    _count(run, run.store(take))


def refresh(run: Run, number: int) -> None:
    if item := fetch(run, number):
        store(run, [item])


def fetch(run: Run, number: int) -> Item | None:
    """None if it was deleted or transferred, which is then stored."""
    try:
        return run.get(f"issues/{number}").item()
    except (Missing, Moved):
        name = run.connection.repository
        repository.find(run)  # It answers in the same way if the whole repository has gone.
        if run.connection.repository != name:
            return fetch(run, number)
    if not run.hides_issues:
        gone = [issues.gone(run.connection, number)]
        _count(run, run.store(lambda arrival: RepositoryImporter.of(arrival).take(gone)))
    return None


def _linked(
    run: Run, item: Item, summary: str, counts: tuple[str, ...], route: str
) -> list[Item] | None:
    """None if the server does not say."""
    if not isinstance(item.get(summary), dict):
        return None
    if not any(whole_number(item, summary, count) for count in counts):
        return []
    try:
        return run.get_all(f"issues/{whole_number(item, 'number')}/{route}").items()
    except (Missing, Moved):
        return None


def _store_with_links(
    arrival: Arrival, item: Item, blockers: list[Item] | None, children: list[Item] | None
) -> list[Plan]:
    connection = arrival.connection
    remote = issues.read(connection, item if blockers is None else item | {"blockedBy": blockers})
    if remote is None:
        return []
    here = {
        n: each for each in [*(blockers or ()), *(children or ())] if (n := _own(connection, each))
    }
    here[remote.number] = item
    known = origins_by_number(connection, set(here))
    plans = _store(arrival, [each for number, each in here.items() if number not in known])
    importer = RepositoryImporter.of(arrival)
    if children is not None:
        linked = importer.children_of(remote.number)
        numbers = {_own(connection, each) for each in children} - {0}
        plans += importer.set_parent(sorted(linked - numbers), "")
        plans += importer.set_parent(sorted(numbers - linked), remote.record.key)
    ties = remote.record.ties = remote.record.ties or Ties()
    ties.open_elsewhere = [key for key, mention in ties.mentions.items() if mention.is_open]
    remote.to_remember[LINKS_SEEN] = _links_counted(item)
    return plans + importer.take([remote])


def _own(connection: GitHubConnection, item: Item) -> int:
    return number_in(connection, github.key_in(line(item, "html_url", most=2_000)))


def _count(run: Run, plans: list[Plan]) -> None:
    for plan in plans:
        if plan.row and plan.action == "created":
            run.created.add(plan.row.pk)
        elif plan.row and plan.changes:
            run.updated.add(plan.row.pk)
