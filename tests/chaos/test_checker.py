"""What the checker allows for a stepping clock and a restore, on small written histories."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.chaos.checks.holds import two_holders
from tests.chaos.history import Call, History, Journal


def lease(generation, start, deadline):
    granted_at, expires_at = (
        datetime.fromtimestamp(at, UTC).isoformat() for at in (start, deadline)
    )
    times = {"granted_at": granted_at, "expires_at": expires_at, "ended_at": None}
    return {"lease": {"task_id": "bug:WEB-1", "generation": generation, **times}}


@pytest.mark.parametrize(
    ("step_at", "is_heard_again", "is_broken"),
    [(None, False, True), (50, False, True), (110, False, False), (110, True, True)],
    ids=["no step", "a step long before", "a step ended it", "it still worked"],
)
def test_a_grant_before_a_silent_holders_deadline(tmp_path, step_at, is_heard_again, is_broken):
    with closing(Journal(tmp_path)) as journal:
        journal.add_call(Call("alpha", "claim_task", {}, 100, 101, lease(1, 100, 120)))
        if step_at:
            journal.add("skew", began=step_at, ended=step_at + 2, seconds=30)
        journal.add_call(Call("beta", "claim_task", {}, 115, 116, lease(2, 115, 135)))
        if is_heard_again:
            journal.add_call(Call("alpha", "update_task_lease", {}, 117, 118, lease(1, 100, 137)))
    assert bool([*two_holders(History(tmp_path))]) == is_broken


@pytest.mark.parametrize(
    ("action", "sent", "is_broken"),
    [("release", 103, False), ("release", 110, True), ("heartbeat", 103, True)],
)
def test_a_grant_after_a_call_whose_answer_was_lost_with_the_database(
    tmp_path, action, sent, is_broken
):
    ending = {"task_id": "bug:WEB-1", "generation": 1, "action": action}
    with closing(Journal(tmp_path)) as journal:
        journal.add("restore", backup_began=90, reopened=150)
        journal.add_call(Call("alpha", "claim_task", {}, 100, 101, lease(1, 100, 120)))
        journal.add_call(Call("beta", "claim_task", {}, 105, 106, lease(2, 105, 125)))
        journal.add_call(Call("alpha", "update_task_lease", ending, sent, 151, {}, "not_found"))
    assert bool([*two_holders(History(tmp_path))]) == is_broken
