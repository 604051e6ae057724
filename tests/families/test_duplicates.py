import pytest

from tests.support.factories import make_api
from tests.support.races import staged


@pytest.fixture
def waiting(boss, task):
    """WEB-3, which waits for WEB-2."""
    boss.pool_issue()
    return boss.pool_issue(blocked_by=["WEB-2"])


def test_a_duplicate_is_cancelled_and_passes_on_what_it_blocked(boss, task, waiting):
    duplicate = boss.update_issue(ref="WEB-2", duplicate_of="WEB-1")
    assert (duplicate["status"], duplicate["duplicate_of"]) == ("cancelled", "WEB-1")
    assert (boss.get_issue(ref="WEB-3")["blocked_by"], boss.inbox()) == (["WEB-1"], [task])
    boss.update_issue(ref="WEB-1", status="done")
    assert boss.inbox() == [waiting]


def test_every_link_to_a_duplicate_leads_to_the_first_original(boss, waiting):
    boss.update_issue(ref="WEB-2", duplicate_of="WEB-1")
    boss.pool_issue(duplicate_of="WEB-2"), boss.pool_issue(blocked_by=["WEB-2"]), boss.pool_issue()
    boss.update_issue(ref="WEB-1", duplicate_of="WEB-6")
    shown = boss.list_issues(project="WEB")["items"]
    links = [each["duplicate_of"] or each["blocked_by"] for each in shown]
    assert links == ["WEB-6", "WEB-6", ["WEB-6"], "WEB-6", ["WEB-6"], []]
    assert boss.inbox() == ["bug:WEB-6"]


def test_an_original_does_not_come_to_wait_for_itself(boss, task, waiting):
    boss.update_issue(ref="WEB-2", duplicate_of="WEB-3")
    assert set(boss.inbox()) == {task, waiting}


def test_a_duplicate_that_would_make_a_cycle_changes_nothing(boss, waiting):
    boss.update_issue(ref="WEB-1", blocked_by=["WEB-3"])
    boss.pool_issue(duplicate_of="WEB-2")
    before = boss.list_issues(project="WEB")
    for original in ("WEB-1", "WEB-2", "WEB-4"):
        problem = boss.refused("invalid").update_issue(ref="WEB-2", duplicate_of=original)
        assert "cycle" in problem["errors"]["duplicate_of"][0]
    boss.refused("invalid").update_issue(ref="WEB-1", duplicate_of="WEB-2", status="open")
    boss.refused("not_found").update_issue(ref="WEB-1", duplicate_of="WEB-9")
    assert boss.list_issues(project="WEB") == before


@pytest.mark.parametrize("edit", [{"duplicate_of": None}, {"status": "open"}])
def test_undoing_either_half_undoes_the_other(boss, task, edit):
    duplicate = boss.pool_issue(duplicate_of="WEB-1")
    issue = boss.update_issue(ref="WEB-2", **edit)
    assert (issue["status"], issue["duplicate_of"]) == ("open", None)
    assert duplicate in boss.inbox()


def test_marking_anothers_held_issue_needs_a_manager(boss, alpha, beta, waiting):
    lease = alpha.claim_task(task_id="bug:WEB-2")["lease"]
    beta.refused("forbidden").update_issue(ref="WEB-2", duplicate_of="WEB-1")
    boss.update_issue(ref="WEB-2", duplicate_of="WEB-1")
    alpha.refused("lease_withdrawn").update(lease, "heartbeat")


def test_a_limited_key_passes_on_no_blocker_of_another_project(boss, waiting):
    boss.create_project(key="API", name="The API")
    boss.pool_issue(project="API", blocked_by=["WEB-2"])
    limited = make_api(name="limited", project="WEB")
    limited.refused("forbidden").update_issue(ref="WEB-2", duplicate_of="WEB-1")


def test_fixing_the_original_asks_for_a_rerun_of_what_its_duplicate_failed(boss, task, waiting):
    boss.create_case(project="WEB", title="Pays")
    boss.record_test_result(ref="WEB-T1", status="failed", message="boom")
    boss.triage_failure(ref="WEB-T1", bug="WEB-2")
    boss.update_issue(ref="WEB-2", duplicate_of="WEB-1")
    boss.update_issue(ref="WEB-1", status="done")
    assert boss.get_case(ref="WEB-T1")["needs_reverify"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_duplicate_marked_as_its_original_finishes_blocks_nothing(
    transactional_db, boss, waiting, order
):
    calls = [
        lambda: boss.update_issue(ref="WEB-2", duplicate_of="WEB-1"),
        lambda: boss.update_issue(ref="WEB-1", status="done"),
    ]
    staged(*calls[::order])
    assert boss.inbox() == [waiting]
