"""Holds a history and a remote against the promises. It knows none of the server's code."""

from tests.chaos.checks import answers, holds, landing, money, writes
from tests.chaos.checks.remote import Remote
from tests.chaos.history import REMOTE

OF_THE_HISTORY = (
    *(holds.two_holders, holds.stale_write, writes.lost_by_restore, writes.lost_write),
    *(writes.skipped_change, writes.stranded_task, writes.miscounted_comment),
    *(money.miscounted_usage, money.grant_over_budget, holds.grant_before_review),
    *(answers.odd_answer, answers.odd_exit),
)
OF_THE_REMOTE = (
    *(landing.unapproved_landing, landing.double_landing, landing.unchecked_landing),
    *(landing.grant_before_landing, landing.lost_push, landing.done_but_not_landed),
)


def violations(history):
    """By promise, each way in which it was broken. Empty if all were kept."""
    found = {check.__name__: list(check(history)) for check in OF_THE_HISTORY}
    if (history.folder / REMOTE).exists():
        remote = Remote(history.folder / REMOTE)
        found |= {check.__name__: list(check(history, remote)) for check in OF_THE_REMOTE}
    return {name: cases for name, cases in found.items() if cases}
