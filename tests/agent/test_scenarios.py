"""One set of scenarios, through every surface."""

import threading
from contextlib import nullcontext
from functools import partial

import pytest
from django.db import connection

from leases.waiting import watcher
from tests.agent.surfaces import Command, Rest, mcp_over_http, mcp_over_stdio
from tests.support.api import Refused
from tests.support.services import eventually

ME = {"session_id": "s1"}


# These reach the database only through REST or /mcp, so one database is enough.
LOCAL = [
    pytest.param(name, marks=pytest.mark.only_on("sqlite")) for name in ("mcp-stdio", "command")
]


@pytest.fixture(params=["rest", "mcp-http", *LOCAL])
def call(request, laptop, live_url, alpha):
    surfaces = {
        "rest": lambda: nullcontext(Rest(live_url, alpha.key)),
        "mcp-http": lambda: mcp_over_http(live_url, alpha.key),
        "mcp-stdio": lambda: mcp_over_stdio(laptop),
        "command": lambda: nullcontext(Command(laptop)),
    }
    with surfaces[request.param]() as surface:
        yield surface.call


def refusal(call, code, operation, /, **arguments):
    with pytest.raises(Refused) as caught:
        call(operation, **arguments)
    assert caught.value.code == code, caught.value.problem
    return caught.value.problem


def quoting(lease):
    return {**ME, "task_id": lease["task_id"], "generation": lease["generation"]}


def test_the_best_task_is_leased_renewed_and_completed(call, boss, clock):
    low = boss.pool_issue(priority="low")
    top = boss.pool_issue(priority="critical", title="Caisse cassée 💥", description="a\nb")
    assert call("list_agent_inbox")["tasks"][0]["task_id"] == top
    assert call("get_task", task_id=top) == boss.get_task(task_id=top)

    lease = call("claim_next_task", **ME, ttl_seconds=600)["lease"]
    update = partial(call, "update_task_lease", **quoting(lease))
    assert call("claim_task", **ME, task_id=top)["already_yours"]
    assert call("list_holds")["leases"] == [lease]
    assert boss.inbox() == [low]

    clock.advance(seconds=100)
    assert update(action="heartbeat")["lease"]["expires_at"] == "2030-03-04T09:11:40Z"
    assert update(action="complete", note="Fixed.")["lease"]["state"] == "completed"
    assert update(action="complete")["already_done"]
    assert boss.get_issue(ref="WEB-2")["status"] == "in_review"


def test_a_task_passes_between_holders_with_what_each_left(call, boss, beta, clock):
    task_id = boss.pool_issue()
    first = beta.claim_task(task_id=task_id)["lease"]
    assert refusal(call, "held", "claim_task", **ME, task_id=task_id)["holder"]["agent"] == "beta"
    assert call("claim_next_task", **ME)["lease"] is None
    beta.update(first, "release", note="Half done.")

    grant = call("claim_task", **ME, task_id=task_id, ttl_seconds=600)
    assert grant["task"]["attempts"][0]["note"] == "Half done."
    quoted = quoting(grant["lease"])
    call("update_task_lease", **quoted, action="heartbeat", links=["https://example.com/pr/1"])
    clock.advance(seconds=600)

    attempts = beta.claim_task(task_id=task_id)["task"]["attempts"]
    assert attempts[-1]["links"] == ["https://example.com/pr/1"]
    refusal(call, "lease_lost", "update_task_lease", **quoted, action="release")


@pytest.mark.parametrize("call", ["rest", "mcp-http", LOCAL[1]], indirect=True)
def test_a_holder_that_renews_for_itself_is_told_of_an_expiry(call, boss, clock):
    lease = call("claim_task", **ME, task_id=boss.pool_issue(), ttl_seconds=600)["lease"]
    clock.advance(seconds=600)
    refusal(call, "lease_expired", "update_task_lease", **quoting(lease), action="complete")


def test_a_tester_goes_from_the_delta_to_a_recorded_result(call, boss):
    boss.create_case(project="WEB", title="Pay", steps="Pay.", status="accepted")
    boss.record_test_result(ref="WEB-T1", status="passed")
    boss.update_case(ref="WEB-T1", steps="Pay by card.")
    delta = call("whats_changed_since", project="WEB")
    assert "case_edited" in [change["kind"] for change in delta["changes"]]

    (item,) = call("what_should_i_test_next", project="WEB")["items"]
    assignment = call(item["pool_operation"], **item["pool_args"])
    lease = call("claim_task", **ME, task_id=f"assignment:{assignment['ref']}")["lease"]
    refusal(call, "work_not_done", "update_task_lease", **quoting(lease), action="complete")
    call("record_test_result", **ME, generation=lease["generation"], ref="WEB-T1", status="passed")

    assert boss.list_holds()["leases"] == boss.inbox() == []
    assert call("whats_changed_since", project="WEB", cursor=delta["next_cursor"])["changes"] == []
    assert call("whats_changed_since", project="WEB")["changes"] == []


def test_a_claim_excludes_others_until_it_is_merged(call, boss, beta):
    task_id = boss.pool_issue()
    beta.start_work(target="WEB")
    assert refusal(call, "held", "start_work", **ME, target="WEB")["holder"]["agent"] == "beta"

    claim = call("start_work", **ME, target="WEB-1")["claim"]
    beta.refused("held").claim_task(task_id=task_id)
    update = partial(call, "update_work", **ME, claim_id=claim["claim_id"])
    assert update(action="plan", phases=["Build", "Test"])["claim"]["stage"] == "Build"
    boss.request_release(claim_id=claim["claim_id"])
    refusal(call, "stop_requested", "update_work", **ME, claim_id=claim["claim_id"], action="edit")
    assert update(action="merged", commit="abc1234")["claim"]["end_reason"] == "merged"
    assert boss.get_issue(ref="WEB-1")["status"] == "done"


def test_a_waiting_caller_gets_new_work_and_can_ask_a_question(call, boss):
    def file_an_issue():
        eventually(lambda: watcher.waiters)
        boss.pool_issue()
        connection.close()

    filer = threading.Thread(target=file_an_issue)
    filer.start()
    lease = call("claim_next_task", **ME, wait_seconds=45)["lease"]
    filer.join()
    call("update_task_lease", **quoting(lease), action="release", question="Which page?")
    refusal(call, "not_in_pool", "claim_task", **ME, task_id=lease["task_id"])


def test_bad_arguments_get_the_same_refusal_as_over_rest(call, alpha):
    bad_calls = [
        ("claim_task", {**ME, "task_id": "bug:WEB-1", "ttl_seconds": 1}),
        ("claim_task", {**ME, "task_id": "bug:WEB-404"}),
        ("list_agent_inbox", {"limit": 0}),
        ("create_issue", {"project": "WEB"}),
        ("create_issue", {"project": "WEB", "title": 5, "labels": "x", "priority": "urgent"}),
        ("create_issue", {"project": "WEB", "title": "A\0", "colour": "red"}),
        ("create_issue", {"project": "WEB", "title": "A\0"}),
    ]
    for operation, arguments in bad_calls:
        expected = alpha.response(operation, **arguments).json()
        assert refusal(call, expected["code"], operation, **arguments) == expected
    assert alpha.list_issues(project="WEB")["items"] == []
