"""An expired lease goes on if nobody held its task in between."""

import pytest

from hosting import verify
from tests.support.beat import run_upkeep
from tests.support.races import staged
from tests.unattended.reports import report


@pytest.fixture
def expired(clock, boss, alpha):
    lease = alpha.claim_task(task_id=boss.pool_issue())["lease"]
    alpha.update(lease, "heartbeat", branch="fix-tax")
    clock.advance(hours=1)
    return lease


def resume(api, lease):
    return api.claim_task(task_id=lease["task_id"], resume_generation=lease["generation"])


@pytest.mark.parametrize("recorded", [False, True])
def test_it_carries_on_and_its_first_generation_still_names_it(
    clock, boss, alpha, expired, recorded
):
    for generation in (2, 3, 4, 5):
        if recorded:
            run_upkeep()
        alpha.refused("lease_expired").update(expired, "heartbeat")
        grant = resume(alpha, expired)
        assert (grant["lease"]["generation"], grant["lease"]["branch"]) == (generation, "fix-tax")
        assert grant["task"]["expiries"] == 0
        assert resume(alpha, expired)["already_yours"]
        clock.advance(hours=1)
    resume(alpha, expired)
    alpha.session("s2").refused("lease_lost").update(expired, "complete")
    assert alpha.update(expired, "complete")["lease"]["generation"] == 6
    assert alpha.update(expired, "complete")["already_done"]
    assert boss.get_issue(ref="WEB-1")["status"] == "in_review"
    assert list(verify.faults()) == []


def test_a_plain_new_lease_does_not_answer_to_the_old_generation(alpha, expired):
    alpha.claim_task(task_id=expired["task_id"])
    alpha.refused("lease_lost").update(expired, "complete")


def test_only_its_holder_resumes_it(alpha, beta, expired):
    for other in (beta, alpha.session("s2")):
        resume(other.refused("lease_lost"), expired)


def test_another_lease_in_between_ends_it(alpha, beta, expired):
    beta.update(beta.claim_next_task()["lease"], "release")
    resume(alpha.refused("lease_lost"), expired)
    assert alpha.inbox() == [expired["task_id"]]


def test_another_claim_in_between_ends_it(alpha, beta, expired):
    beta.work(beta.start_work(target="WEB-1")["claim"], "release")
    resume(alpha.refused("lease_lost"), expired)


def test_work_that_was_closed_meanwhile_is_not_resumed(boss, alpha, expired):
    boss.update_issue(ref="WEB-1", status="cancelled")
    assert resume(alpha.refused("not_in_pool"), expired)["cause"] == "finished"
    boss.update_issue(ref="WEB-1", status="open")
    resume(alpha.refused("lease_lost"), expired)
    boss.delete_issue(ref="WEB-1")
    assert resume(alpha.refused("not_in_pool"), expired)["cause"] == "deleted"


def test_a_revoked_lease_is_not_resumed(boss, alpha, expired):
    lease = resume(alpha, expired)["lease"]
    boss.revoke_lease(task_id=lease["task_id"], generation=lease["generation"])
    resume(alpha.refused("lease_withdrawn"), expired)


def test_what_would_not_have_ended_a_live_lease_is_no_obstacle(boss, alpha, expired):
    boss.update_settings(max_expiries=1)
    run_upkeep()
    boss.update_project(project="WEB", paused=True)
    alpha.update(resume(alpha, expired)["lease"], "release")
    boss.update_project(project="WEB", paused=False)
    assert boss.inbox() == [expired["task_id"]]


def test_resumed_triage_settles_only_the_failures_that_it_first_saw(clock, boss, alpha):
    boss.upload_report(project="WEB", file=report([1]))
    lease = alpha.claim_next_task()["lease"]
    clock.advance(hours=1)
    boss.upload_report(project="WEB", file=report([1]), run="2")
    resume(alpha, lease)
    verdict = alpha.triage_failure(ref="WEB-T1", generation=1, failure_kind="flaky")
    assert (verdict["triaged"], boss.inbox()) == (1, [lease["task_id"]])


@pytest.mark.parametrize("resumer_first", [True, False])
def test_a_resumption_and_a_rival_have_one_winner(
    transactional_db, alpha, beta, expired, resumer_first
):
    calls = [lambda: resume(alpha, expired), lambda: beta.claim_task(task_id=expired["task_id"])]
    won, lost = staged(*calls if resumer_first else calls[::-1])
    assert (won["lease"]["generation"], lost["status"]) == (2, 409)
