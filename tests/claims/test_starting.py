"""Starting, resuming and taking over, and who may."""

import json
from datetime import timedelta

import pytest

from operations.fields import stamp
from tests.claims.reading import actions, close, read, read_target, standing
from tests.support.factories import make_api


def test_the_holders_repeat_returns_its_claim_and_is_activity(clock, alpha, target):
    first = alpha.start_work(target=target)
    clock.advance(minutes=20)
    again = alpha.start_work(target=target.lower())
    assert (first["already_yours"], again["already_yours"]) == (False, True)
    assert again["claim"]["claim_id"] == first["claim"]["claim_id"]
    assert (again["claim"]["state"], again["resume_token"]) == (
        "in_execution",
        first["resume_token"],
    )
    assert actions() == ["started"]


def test_a_loser_learns_the_holder_and_whether_and_when_it_could_take_over(
    clock, alpha, beta, target, claim
):
    quiet_at = stamp(clock.now + timedelta(minutes=15))

    def prospects(api):
        problem = api.refused("held").start_work(target=target)
        assert (problem["holder"]["agent"], problem["holder"]["session_id"]) == ("alpha", "s1")
        assert (problem["takeover_at"], bool(problem["next"])) == (quiet_at, True)
        return problem["may_take_over"], problem["can_take_over"]

    assert (prospects(beta), prospects(alpha.session("s2"))) == ((False, False), (True, False))
    clock.advance(minutes=15)
    assert (prospects(beta), prospects(alpha.session("s2"))) == ((False, False), (True, True))


def test_a_closed_target_cannot_be_claimed(boss, alpha, target):
    close(boss, target)
    alpha.refused("target_closed").start_work(target=target)


def test_an_issue_of_a_closed_project_cannot_be_claimed(boss, alpha, issue):
    boss.update_project(project="WEB", status="archived")
    alpha.refused("target_closed").start_work(target=issue)


@pytest.mark.parametrize("ref", ["NOPE", "WEB-99", "WEB-T1", "WEB-", "-", "bug:WEB-1"])
def test_an_unknown_target_is_not_found(alpha, issue, ref):
    alpha.refused("not_found").start_work(target=ref)


def test_qa_claims_issues_but_only_a_project_that_it_leads(boss, issue):
    qa = make_api(member__role="qa", member__user__username="quinn")
    qa.start_work(target=issue)
    qa.refused("forbidden").start_work(target="WEB")
    boss.update_project(project="WEB", lead="quinn")
    assert qa.start_work(target="WEB")["claim"]["person"] == "quinn"


def test_keys_are_held_to_their_scope_project_and_workspace(boss, target, claim):
    boss.create_project(key="API", name="The API")
    by_id = {"claim_id": claim["claim_id"]}
    stranger = make_api("manage", member__role="owner", member__workspace__slug="other")
    for api, code in (
        (make_api("read"), "forbidden"),
        (make_api("manage", "API", member__role="owner"), "forbidden"),
        (stranger, "not_found"),
    ):
        api.refused(code).start_work(target=target)
        api.refused(code).work(claim, "release")
        api.refused(code).request_release(**by_id)
        api.refused(code).dismiss_claim(**by_id)
    stranger.refused("not_found").get_claim(**by_id)
    assert read(boss, claim) == claim


def test_nobody_reports_for_another_holder(boss, alpha, sibling, claim):
    for api in (boss, sibling, alpha.session("s2")):
        for action in ("edit", "release", "complete"):
            assert api.refused("claim_lost").work(claim, action)["holder"]["agent"] == "alpha"
    assert read(boss, claim) == claim


def test_the_token_moves_the_claim_to_a_new_session(clock, alpha, target):
    first = alpha.start_work(target=target, client="codex")
    clock.advance(minutes=1)
    restarted = alpha.session("s2")
    moved = restarted.start_work(target=target, resume_token=first["resume_token"])
    claim = moved["claim"]
    assert (moved["resumed"], claim["claim_id"]) == (True, first["claim"]["claim_id"])
    assert (claim["session_id"], claim["client"]) == ("s2", "codex")
    assert claim["last_activity_at"] == stamp(clock.now)
    for action in ("edit", "release", "complete"):
        alpha.refused("claim_lost").work(claim, action)
    restarted.work(claim, "edit")
    assert actions() == ["started", "resumed"]


def test_a_token_serves_only_its_own_agent_and_claim(alpha, sibling, target):
    first = alpha.start_work(target=target)
    sibling.refused("held").start_work(target=target, resume_token=first["resume_token"])
    alpha.session("s2").refused("held").start_work(target=target, resume_token="gëraten")
    alpha.work(first["claim"], "release")
    alpha.start_work(target=target)
    alpha.session("s2").refused("held").start_work(
        target=target, resume_token=first["resume_token"]
    )


def test_a_token_does_not_revive_an_abandoned_claim(clock, alpha, target):
    first = alpha.start_work(target=target, branch="fix/one")
    clock.advance(hours=48)
    second = alpha.session("s2").start_work(target=target, resume_token=first["resume_token"])
    assert (second["resumed"], second["claim"]["branch"]) == (False, "fix/one")
    assert actions() == ["started", "abandoned", "started"]


def test_nobody_else_is_shown_the_token(clock, boss, alpha, target):
    first = alpha.start_work(target=target)
    seen = [read(boss, first["claim"]), read_target(boss, target), boss.list_holds()]
    seen.append(boss.refused("held").start_work(target=target))
    clock.advance(minutes=15)
    seen += [boss.start_work(target=target, take_over=True), boss.list_log()]
    assert first["resume_token"] not in json.dumps(seen)


def test_a_takeover_needs_fifteen_quiet_minutes_and_the_word(clock, alpha, sibling, target, claim):
    clock.advance(minutes=14)
    alpha.work(claim, "edit")
    clock.advance(minutes=15, microseconds=-1)
    early = sibling.refused("takeover_too_early").start_work(target=target, take_over=True)
    clock.advance(microseconds=1)
    assert early["takeover_at"] == stamp(clock.now)
    sibling.refused("held").start_work(target=target)
    assert sibling.start_work(target=target, take_over=True)["claim"]["agent"] == "sibling"
    assert standing(alpha, claim) == ("ended", "taken_over")


@pytest.mark.parametrize(
    ("role", "scope", "leads", "allowed"),
    [
        ("owner", "manage", False, True),
        ("admin", "manage", False, True),
        ("developer", "manage", True, True),
        ("admin", "work", False, False),
        ("developer", "work", True, False),
        ("developer", "manage", False, False),
    ],
)
def test_another_persons_claim_is_for_managers_to_steer(
    clock, boss, alpha, issue, role, scope, leads, allowed
):
    other = make_api(scope, member__role=role, member__user__username="olga")
    if leads:
        boss.update_project(project="WEB", lead="olga")
    taken, asked = (alpha.start_work(target=target)["claim"] for target in ("WEB", issue))
    clock.advance(minutes=15)
    caller = other if allowed else other.refused("forbidden")
    caller.start_work(target="WEB", take_over=True)
    caller.request_release(claim_id=asked["claim_id"])
    reasons = [read(boss, claim)["end_reason"] for claim in (taken, asked)]
    assert reasons == (["taken_over", "stopped"] if allowed else [None, None])


def test_the_taker_receives_the_branch_and_notes(clock, alpha, sibling, target, claim):
    alpha.work(claim, "update", note="Cart done")
    alpha.work(claim, "failure", note="Tests hang")
    clock.advance(minutes=15)
    taken = sibling.start_work(target=target, take_over=True)
    assert (taken["claim"]["state"], taken["claim"]["branch"]) == ("in_execution", "fix/one")
    [earlier] = taken["attempts"]
    assert (earlier["state"], earlier["note"]) == ("taken_over", "Cart done\n\nTests hang")
    assert len(alpha.get_claim(claim_id=claim["claim_id"])["updates"]) == 2


def test_every_call_after_a_takeover_is_lost(clock, alpha, sibling, target, claim):
    clock.advance(minutes=15)
    taken = sibling.start_work(target=target, take_over=True)["claim"]
    assert alpha.refused("claim_lost").work(claim, "edit")["holder"]["agent"] == "sibling"
    sibling.work(taken, "release")
    for action in ("edit", "release", "complete", "merged"):
        lost = alpha.refused("claim_lost").work(claim, action, commit="abc1234")
        assert lost["end_reason"] == "taken_over"
