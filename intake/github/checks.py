"""The checks on a pull request's last commit: commit statuses, and the runs of Apps and Actions."""

from collections.abc import Iterable

from intake.github.arrival import Item, line, moment, values
from intake.models import PullRequest
from intake.readers.json_values import text_of

STATUSES, RUNS = "statuses", "check_runs"
MOST_CHECKS = 200
PASSES = ("success", "neutral", "skipped")


def replace(pull: PullRequest, kind: str, items: Iterable[Item]) -> bool:
    """With all of that kind, as the sync has just read them. True if that is a change."""
    old = pull.results.get(kind, {})
    pull.results[kind] = {}
    for item in items:
        add(pull, kind, item)
    return pull.results[kind] != old


def add(pull: PullRequest, kind: str, item: Item) -> bool:
    """Unless a later result of that check is known. The caller saves."""
    known = pull.results.setdefault(kind, {})
    name, result = _read_status(item) if kind == STATUSES else _read_run(item)
    last = known.get(name)
    if not name or (_order(last) > _order(result) if last else len(known) >= MOST_CHECKS):
        return False
    known[name] = result
    return result != last


def _order(result: Item) -> tuple[float, bool]:
    return result["at"], result["state"] != "pending"


def _read_status(item: Item) -> tuple[str, Item]:
    state = line(item, "state")
    state = state if state in ("success", "pending") else "failure"
    return line(item, "context"), _result(state, item, "target_url", "updated_at")


def _read_run(item: Item) -> tuple[str, Item]:
    state = "success" if line(item, "conclusion") in PASSES else "failure"
    state = state if line(item, "status") == "completed" else "pending"
    return line(item, "name"), _result(state, item, "html_url", "started_at")


def _result(state: str, item: Item, link: str, time: str) -> Item:
    at = moment(item, time)
    url = values().url(text_of(item.get(link)))
    return {"state": state, "url": url, "at": at.timestamp() if at else 0}
