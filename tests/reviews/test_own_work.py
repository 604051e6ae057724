"""With `agent_review`, no route lets a `work` key finish an issue by itself."""

import json

import pytest

from tests.reviews.conftest import ONE, REF


def by_claim(action):
    return lambda api: api.work(api.start_work(target="WEB-1")["claim"], action, commit=ONE)


def by_hand(api):
    api.claim_task(task_id="bug:WEB-1")
    assert "not done" in api.confirm_merge(**REF, commit=ONE, generation=1)["next"]
    assert api.confirm_merge(**REF, commit=ONE)["already_done"]


@pytest.mark.parametrize(
    "finish",
    [
        by_claim("merged"),
        by_claim("complete"),
        by_hand,
        lambda api: api.update_issue(**REF, status="done"),
    ],
)
def test_finishing_leaves_it_in_review(team, finish):
    finish(team.author)
    assert team.offered() == ["review:WEB-1"]
    assert team.author.inbox(source="review") == []
    assert team.reviewer.update_issue(**REF, status="done")["status"] == "in_review"


def test_a_late_repeat_of_a_claims_ending_does_not_undo_the_verdict(team):
    claim = team.author.start_work(target="WEB-1")["claim"]
    team.author.work(claim, "merged", commit=ONE)
    team.review("request_changes", note="No")
    for action in ("merged", "complete"):
        assert team.author.work(claim, action, commit=ONE)["already_done"]
    assert team.issue["status"] == "open"


def test_an_authors_claim_holds_up_neither_the_review_nor_the_landing(team):
    claim = team.author.start_work(target="WEB-1")["claim"]
    team.build()
    team.review()
    assert team.lander.confirm_merge(**team.to_land())["status"] == "done"
    assert team.boss.get_claim(claim_id=claim["claim_id"])["claim"]["end_reason"] == "closed"


def test_dropping_the_issue_or_the_setting_needs_a_manager(team):
    refused = team.author.refused("forbidden")
    done = team.boss.create_issue(project="WEB", title="Old", status="done")["ref"]
    refused.update_issue(**REF, status="cancelled")
    refused.update_issue(**REF, duplicate_of=done)
    team.build()
    filed = team.author.create_issue(project="WEB", title="Mine", status="done")
    assert filed["status"] == "in_review"
    refused.update_issue(**REF, duplicate_of=filed["ref"])
    refused.delete_issue(**REF)
    refused.update_project(project="WEB", agent_review=False)
    assert sorted(team.offered()) == ["review:WEB-1", f"review:{filed['ref']}"]

    twin = team.author.create_issue(project="WEB", title="The same")["ref"]
    assert team.author.update_issue(ref=twin, duplicate_of="WEB-1")["status"] == "cancelled"
    assert team.boss.update_issue(**REF, status="done")["status"] == "done"


def test_an_import_by_a_work_key_finishes_nothing_and_says_so(team):
    def send(*states):
        rows = [{"number": n, "title": f"No. {n}", **state} for n, state in enumerate(states, 1)]
        return team.author.import_issues(project="WEB", file=json.dumps(rows).encode())

    def statuses():
        return [issue["status"] for issue in team.boss.list_issues(project="WEB")["items"][2:]]

    is_open, closed = {"state": "open"}, {"state": "closed"}
    send(is_open, is_open, closed)
    assert statuses() == ["open", "open", "done"]  # History is taken as it is.
    reply = send(closed, closed | {"state_reason": "not_planned"}, closed)
    assert statuses() == ["in_review", "open", "done"]
    assert json.dumps(reply).count("has its work reviewed") == 2
