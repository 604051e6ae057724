"""What the checker allows for a clock that stepped, on histories that are written out."""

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
