"""What is in the inbox, and how each of the four sources is finished."""

import pytest

TRIAGE, GAP = "failure_triage:WEB-T1", "spec_gap:WEB-T1"


@pytest.fixture
def case(boss):
    return boss.create_case(project="WEB", title="Checkout works", steps="Pay.")["ref"]


def test_a_bug_is_finished_by_complete_and_keeps_its_assignee(alpha):
    task = alpha.pool_issue(description="It breaks.", repro_command="make repro")
    alpha.create_issue(project="WEB", title="Not pooled")
    row = alpha.list_agent_inbox(session_id="s1")["tasks"]
    assert [r["claim_args"] for r in row] == [{"task_id": task, "session_id": "s1"}]
    grant = alpha.claim_task(**row[0]["claim_args"])
    assert grant["task"]["repro_command"] == "make repro"
    assert alpha.update(grant["lease"], "complete")["lease"]["state"] == "completed"
    issue = alpha.get_issue(ref="WEB-1")
    assert (issue["status"], issue["assignee"]) == ("in_review", "any_agent")
    assert alpha.inbox() == []
    assert alpha.get_task(task_id=task)["task"]["attempts"][0]["state"] == "completed"
    assert alpha.refused("not_in_pool").claim_task(task_id=task)["cause"] == "finished"
    assert alpha.refused("not_in_pool").claim_task(task_id="bug:WEB-2")["cause"] == "reassigned"
    alpha.refused("not_found").claim_task(task_id="bug:WEB-3")


def test_a_run_assignment_is_finished_by_its_holders_result(alpha, beta, case):
    assert alpha.assign_case(ref=case, assignee="any_agent")["ref"] == "WEB-A1"
    assert alpha.assign_case(ref=case, assignee="any_agent")["ref"] == "WEB-A1"
    lease = alpha.claim_next_task()["lease"]
    assert "record_test_result" in alpha.refused("work_not_done").update(lease, "complete")["next"]
    beta.record_test_result(ref=case, status="passed")
    beta.refused("lease_lost").record_test_result(ref=case, status="passed", generation=1)
    assert alpha.update(lease, "heartbeat")["lease"]["state"] == "held"
    first = alpha.record_test_result(ref=case, status="passed", generation=1)
    again = alpha.record_test_result(ref=case, status="passed", generation=1)
    assert (again["id"], again["already_done"]) == (first["id"], True)
    assert alpha.update(lease, "complete")["already_done"]
    assert len(alpha.list_results(ref=case)["items"]) == 2
    assert alpha.inbox(include_held=True) == []


def test_a_plain_result_finishes_an_assignment_that_nobody_holds(alpha, case):
    alpha.assign_case(ref=case, assignee="any_agent")
    alpha.record_test_result(ref=case, status="passed")
    assert alpha.inbox() == []


def test_an_expired_holder_cannot_finish_and_nothing_is_stored(clock, alpha, case):
    alpha.assign_case(ref=case, assignee="any_agent")
    alpha.claim_next_task(ttl_seconds=5)
    clock.advance(seconds=5)
    alpha.refused("lease_expired").record_test_result(ref=case, status="failed", generation=1)
    assert alpha.list_results(ref=case)["items"] == []


@pytest.mark.parametrize(
    ("fields", "listed"),
    [
        ({"automation": "automated"}, True),
        ({"automation": "hybrid"}, True),
        ({"automation": "manual"}, False),
        ({"automation": "automated", "status": "draft"}, False),
        ({"automation": "automated", "spec": "tests/a.py"}, False),
    ],
)
def test_which_cases_are_spec_gaps(alpha, fields, listed):
    alpha.create_case(project="WEB", title="A case", **fields)
    assert alpha.inbox() == [GAP] * listed


def test_a_spec_gap_is_finished_by_attach_spec(alpha, beta, case):
    alpha.update_case(ref=case, automation="automated")
    lease = alpha.claim_task(task_id=GAP)["lease"]
    assert beta.refused("held").attach_spec(ref=case, spec="b.py")["holder"]["agent"] == "alpha"
    assert alpha.attach_spec(ref=case, spec="a.py", generation=1)["spec"] == "a.py"
    assert alpha.update(lease, "release")["lease"]["state"] == "completed"
    assert alpha.inbox(include_held=True) == []


def test_a_write_spec_assignment_stands_in_for_the_gap_and_shares_its_lease(alpha, beta, case):
    alpha.update_case(ref=case, automation="automated")
    lease = alpha.claim_task(task_id=GAP)["lease"]
    beta.assign_case(ref=case, assignee="any_agent", purpose="write_spec")
    assert beta.inbox(include_held=True) == ["assignment:WEB-A1"]
    assert beta.claim_next_task()["lease"] is None
    beta.refused("held").claim_task(task_id="assignment:WEB-A1")
    alpha.update(lease, "release")
    theirs = beta.claim_next_task()["lease"]
    alpha.refused("held").claim_task(task_id=GAP)
    beta.attach_spec(ref=case, spec="b.py", generation=theirs["generation"])
    assert beta.inbox(include_held=True) == []


def test_one_triage_task_covers_the_failures_at_the_grant(alpha, beta, case):
    for status in ("failed", "failed", "passed"):
        alpha.record_test_result(ref=case, status=status, message="boom")
    assert alpha.inbox() == [TRIAGE]
    assert len(alpha.claim_next_task()["task"]["failures"]) == 2
    beta.refused("held").triage_failure(ref=case, failure_kind="flaky")
    beta.record_test_result(ref=case, status="failed", message="later")
    assert alpha.triage_failure(ref=case, failure_kind="test_bug", generation=1)["triaged"] == 2
    assert [f["message"] for f in beta.claim_next_task()["task"]["failures"]] == ["later"]


def test_a_failure_leaves_the_inbox_after_14_days(clock, alpha, case):
    alpha.record_test_result(ref=case, status="failed")
    clock.advance(days=10)
    alpha.record_test_result(ref=case, status="failed")
    clock.advance(days=4, seconds=-1)
    assert alpha.list_agent_inbox()["tasks"][0]["score"] == 18 + 13
    clock.advance(seconds=1)
    assert alpha.list_agent_inbox()["tasks"][0]["score"] == 18 + 4
    clock.advance(days=10)
    alpha.refused("not_in_pool").claim_task(task_id=TRIAGE)
    assert alpha.inbox() == []


def test_a_repeated_error_inherits_its_kind_for_7_days(clock, alpha, case):
    alpha.record_test_result(ref=case, status="failed", message="Timed out after 503 ms")
    alpha.triage_failure(ref=case, failure_kind="environment")
    clock.advance(days=7, seconds=-1)
    repeat = alpha.record_test_result(ref=case, status="failed", message="Timed out after 9 ms")
    assert (repeat["failure_kind"], alpha.inbox()) == ("environment", [])
    clock.advance(seconds=1)
    alpha.record_test_result(ref=case, status="failed", message="Timed out after 9 ms")
    assert alpha.inbox() == [TRIAGE]


def test_a_repeated_error_inherits_its_bug_until_that_is_fixed(clock, alpha, case):
    alpha.create_issue(project="WEB", title="The cause")
    alpha.record_test_result(ref=case, status="failed", message="boom")
    alpha.triage_failure(ref=case, bug="WEB-1")
    clock.advance(days=30)
    alpha.update_issue(ref="WEB-1", status="in_review")
    assert alpha.record_test_result(ref=case, status="failed", message="boom")["bug"] == "WEB-1"
    alpha.update_issue(ref="WEB-1", status="done")
    assert alpha.record_test_result(ref=case, status="failed", message="boom")["bug"] is None
    assert alpha.inbox() == [TRIAGE]


def test_only_the_default_branch_makes_triage_tasks(boss, case):
    boss.record_test_result(ref=case, status="failed", branch="trunk")
    assert boss.inbox() == []
    boss.update_project(project="WEB", default_branch="trunk")
    assert boss.inbox() == [TRIAGE]


def test_named_work_is_its_agents_alone_and_comes_first(alpha, beta):
    pooled = alpha.pool_issue(priority="critical")
    named = alpha.pool_issue(priority="low", assignee="agent:ALPHA")
    assert (alpha.inbox(), alpha.inbox(assigned="me")) == ([pooled], [named])
    assert beta.inbox(assigned="me") == []
    assert beta.refused("not_in_pool").claim_task(task_id=named)["cause"] == "assigned"
    assert alpha.claim_next_task()["lease"]["task_id"] == named


def test_only_active_projects_contribute(boss):
    task = boss.pool_issue()
    boss.update_project(project="WEB", status="archived")
    later = boss.pool_issue()
    assert boss.inbox() == []
    boss.update_project(project="WEB", status="active")
    assert boss.inbox() == [task, later]


def test_filters_and_paging(boss, case):
    boss.create_project(key="API", name="API")
    ui, api = boss.pool_issue(labels=["UI"]), boss.pool_issue("API", priority="high", labels=["ui"])
    boss.record_test_result(ref=case, status="failed")
    assert boss.inbox(label="ui") == [api, ui]
    assert boss.inbox(project="WEB", source="bug") == [ui]
    first = boss.list_agent_inbox(limit=2)
    assert first["has_more"]
    assert boss.inbox(cursor=first["next_cursor"]) == [TRIAGE]
    assert boss.claim_next_task(label="ui", project="WEB")["lease"]["task_id"] == ui
