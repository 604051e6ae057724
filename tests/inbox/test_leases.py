from datetime import datetime, timedelta

import pytest

from tests.support.factories import make_api

pytestmark = pytest.mark.on_both

TASK = "bug:WEB-1"


@pytest.fixture
def lease(clock, alpha):
    alpha.pool_issue()
    return alpha.claim_task(task_id=TASK, client="claude-code", ttl_seconds=60)["lease"]


def seconds_left(lease, clock):
    return (datetime.fromisoformat(lease["expires_at"]) - clock.now) / timedelta(seconds=1)


def test_the_time_to_live_is_900_seconds_unless_asked(clock, alpha):
    alpha.pool_issue()
    for ttl in (4, 8 * 3600 + 1):
        assert "ttl_seconds" in alpha.refused("invalid").claim_next_task(ttl_seconds=ttl)["errors"]
    assert seconds_left(alpha.claim_next_task()["lease"], clock) == 900


def test_the_holders_retry_gets_the_same_lease_unextended(clock, alpha, lease):
    clock.advance(seconds=30)
    again = alpha.claim_task(task_id=TASK, ttl_seconds=600)
    assert (again["lease"], again["already_yours"]) == (lease, True)


def test_a_heartbeat_moves_the_expiry_and_never_shortens_it(clock, alpha, lease):
    clock.advance(seconds=59)
    assert seconds_left(alpha.update(lease, "heartbeat")["lease"], clock) == 60
    assert seconds_left(alpha.update(lease, "heartbeat", ttl_seconds=500)["lease"], clock) == 500
    assert seconds_left(alpha.update(lease, "heartbeat", ttl_seconds=5)["lease"], clock) == 500
    clock.advance(seconds=499)
    assert alpha.inbox() == []


def test_a_dead_sessions_successor_is_told_when_and_then_wins(clock, alpha, lease):
    successor = alpha.session("s2")
    holder = successor.refused("held").claim_task(task_id=TASK)["holder"]
    assert (holder["session_id"], holder["expires_at"]) == ("s1", lease["expires_at"])
    clock.advance(seconds=60)
    assert successor.inbox() == [TASK]
    assert successor.claim_next_task()["lease"]["generation"] == 2


def test_held_tasks_are_listed_only_when_asked_for(beta, lease):
    assert beta.inbox() == []
    (row,) = beta.list_agent_inbox(include_held=True)["tasks"]
    assert (row["claim_args"], row["holder"]["agent"]) == (None, "alpha")
    assert beta.list_holds(agent="alpha", project="WEB", session_id="s1")["leases"] == [lease]
    assert beta.list_holds(agent="beta")["leases"] == []


ENDINGS = {
    "expired": lambda clock, boss, alpha, lease: clock.advance(seconds=60),
    "released": lambda clock, boss, alpha, lease: alpha.update(lease, "release"),
    "completed": lambda clock, boss, alpha, lease: alpha.update(lease, "complete"),
    "revoked": lambda clock, boss, *_: boss.revoke_lease(task_id=TASK, generation=1),
    "finished": lambda clock, boss, *_: boss.update_issue(ref="WEB-1", status="done"),
    "reassigned": lambda clock, boss, *_: boss.update_issue(ref="WEB-1", assignee="agent:boss"),
    "project_closed": lambda clock, boss, *_: boss.update_project(project="WEB", status="archived"),
    "deleted": lambda clock, boss, *_: boss.delete_issue(ref="WEB-1"),
}
ANSWERS = {
    "expired": ("lease_expired", "already_done", "lease_expired"),
    "released": ("lease_lost", "already_done", "lease_lost"),
    "completed": ("lease_lost", "already_done", "already_done"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_what_the_holder_is_told_after_each_ending(clock, boss, alpha, lease, ending):
    ENDINGS[ending](clock, boss, alpha, lease)
    log = boss.list_log()
    answers = ANSWERS.get(ending, ["lease_withdrawn"] * 3)
    for action, answer in zip(("heartbeat", "release", "complete"), answers, strict=True):
        if answer == "already_done":
            reply = alpha.update(lease, action, note="late")
            assert reply["already_done"]
            assert (reply["lease"]["state"], reply["lease"]["note"]) == (ending, None)
        else:
            problem = alpha.refused(answer).update(lease, action)
            assert problem.get("cause") == (None if ending in ANSWERS else ending)
    assert boss.list_log() == log


@pytest.mark.parametrize("ending", [name for name in ENDINGS if name != "deleted"])
def test_after_a_newer_grant_the_old_holder_is_told_to_stop(
    clock, boss, alpha, beta, lease, ending
):
    ENDINGS[ending](clock, boss, alpha, lease)
    boss.update_project(project="WEB", status="active")
    boss.update_issue(ref="WEB-1", status="open", assignee="any_agent")
    newer = beta.claim_task(task_id=TASK)["lease"]
    assert newer["generation"] == 2
    for action in ("heartbeat", "release", "complete"):
        problem = alpha.refused("lease_lost").update(lease, action)
        assert problem["next"].startswith("Stop")
        assert problem["holder"]["agent"] == "beta"
    assert boss.list_holds()["leases"] == [newer]


def test_nobody_else_can_update_a_lease(boss, alpha, lease):
    for stranger in (boss, alpha.session("s2")):
        stranger.refused("lease_lost").update(lease, "release")
    alpha.refused("lease_lost").update({**lease, "generation": 2}, "heartbeat")
    alpha.refused("not_found").update({**lease, "task_id": "bug:WEB-9"}, "heartbeat")


def test_claim_next_passes_over_what_this_session_released(clock, alpha, lease):
    alpha.update(lease, "release")
    clock.advance(minutes=10, seconds=-1)
    assert alpha.claim_next_task()["lease"] is None
    alpha.session("s2").update(alpha.session("s2").claim_next_task()["lease"], "release")
    clock.advance(seconds=1)
    assert alpha.claim_next_task()["lease"]["generation"] == 3


def test_a_revoked_holder_waits_ten_minutes(clock, boss, alpha, lease):
    boss.revoke_lease(task_id=TASK, generation=1, reason="Wrong approach")
    assert alpha.refused("lease_withdrawn").update(lease, "heartbeat")["reason"] == "Wrong approach"
    clock.advance(minutes=10, seconds=-1)
    assert "available_at" in alpha.refused("not_in_pool").claim_task(task_id=TASK)
    assert alpha.claim_next_task()["lease"] is None
    clock.advance(seconds=1)
    assert alpha.claim_task(task_id=TASK)["lease"]["generation"] == 2


def test_who_may_revoke(boss, alpha, beta, lease):
    beta.refused("forbidden").revoke_lease(task_id=TASK, generation=1)
    make_api(member=boss.agent.member).refused("forbidden").revoke_lease(task_id=TASK, generation=1)
    sibling = make_api(member=alpha.agent.member)
    assert sibling.revoke_lease(task_id=TASK, generation=1)["lease"]["state"] == "withdrawn"


def test_revoking_an_old_generation_spares_the_new_holder(boss, alpha, beta, lease):
    alpha.update(lease, "release")
    newer = beta.claim_next_task()["lease"]
    boss.refused("lease_lost").revoke_lease(task_id=TASK, generation=1)
    assert boss.list_holds()["leases"] == [newer]


def test_the_next_holder_receives_every_earlier_attempt(clock, alpha, beta, lease):
    pull = "https://example.com/pull/7"
    alpha.update(lease, "heartbeat", note="Found it", branch="fix/a", links=[pull])
    alpha.update(lease, "heartbeat", note="Opened a pull request", links=[pull])
    clock.advance(seconds=60)
    beta.update(beta.claim_next_task()["lease"], "release", note="Out of time")
    first, second = alpha.claim_next_task()["task"]["attempts"]
    assert (first["state"], first["branch"], first["links"]) == ("expired", "fix/a", [pull])
    assert first["note"] == "Found it\n\nOpened a pull request"
    assert (second["agent"], second["state"], second["note"]) == ("beta", "released", "Out of time")


def test_a_reopened_bug_is_new_work(clock, boss, alpha, lease):
    alpha.update(lease, "release", failed=True)
    clock.advance(days=5)
    alpha.update(alpha.claim_next_task()["lease"], "complete")
    boss.update_issue(ref="WEB-1", status="open")
    task = alpha.claim_next_task()["task"]
    assert (task["score"], task["failed_releases"], len(task["attempts"])) == (18, 0, 2)


def test_grants_and_endings_are_logged_but_heartbeats_are_not(clock, boss, alpha, beta, lease):
    alpha.update(lease, "heartbeat")
    clock.advance(seconds=90)
    beta.update(beta.claim_next_task()["lease"], "complete")
    entries = boss.list_log(action="lease")["items"][::-1]
    assert [(entry["action"], entry["actor"]) for entry in entries] == [
        ("lease.granted", "agent:alpha"),
        ("lease.expired", "system"),
        ("lease.granted", "agent:beta"),
        ("lease.completed", "agent:beta"),
    ]
    assert entries[1]["at"] == lease["expires_at"]


@pytest.mark.parametrize("deleted", ["case", "project"])
@pytest.mark.parametrize(
    ("source", "call", "arguments"),
    [
        ("assignment", "record_test_result", {"status": "passed"}),
        ("spec_gap", "attach_spec", {"spec": "tests/test_cart.py"}),
        ("failure_triage", "triage_failure", {"failure_kind": "flaky"}),
    ],
)
def test_finishing_deleted_work_is_refused_as_complete_is(
    boss, alpha, beta, deleted, source, call, arguments
):
    ref = boss.create_case(project="WEB", title="Cart", automation="automated")["ref"]
    boss.record_test_result(ref=ref, status="failed")
    boss.assign_case(ref=ref, assignee="any_agent")
    generation = alpha.claim_next_task(source=source)["lease"]["generation"]
    if deleted == "case":
        boss.delete_case(ref=ref)
    else:
        boss.delete_project(project="WEB")
    quoted = {"ref": ref, "generation": generation, **arguments}
    assert alpha.refused("lease_withdrawn").call(call, **quoted)["cause"] == "deleted"
    beta.refused("not_found").call(call, **quoted)
    alpha.refused("not_found").call(call, ref=ref, **arguments)


def test_of_old_attempts_only_those_that_left_something_are_shown(clock, alpha, lease, monkeypatch):
    monkeypatch.setattr("holds.attempts.NEWEST_SHOWN", 2)
    alpha.update(lease, "release", note="Look at the cache")
    for _ in range(5):
        clock.advance(hours=1)
        attempts = alpha.claim_task(task_id=TASK)["task"]["attempts"]
    assert [attempt["generation"] for attempt in attempts] == [1, 4, 5]


def test_a_spec_gap_hands_over_to_the_assignment_that_stands_in_for_it(alpha, beta):
    ref = alpha.create_case(project="WEB", title="Cart", automation="automated")["ref"]
    alpha.update(alpha.claim_next_task()["lease"], "release", branch="spec/cart")
    alpha.assign_case(ref=ref, assignee="any_agent", purpose="write_spec")
    task = beta.claim_task(task_id="assignment:WEB-A1")["task"]
    assert [attempt["branch"] for attempt in task["attempts"]] == ["spec/cart"]
