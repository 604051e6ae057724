"""Each race in both orders, with the first call uncommitted while the second runs into it."""

from functools import partial

import pytest

from tests.reviews.conftest import MERGED, ONE, REF, TWO
from tests.support.races import staged

pytestmark = [
    pytest.mark.usefixtures("transactional_db"),
    pytest.mark.parametrize("first_wins", [True, False]),
]


def race(first, second, first_wins):
    return staged(first, second) if first_wins else staged(second, first)[::-1]


def test_approval_against_a_new_push(team, first_wins):
    team.build()
    approve = partial(team.reviewer.review_issue, **team.to_review(), verdict="approve")
    claim = team.author.start_work(target="WEB-1")["claim"]
    verdict, _ = race(approve, partial(team.author.work, claim, "complete", commit=TWO), first_wins)
    if first_wins:
        assert verdict["approved_commit"] == ONE
    else:
        assert verdict["code"] == "lease_withdrawn"
    assert (team.issue["commit"], team.issue["approved"]) == (TWO, False)
    assert team.offered() == ["review:WEB-1"]


def test_two_verdicts(team, first_wins):
    team.build()
    changes = partial(
        team.reviewer.review_issue, **team.to_review(), verdict="request_changes", note="No"
    )
    approve = partial(team.boss.review_issue, **REF, verdict="approve", commit=ONE)
    agents, managers = race(changes, approve, first_wins)
    if first_wins:
        assert (managers["code"], team.offered()) == ("conflict", ["bug:WEB-1"])
    else:
        assert (agents["code"], team.offered()) == ("lease_withdrawn", ["merge:WEB-1"])
    assert len(team.logged("issue.approved") + team.logged("issue.changes_requested")) == 1


@pytest.mark.parametrize("status", ["cancelled", "open"])
def test_landing_against_cancelling_and_reopening(team, status, first_wins):
    team.build()
    team.review()
    confirm = partial(team.lander.confirm_merge, **team.to_land())
    landing, _ = race(confirm, partial(team.boss.update_issue, **REF, status=status), first_wins)
    assert landing["status"] == ("done" if first_wins else status)
    assert confirm()["already_done"]
    assert (team.issue["status"], team.issue["merged_commit"]) == (status, MERGED)
    assert team.alerts() == ([] if first_wins else [("WEB-1", "landed_late")])
    assert len(team.logged("issue.landed" if first_wins else "issue.landed_late")) == 1
    assert team.offered() == ["bug:WEB-1" if status == "open" else "bug:WEB-2"]
