"""Each row of the ending table, and late calls."""

import pytest

from tests.claims.reading import (
    actions,
    close,
    delete,
    drawn_state,
    read,
    read_target,
    reopen,
    standing,
)
from tests.support.factories import make_api

SHA = "abc1234"


def status(api, target):
    return read_target(api, target)["status"]


def commits(api):
    changes = api.whats_changed_since(project="WEB")["changes"]
    return [change["ref"] for change in changes if change["kind"] == "commit"]


@pytest.mark.parametrize(
    ("ref", "action", "arguments", "reason", "left"),
    [
        ("WEB-1", "merged", {"commit": SHA}, "merged", "done"),
        ("WEB-1", "merged", {"commit": SHA, "keep_open": True}, "merged", "open"),
        ("WEB-1", "release", {}, "stopped", "open"),
        ("WEB-1", "complete", {}, "closed", "done"),
        ("WEB", "merged", {"commit": SHA}, "merged", "active"),
        ("WEB", "merged", {"commit": SHA, "close": True}, "merged", "completed"),
        ("WEB", "release", {}, "stopped", "active"),
        ("WEB", "complete", {}, "closed", "completed"),
    ],
)
def test_the_holder_ends_its_claim_once(alpha, issue, ref, action, arguments, reason, left):
    claim = alpha.start_work(target=ref)["claim"]
    for repeated in (False, True):
        reply = alpha.work(claim, action, **arguments)
        assert (reply["already_done"], reply["close_refusal"]) == (repeated, None)
        assert standing(alpha, claim) == ("ended", reason)
        assert (status(alpha, ref), drawn_state(alpha, ref)) == (left, None)
        assert actions() == ["started", reason]
        assert commits(alpha) == ([SHA] if action == "merged" else [])
        assert bool(alpha.inbox()) == (left in ("open", "active"))


def test_a_merge_stands_when_closing_fails_and_closing_can_be_retried(alpha, beta, issue):
    claim = alpha.start_work(target="WEB")["claim"]
    lease = beta.claim_next_task()["lease"]
    refusal = alpha.work(claim, "merged", commit=SHA, close=True)["close_refusal"]
    assert (refusal["code"], refusal["holder"]["agent"]) == ("forbidden", "beta")
    assert (standing(alpha, claim), status(alpha, "WEB")) == (("ended", "merged"), "active")
    alpha.refused("forbidden").work(claim, "complete")
    beta.update(lease, "release")
    assert alpha.work(claim, "complete")["already_done"]
    assert (standing(alpha, claim), status(alpha, "WEB")) == (("ended", "merged"), "completed")


def test_completing_a_project_over_others_work_needs_a_manager(boss, alpha, beta, issue):
    claim = alpha.start_work(target="WEB")["claim"]
    inside = beta.start_work(target=issue)["claim"]
    assert alpha.refused("forbidden").work(claim, "complete")["holder"]["agent"] == "beta"
    assert read(alpha, claim) == claim
    alpha.work(claim, "release")
    boss.work(boss.start_work(target="WEB")["claim"], "complete")
    assert standing(beta, inside) == ("ended", "closed")


def test_a_holder_completes_a_project_over_its_own_work(alpha, issue):
    lease = alpha.claim_next_task()["lease"]
    alpha.work(alpha.start_work(target="WEB")["claim"], "complete")
    assert alpha.refused("lease_withdrawn").update(lease, "heartbeat")["cause"] == "project_closed"


@pytest.mark.parametrize("closed", ["completed", "cancelled", "archived"])
def test_closing_a_project_ends_every_claim_in_it_for_good(boss, alpha, beta, issue, closed):
    boss.create_project(key="API", name="The API")
    claims = [api.start_work(target=ref)["claim"] for api, ref in ((alpha, "WEB"), (beta, issue))]
    alpha.start_work(target="API")
    boss.update_project(project="WEB", status=closed)
    reopen(boss, "WEB")
    assert [standing(boss, claim) for claim in claims] == [("ended", "closed")] * 2
    assert [claim["target"] for claim in boss.list_holds()["claims"]] == ["API"]
    assert boss.inbox() == ["bug:WEB-1"]
    beta.refused("claim_ended").work(claims[1], "edit")


def test_closing_or_deleting_what_another_holds_needs_a_manager(boss, alpha, beta, issue):
    claim = alpha.start_work(target=issue)["claim"]
    for end in (close, delete):
        assert end(beta.refused("forbidden"), issue)["holder"]["agent"] == "alpha"
    beta.update_issue(ref=issue, status="in_review")
    assert read(boss, claim) == claim
    close(alpha, issue)
    assert standing(boss, claim) == ("ended", "closed")


def test_after_deletion_calls_are_not_found_and_the_ending_stays_logged(boss, alpha, target, claim):
    delete(boss, target)
    for action in ("edit", "release", "merged", "complete"):
        alpha.refused("not_found").work(claim, action, commit=SHA)
    assert actions() == ["started", "closed"]


def test_disabling_an_agent_stops_its_claims(boss, beta, target, claim):
    boss.update_agent(name="alpha", disabled=True)
    assert standing(boss, claim) == ("ended", "stopped")
    assert boss.inbox() == ["bug:WEB-1"]
    beta.start_work(target=target)


def test_a_holder_who_became_qa_cannot_close_the_project(boss):
    holder = make_api(member__user__username="olga")
    claim = holder.start_work(target="WEB")["claim"]
    boss.update_member(username="olga", role="qa")
    holder.refused("forbidden").work(claim, "complete")
    holder.work(claim, "release")


@pytest.fixture(params=["stopped", "expired", "closed", "abandoned"])
def ending(request, clock, boss, alpha, target, claim):
    """The claim has ended without a merge, and its target is open."""
    match request.param:
        case "stopped":
            alpha.work(claim, "release")
        case "expired":
            boss.request_release(claim_id=claim["claim_id"])
        case "closed":
            close(boss, target)
            reopen(boss, target)
    clock.advance(hours=48)
    return request.param.replace("expired", "stopped")


def test_a_late_release_or_complete_changes_nothing(alpha, target, claim, ending):
    before = read(alpha, claim), read_target(alpha, target), actions("")
    for action in ("release", "complete"):
        reply = alpha.work(claim, action, note="Late", branch="late")
        assert (reply["already_done"], reply["claim"]["end_reason"]) == (True, ending)
    assert alpha.refused("claim_ended").work(claim, "edit")["end_reason"] == ending
    assert (read(alpha, claim), read_target(alpha, target), actions("")) == before


def test_a_late_merge_records_the_commit_and_finishes_only_an_issue(alpha, target, claim, ending):
    for _ in range(2):
        reply = alpha.work(claim, "merged", commit=SHA, close=True)
        assert (reply["already_done"], reply["claim"]["end_reason"]) == (True, ending)
    assert (reply["claim"]["commit"], commits(alpha)) == (SHA, [SHA])
    assert actions().count("merged_late") == 1
    if target == "WEB":
        assert (status(alpha, target), reply["close_refusal"]["code"]) == ("active", "claim_ended")
    else:
        assert (status(alpha, target), drawn_state(alpha, target)) == ("done", None)


def test_after_a_newer_claim_late_calls_are_lost(alpha, beta, target, claim, ending):
    beta.work(beta.start_work(target=target)["claim"], "release")
    for action in ("edit", "release", "complete", "merged"):
        alpha.refused("claim_lost").work(claim, action, commit=SHA)
    assert commits(alpha) == []


def test_a_late_merge_leaves_a_cancelled_issue_cancelled(boss, alpha, issue):
    claim = alpha.start_work(target=issue)["claim"]
    close(boss, issue)
    alpha.work(claim, "merged", commit=SHA)
    assert (status(alpha, issue), commits(alpha)) == ("cancelled", [SHA])


@pytest.mark.parametrize("action", ["merged", "complete"])
def test_an_issue_that_a_merge_kept_open_can_be_finished_later(alpha, issue, action):
    claim = alpha.start_work(target=issue)["claim"]
    alpha.work(claim, "merged", commit=SHA, keep_open=True)
    assert alpha.work(claim, action, commit=SHA)["already_done"]
    assert status(alpha, issue) == "done"


@pytest.mark.parametrize("action", ["merged", "complete"])
def test_a_repeat_does_not_close_what_was_reopened(boss, alpha, target, claim, action):
    alpha.work(claim, "merged", commit=SHA, close=True)
    reopen(boss, target)
    assert alpha.work(claim, action, commit=SHA, close=True)["already_done"]
    assert status(alpha, target) in ("open", "active")


def test_a_new_commit_finishes_a_reopened_issue_but_not_a_project(boss, alpha, target, claim):
    alpha.work(claim, "merged", commit=SHA, close=True)
    reopen(boss, target)
    alpha.work(claim, "merged", commit="def5678", close=True)
    assert status(alpha, target) in ("done", "active")
    assert commits(alpha) == [SHA, "def5678"]


def test_a_repeated_late_merge_does_not_close_what_was_reopened(boss, alpha, issue):
    claim = alpha.start_work(target=issue)["claim"]
    close(boss, issue)
    alpha.work(claim, "merged", commit=SHA)
    reopen(boss, issue)
    alpha.work(claim, "merged", commit=SHA)
    assert status(alpha, issue) == "open"


def test_a_reopening_before_the_claim_does_not_stop_its_late_closing(boss, alpha, target):
    close(boss, target)
    reopen(boss, target)
    claim = alpha.start_work(target=target)["claim"]
    alpha.work(claim, "merged", commit=SHA, keep_open=True)
    alpha.work(claim, "complete")
    assert status(alpha, target) in ("done", "completed")
