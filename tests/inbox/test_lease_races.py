from collections import Counter
from functools import partial

import pytest
from django.db import connection

from tests.support.factories import make_api
from tests.support.races import staged, together
from workspaces.models import LogEntry

pytestmark = pytest.mark.django_db(transaction=True)


def test_eight_racers_give_one_winner_100_times(boss):
    boss.update_settings(max_leases_per_agent=100)
    racers = [make_api() for _ in range(8)]
    for _ in range(100):
        task = boss.pool_issue()
        outcomes = together([partial(racer.claim_task, task_id=task) for racer in racers])
        (winner,) = [outcome["lease"]["agent"] for outcome in outcomes if "lease" in outcome]
        losers = [(o["code"], o["holder"]["agent"]) for o in outcomes if "lease" not in o]
        assert losers == [("held", winner)] * 7
        assert LogEntry.objects.filter(action="lease.granted", target=task).count() == 1


def test_ten_sessions_share_five_tasks(alpha, beta):
    tasks = [alpha.pool_issue() for _ in range(5)]
    sessions = [api.session(f"s{n}") for api in (alpha, beta) for n in range(5)]
    leases = [outcome["lease"] for outcome in together([s.claim_next_task for s in sessions])]
    assert Counter(lease and lease["task_id"] for lease in leases) == Counter(tasks + [None] * 5)


def test_racing_sessions_cannot_pass_their_agents_cap(boss, alpha):
    boss.update_agent(name="alpha", max_leases=2)
    for _ in range(6):
        boss.pool_issue()
    outcomes = together([alpha.session(f"s{n}").claim_next_task for n in range(6)])
    assert Counter(o.get("code") for o in outcomes) == {None: 2, "too_many_leases": 4}


@pytest.mark.parametrize("tasks", [1, 4])
def test_twins_of_one_request_get_one_lease(alpha, tasks):
    for _ in range(tasks):
        alpha.pool_issue()
    outcomes = together([partial(alpha.claim_next_task, request_id="r1")] * 4)
    assert outcomes == [outcomes[0]] * 4
    assert alpha.list_holds()["leases"] == [outcomes[0]["lease"]]


def test_two_tasks_for_one_spec_give_one_lease(alpha, beta):
    alpha.create_case(project="WEB", title="A case")
    for assignee in ("agent:alpha", "agent:beta"):
        alpha.assign_case(ref="WEB-T1", assignee=assignee, purpose="write_spec")
    outcomes = together([alpha.claim_next_task, beta.claim_next_task])
    assert len([outcome for outcome in outcomes if outcome["lease"]]) == 1


def test_first_claim_against_first_claim(alpha, beta):
    for first, second in ((alpha, beta), (beta, alpha)):
        ref = alpha.create_case(project="WEB", title="A case", automation="automated")["ref"]
        won, lost = staged(
            *(partial(a.claim_task, task_id=f"spec_gap:{ref}") for a in (first, second))
        )
        assert (won["lease"]["generation"], lost["code"]) == (1, "held")
        assert lost["holder"]["agent"] == first.agent.name


def test_a_heartbeat_before_the_expiry_beats_a_reclaim(clock, alpha, beta):
    task = alpha.pool_issue()
    lease = alpha.claim_task(task_id=task, ttl_seconds=60)["lease"]
    clock.advance(seconds=59)
    beat, reclaim = staged(
        partial(alpha.update, lease, "heartbeat"),
        partial(beta.claim_task, task_id=task),
        between=partial(clock.advance, seconds=2),
    )
    assert (beat["lease"]["state"], reclaim["code"]) == ("held", "held")


def test_a_reclaim_beats_a_late_heartbeat(clock, alpha, beta):
    task = alpha.pool_issue()
    lease = alpha.claim_task(task_id=task, ttl_seconds=60)["lease"]
    clock.advance(seconds=60)
    reclaim, beat = staged(beta.claim_next_task, partial(alpha.update, lease, "heartbeat"))
    assert (reclaim["lease"]["generation"], beat["code"]) == (2, "lease_lost")


def closings(boss):
    return {
        "issue": partial(boss.update_issue, ref="WEB-1", status="cancelled"),
        "deletion": partial(boss.delete_issue, ref="WEB-1"),
        "project": partial(boss.update_project, project="WEB", status="archived"),
        "project deletion": partial(boss.delete_project, project="WEB"),
    }


@pytest.mark.parametrize("closing", ["issue", "deletion", "project", "project deletion"])
@pytest.mark.parametrize("named", [True, False])
def test_a_grant_that_wins_against_closing_is_withdrawn(boss, alpha, closing, named):
    task = boss.pool_issue()
    claim = partial(alpha.claim_task, task_id=task) if named else alpha.claim_next_task
    grant, closed = staged(claim, closings(boss)[closing])
    assert "code" not in closed
    alpha.refused("lease_withdrawn").update(grant["lease"], "heartbeat")
    assert boss.list_holds()["leases"] == []


@pytest.mark.parametrize("closing", ["issue", "deletion", "project", "project deletion"])
@pytest.mark.parametrize("named", [True, False])
def test_closing_that_wins_leaves_nothing_to_grant(boss, alpha, closing, named):
    task = boss.pool_issue()
    claim = partial(alpha.claim_task, task_id=task) if named else alpha.claim_next_task
    _, answer = staged(closings(boss)[closing], claim)
    if named:
        assert answer["code"] == ("not_found" if "deletion" in closing else "not_in_pool")
    else:
        assert answer["lease"] is None
    assert boss.list_holds()["leases"] == []


def test_claim_next_waits_for_a_locked_task_rather_than_say_nothing(boss, alpha):
    task = boss.pool_issue()
    _, grant = staged(partial(boss.update_issue, ref="WEB-1", title="New"), alpha.claim_next_task)
    assert (grant["lease"]["task_id"], grant["task"]["title"]) == (task, "New")


def test_complete_against_revoke(boss, alpha):
    def race(order):
        lease = alpha.claim_task(task_id=boss.pool_issue())["lease"]
        complete = partial(alpha.update, lease, "complete")
        revoke = partial(boss.revoke_lease, task_id=lease["task_id"], generation=1)
        return staged(*[complete, revoke][::order])[::order]

    completed, revoked = race(1)
    assert completed["lease"]["state"] == revoked["lease"]["state"] == "completed"
    completed, revoked = race(-1)
    assert (completed["code"], revoked["lease"]["state"]) == ("lease_withdrawn", "withdrawn")
    statuses = [issue["status"] for issue in boss.list_issues(project="WEB")["items"]]
    assert statuses == ["in_review", "open"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_disabled_agent_is_left_holding_nothing(boss, alpha, order):
    boss.pool_issue()
    staged(
        *[alpha.claim_next_task, partial(boss.update_agent, name="alpha", disabled=True)][::order]
    )
    assert boss.list_holds()["leases"] == []


@pytest.mark.parametrize("order", [1, -1])
def test_an_issue_reopened_while_its_project_closes_is_not_offered(boss, order):
    boss.pool_issue(status="done")
    reopen = partial(boss.update_issue, ref="WEB-1", status="open")
    staged(*[reopen, closings(boss)["project"]][::order])
    assert boss.inbox() == []


def test_two_owners_cannot_both_step_down(boss):
    other = make_api("manage", member__role="owner", member__user__username="bo")
    _, second = staged(
        partial(boss.update_member, username="ana", role="admin"),
        partial(other.update_member, username="bo", role="admin"),
    )
    assert second["code"] == "conflict"


def test_no_update_of_a_hold_has_a_subquery(clock, boss, alpha):
    """PostgreSQL does not check a subquery again after waiting for a lock, so both would win."""
    task = boss.pool_issue()
    statements = []

    def note(execute, sql, *more):
        statements.append(sql)
        return execute(sql, *more)

    with connection.execute_wrapper(note):
        for action in ("heartbeat", "release", "complete"):
            alpha.update(alpha.claim_task(task_id=task, ttl_seconds=5)["lease"], action)
            alpha.start_work(target="WEB")
            clock.advance(seconds=10)
    for table in ("holds_hold", "inbox_task"):
        updates = [
            sql for sql in statements if sql.replace('"', "").split()[:2] == ["UPDATE", table]
        ]
        assert updates
        assert [sql for sql in updates if "SELECT" in sql] == []
