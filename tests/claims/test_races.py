"""Each race is staged in both orders: the leader stays uncommitted until its rival waits."""

import pytest

from claims.sweep import sweep
from tests.claims.reading import actions, close, read, read_target, standing
from tests.support.races import staged

pytestmark = [pytest.mark.only_on("postgresql"), pytest.mark.django_db(transaction=True)]

TASK = "bug:WEB-1"


class Race:
    """`race(left, right)` gives their outcomes in that order, whichever of them leads."""

    def __init__(self, left_leads):
        self.left_leads = left_leads

    def __call__(self, left, right, **options):
        if self.left_leads:
            return staged(left, right, **options)
        return staged(right, left, **options)[::-1]


@pytest.fixture(params=["left leads", "right leads"])
def race(request):
    return Race(request.param == "left leads")


def holders(api):
    holds = api.list_holds()
    return [hold["agent"] for hold in holds["leases"] + holds["claims"]]


def take_over(api, target):
    return lambda: api.start_work(target=target, take_over=True)


def test_lease_and_start(race, alpha, beta, issue):
    lease, start = race(
        lambda: alpha.claim_task(task_id=TASK), lambda: beta.start_work(target=issue)
    )
    winner, lost = ("alpha", start) if race.left_leads else ("beta", lease)
    assert (lost["code"], lost["holder"]["agent"], holders(alpha)) == ("held", winner, [winner])


def test_claim_next_and_start(race, alpha, beta, issue):
    lease, start = race(alpha.claim_next_task, lambda: beta.start_work(target=issue))
    if race.left_leads:
        assert (start["code"], holders(alpha)) == ("held", ["alpha"])
    else:
        assert (lease["lease"], holders(alpha)) == (None, ["beta"])


def test_start_and_start(race, alpha, beta, target):
    left, right = race(
        lambda: alpha.start_work(target=target), lambda: beta.start_work(target=target)
    )
    winner, lost = ("alpha", right) if race.left_leads else ("beta", left)
    assert (lost["code"], lost["holder"]["agent"], holders(alpha)) == ("held", winner, [winner])
    assert actions() == ["started"]


@pytest.mark.parametrize(("ref", "closed"), [("WEB", "WEB"), ("WEB-1", "WEB-1"), ("WEB-1", "WEB")])
def test_start_and_close(race, boss, alpha, issue, ref, closed):
    start, closing = race(lambda: alpha.start_work(target=ref), lambda: close(boss, closed))
    assert (closing["status"], holders(boss)) == ("cancelled", [])
    if race.left_leads:
        assert standing(boss, start["claim"]) == ("ended", "closed")
    else:
        assert start["code"] == "target_closed"


def test_takeover_and_activity(race, clock, alpha, sibling, target, claim):
    clock.advance(minutes=15)
    taken, edit = race(take_over(sibling, target), lambda: alpha.work(claim, "edit"))
    if race.left_leads:
        assert (edit["code"], holders(alpha)) == ("claim_lost", ["sibling"])
    else:
        assert (taken["code"], holders(alpha)) == ("takeover_too_early", ["alpha"])


def test_takeover_and_takeover(race, clock, alpha, sibling, target, claim):
    clock.advance(minutes=15)
    left, right = race(take_over(sibling, target), take_over(alpha.session("s2"), target))
    winner, lost = ("sibling", right) if race.left_leads else ("alpha", left)
    assert (lost["code"], holders(alpha)) == ("takeover_too_early", [winner])
    assert actions() == ["started", "taken_over", "started"]


def test_takeover_and_merge(race, clock, alpha, sibling, target, claim):
    clock.advance(minutes=15)
    taken, merge = race(
        take_over(sibling, target), lambda: alpha.work(claim, "merged", commit="abc", close=True)
    )
    finished = read_target(alpha, target)["status"] in ("done", "completed")
    if race.left_leads:
        assert (merge["code"], holders(alpha), finished) == ("claim_lost", ["sibling"], False)
    else:
        assert (taken["code"], holders(alpha), finished) == ("target_closed", [], True)


def test_resume_and_takeover(race, clock, alpha, sibling, target):
    token = alpha.start_work(target=target)["resume_token"]
    clock.advance(minutes=15)
    resumed, taken = race(
        lambda: alpha.session("s2").start_work(target=target, resume_token=token),
        take_over(sibling, target),
    )
    if race.left_leads:
        assert (taken["code"], holders(alpha)) == ("takeover_too_early", ["alpha"])
    else:
        assert (resumed["code"], holders(alpha)) == ("held", ["sibling"])


def test_sweep_and_activity(race, clock, alpha, claim):
    """Leading activity is just in time, and the sweep finds the deadline that it is moving."""
    clock.advance(hours=48, seconds=0 if race.left_leads else -1)
    swept, edit = race(
        sweep, lambda: alpha.work(claim, "edit"), between=lambda: clock.advance(seconds=1)
    )
    if race.left_leads:
        assert (swept, edit["code"], actions()) == (1, "claim_ended", ["started", "abandoned"])
    else:
        assert (swept, read(alpha, claim)["state"], actions()) == (0, "in_execution", ["started"])


def test_sweep_and_start(race, clock, beta, target, claim):
    clock.advance(hours=48)
    swept, _ = race(sweep, lambda: beta.start_work(target=target))
    assert (swept, holders(beta)) == (int(race.left_leads), ["beta"])
    assert actions() == ["started", "abandoned", "started"]


def test_sweep_and_sweep(clock, claim):
    clock.advance(hours=48)
    assert staged(sweep, sweep) == (1, 0)
    assert actions() == ["started", "abandoned"]


@pytest.mark.parametrize("quiet_hours", [1, 13])
def test_idle_time_change_and_activity(race, clock, boss, alpha, claim, quiet_hours):
    clock.advance(hours=quiet_hours)
    _, edit = race(
        lambda: boss.update_settings(abandon_after_hours=12), lambda: alpha.work(claim, "edit")
    )
    if race.left_leads and quiet_hours > 12:
        assert edit["code"] == "claim_ended"
    else:
        clock.advance(hours=12, microseconds=-1)
        assert read(boss, claim)["state"] == "idle"
        clock.advance(microseconds=1)
    assert (read(boss, claim)["state"], boss.inbox()) == ("abandoned", [TASK])


def test_idle_time_change_and_start(race, clock, boss, alpha):
    _, start = race(
        lambda: boss.update_settings(abandon_after_hours=12), lambda: alpha.start_work(target="WEB")
    )
    clock.advance(hours=12)
    assert read(boss, start["claim"])["state"] == "abandoned"


@pytest.mark.parametrize("quiet_minutes", [1, 15])
def test_release_request_and_merge(race, clock, boss, alpha, issue, quiet_minutes):
    claim = alpha.start_work(target=issue)["claim"]
    clock.advance(minutes=quiet_minutes)
    _, merge = race(
        lambda: boss.request_release(claim_id=claim["claim_id"]),
        lambda: alpha.work(claim, "merged", commit="abc"),
    )
    stopped_first = race.left_leads and quiet_minutes == 15
    assert standing(boss, claim) == ("ended", "stopped" if stopped_first else "merged")
    assert (merge["already_done"], merge["claim"]["commit"]) == (stopped_first, "abc")
    assert ("release_requested" in actions()) == race.left_leads
    assert boss.get_issue(ref=issue)["status"] == "done"


@pytest.mark.parametrize("hold", ["claim", "lease"])
def test_late_finish_and_new_hold(race, clock, alpha, beta, issue, hold):
    claim = alpha.start_work(target=issue)["claim"]
    clock.advance(hours=48)
    merge, new = race(
        lambda: alpha.work(claim, "merged", commit="abc"),
        lambda: beta.start_work(target=issue) if hold == "claim" else beta.claim_task(task_id=TASK),
    )
    status = beta.get_issue(ref=issue)["status"]
    if race.left_leads:
        refusal = "target_closed" if hold == "claim" else "not_in_pool"
        assert (new["code"], status, holders(beta)) == (refusal, "done", [])
    else:
        assert (merge["code"], status, holders(beta)) == ("claim_lost", "open", ["beta"])
