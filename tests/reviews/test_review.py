"""Who is given a review, and what a verdict does."""

import pytest
from django.db import transaction
from django.db.models import F

from hosting.verify import faults
from inbox.pool import Filter
from inbox.ranking import DAY
from leases.models import Lease
from leases.waiting import Waiter, worth_waking
from tests.reviews.conftest import MERGED, ONE, REF, TWO
from tests.support.factories import make_api
from tracker.models import Issue

TOKEN = "made-up-by-the-runner"


@pytest.mark.on_both
def test_an_issue_goes_from_built_to_landed_and_only_then_frees_its_dependant(team):
    team.boss.update_project(project="WEB", repository_url="https://git.example.com/a/web.git")
    lease = team.author.claim_next_task()["lease"]
    attempt = {"task_id": "bug:WEB-1", "generation": 1, "token": TOKEN}
    team.author.supervise_lease(**attempt, check_command="make test", branch="fix")
    found = {
        "commit": ONE,
        "diffstat": "1 file changed",
        "check_passed": True,
        "check_output": "ok",
    }
    team.author.record_attempt(**attempt, **found, finished=True)
    team.author.update(lease, "complete", note="Rounded it", commit=TWO)  # not the checked one

    assert team.offered() == ["review:WEB-1"]
    assert team.reviewer.claim_next_task()["lease"] is None
    task = team.reviewer.claim_next_task(source="review")["task"]
    shown = {
        "description": "The brief",
        "branch": "fix",
        "commit": ONE,
        "summary": "Rounded it",
        "diffstat": "1 file changed",
        "check": {"command": "make test", "passed": True, "output": "ok"},
        "diff_url": f"https://git.example.com/a/web/compare/main...{ONE}",
    }
    assert task.items() >= (shown | {"finished_by": "review_issue"}).items()
    verdict = {**REF, "generation": 1, "verdict": "approve"}
    team.reviewer.refused("conflict").review_issue(**verdict, commit=TWO)
    team.reviewer.session("other").refused("lease_lost").review_issue(**verdict)
    approved = team.reviewer.review_issue(**verdict, commit=ONE[:8])
    assert (approved["status"], approved["approved_commit"]) == ("in_review", ONE)
    assert approved["lease"]["state"] == "completed"
    assert team.reviewer.review_issue(**verdict)["already_done"]
    team.reviewer.refused("conflict").review_issue(
        **verdict | {"verdict": "request_changes"}, note="No"
    )

    assert team.offered() == ["merge:WEB-1"]
    assert team.lander.claim_next_task()["lease"] is None
    assert team.lander.get_task(task_id="merge:WEB-1")["task"].items() >= shown.items()
    landing = team.to_land()
    landed = team.lander.confirm_merge(**landing)
    assert (landed["status"], landed["merged_commit"]) == ("done", MERGED)
    assert team.lander.confirm_merge(**landing)["already_done"]
    assert team.offered() == ["bug:WEB-2"]
    assert [len(team.logged(f"issue.{step}")) for step in ("approved", "landed")] == [1, 1]


@pytest.mark.on_both
def test_nobody_who_worked_on_an_issue_in_any_round_is_given_its_review(team):
    claimant, editor = (make_api(name=name, member=team.author.agent.member) for name in "ce")
    team.boss.update_issue(**REF, labels=["ui"])
    claimant.work(claimant.start_work(target="WEB-1")["claim"], "release")
    editor.update_issue(**REF, status="in_review")
    team.review("request_changes", note="Nothing is there")
    team.build()

    def is_woken(api, source):
        waiter = Waiter(api.agent, session_id="w", filters=[Filter(source=source)], passed_over={})
        return bool(worth_waking([waiter]))

    for author in (claimant, editor, team.author.session("another")):
        assert author.inbox(source="review") == []
        for narrowed in ({}, {"label": "ui"}, {"project": "WEB"}):
            assert author.claim_next_task(source="review", **narrowed)["lease"] is None
        problem = author.refused("not_in_pool").claim_task(task_id="review:WEB-1")
        assert problem["cause"] == "own_work"
        author.refused("forbidden").review_issue(**REF, verdict="approve")
        assert not is_woken(author, "review")
    assert is_woken(team.reviewer, "review") and not is_woken(team.reviewer, "")
    assert team.reviewer.claim_next_task(label="ui")["lease"] is None
    assert team.reviewer.claim_next_task(source="review", label="ui")["lease"]


def test_changes_go_back_with_the_note_and_branch_and_the_third_asks_a_person(team):
    for number in (1, 2, 3):
        team.build()
        verdict = {**team.to_review(), "verdict": "request_changes"}
        team.reviewer.refused("invalid").review_issue(**verdict, note=" ")
        assert team.reviewer.review_issue(**verdict, note=f"Fix {number}")["status"] == "open"
        task = team.lander.get_task(task_id="bug:WEB-1")["task"]
        assert (task["branch"], task["merge_default_branch"]) == ("fix", False)
        assert task["comments"][-1]["text"] == f"Fix {number}"
        assert task["comments"][-1]["author"] == "agent:beta"
        assert team.offered() == (["bug:WEB-1"] if number < 3 else [])
    assert [entry["details"]["cause"] for entry in team.logged("task.parked")] == ["rounds"]
    team.author.update_issue(**REF, status="in_review")  # No way round the person.
    team.review("request_changes", note="Nothing has changed")
    assert team.offered() == []
    team.boss.requeue_task(task_id="bug:WEB-1")
    team.build()
    team.review("request_changes", note="Again")
    assert team.offered() == ["bug:WEB-1"]


def test_approved_work_without_code_is_done_and_without_a_commit_asks_a_person(team):
    team.build(branch="", commit="")
    assert team.review()["status"] == "done"

    team.boss.update_issue(**REF, status="open")
    team.build()
    team.review("request_changes", note="More")
    team.build(branch="", commit="")  # Silence does not make the earlier branch go away.
    assert team.review()["status"] == "in_review"
    assert team.offered() == []
    assert [entry["details"]["problem"] for entry in team.logged("landing.stuck")] == ["no_commit"]
    assert team.boss.review_issue(**REF, verdict="approve", commit=TWO)["approved_commit"] == TWO
    assert team.offered() == ["merge:WEB-1"]


def test_an_approval_ends_with_a_new_commit_or_a_reopening(team):
    claim = team.author.start_work(target="WEB-1", branch="fix")["claim"]
    team.author.work(claim, "complete", commit=ONE, note="By a claim")
    assert team.lander.get_task(task_id="review:WEB-1")["task"]["summary"] == "By a claim"
    team.review()
    team.author.work(team.author.start_work(target="WEB-1")["claim"], "complete")
    assert team.issue["approved_commit"] == ONE
    team.author.work(team.author.start_work(target="WEB-1")["claim"], "complete", commit=TWO)
    assert (team.issue["approved"], team.offered()) == (False, ["review:WEB-1"])
    team.boss.refused("conflict").review_issue(**REF, verdict="approve", commit=ONE)
    team.boss.refused("conflict").accept_issue(**REF, commit=ONE)

    team.review()
    team.author.update_issue(**REF, status="open")
    team.author.update_issue(**REF, status="in_review")
    assert (team.issue["approved"], team.issue["commit"]) == (False, TWO)


def test_a_commit_that_the_runner_records_late_is_the_one_reviewed(team):
    team.author.claim_task(task_id="bug:WEB-1")
    attempt = {"task_id": "bug:WEB-1", "generation": 1, "token": TOKEN}
    team.author.supervise_lease(**attempt, branch="fix")
    team.author.update_issue(**REF, status="done")
    too_early = team.to_review()
    team.author.record_attempt(**attempt, commit=ONE, finished=True)
    team.reviewer.refused("lease_withdrawn").review_issue(**too_early, verdict="approve")
    assert team.review()["approved_commit"] == ONE


def test_the_setting_derives_the_tasks_and_a_manager_judges_in_any_project(team):
    team.build()
    held = team.to_review()
    team.boss.update_project(project="WEB", agent_review=False)
    team.reviewer.refused("lease_withdrawn").review_issue(**held, verdict="approve")
    assert team.offered() == []
    team.boss.update_project(project="WEB", agent_review=True)
    assert team.offered() == ["review:WEB-1"]

    team.boss.update_project(project="WEB", agent_review=False, review_unblocks=True)
    assert team.boss.review_issue(**REF, verdict="approve")["approved"]
    assert team.offered() == ["bug:WEB-2", "merge:WEB-1"]
    team.boss.review_issue(**REF, verdict="request_changes", note="On second thoughts")
    assert team.offered() == ["bug:WEB-1"]
    team.build()
    team.author.refused("forbidden").accept_issue(**REF)
    assert team.boss.accept_issue(**REF, commit=ONE)["status"] == "done"
    assert team.offered() == ["bug:WEB-2"]


def test_verify_finds_a_stale_approval_and_a_review_of_ones_own_work(team):
    team.build()
    team.review()
    with transaction.atomic():
        Issue.objects.filter(**REF).update(status="cancelled", approved_at=F("created_at") - DAY)
        Lease.objects.update(agent=team.author.agent)
        found = " ".join(faults())
        transaction.set_rollback(True)
    assert all(words in found for words in ("still approved", "lack its approval", "its own work"))
