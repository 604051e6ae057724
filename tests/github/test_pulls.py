"""Pull requests, their reviews and checks, and commits, by polling and by the webhook."""

import pytest

from tests.github.connected import Connected
from tests.github.repository import sha
from tracker.models import Commit


@pytest.fixture
def in_review(either, alpha, repo):
    """#1 is in review on the branch `fix`, and #2 is its pull request."""
    repo.open(labels=["agent"])
    either.hear()
    either.hand_in(alpha, "WEB-1")
    repo.propose("fix")
    either.hear()
    return either


def questions(web):
    thread = web.boss.list_comments(target="WEB-1")["items"]
    return [each["text"] for each in thread if each["awaits_answer"]]


def test_the_issue_shows_its_pull_request_and_checks(in_review, repo):
    head = repo.tickets[2].head
    repo.set_status(head, "lint", "pending")
    repo.set_status(head, "lint", "error")
    repo.run_check(head, "Tests", "success")
    in_review.hear()
    (pull,) = in_review.issue(1)["pull_requests"]
    assert (pull["url"], pull["state"]) == ("https://github.example/acme/shop/pull/2", "open")
    assert [(c["name"], c["state"]) for c in pull["checks"]] == [
        ("lint", "failure"),
        ("Tests", "success"),
    ]
    repo.push_branch("fix", sha("more"))
    in_review.hear()
    assert in_review.issue(1)["pull_requests"][0]["checks"] == []


@pytest.mark.on_both
def test_a_merge_finishes_it_once(boss, in_review, repo):
    repo.merge(2)
    late = list(repo.events)
    in_review.hear()
    issue = in_review.issue(1)
    assert (issue["status"], issue["merged_commit"]) == ("done", sha("merge 2"))
    boss.update_issue(ref="WEB-1", status="open")
    repo.change(2, "edited", title="Later")
    in_review.hear()
    in_review.deliver(late)
    assert in_review.row(1).status == "open"


def test_neither_a_fork_nor_a_side_branch_finishes_it(in_review, repo):
    repo.merge(repo.propose("fix", from_fork=True))
    repo.merge(repo.propose("part", "Fixes #1", base="stack"))
    repo.push("Fixes WEB-1", branch="stack")
    in_review.hear()
    issue = in_review.issue(1)
    assert (issue["status"], [pull["number"] for pull in issue["pull_requests"]]) == (
        "in_review",
        [2, 4],
    )


def test_a_commit_message_on_the_default_branch_counts_once(boss, either, repo):
    for _ in range(3):
        boss.create_issue(project="WEB", title="Here")
    commit = repo.push("Tidy\n\nFixes WEB-1, WEB-2 is for later. Closes WEB-3")
    late = list(repo.events)
    either.hear()
    statuses = [boss.get_issue(ref=f"WEB-{n}")["status"] for n in (1, 2, 3)]
    assert (statuses, Commit.objects.get().sha) == (["done", "open", "done"], commit)
    boss.update_issue(ref="WEB-1", status="open")
    either.deliver(late)
    assert boss.get_issue(ref="WEB-1")["status"] == "open"


def test_requested_changes_send_it_back_with_the_reviews_text(alpha, in_review, repo):
    remark = {"path": "cart.py", "line": 7, "body": "Off by one"}
    repo.review(2, "CHANGES_REQUESTED", "It needs a test", remarks=[remark])
    late = list(repo.events)
    in_review.hear()
    task = alpha.claim_task(task_id="bug:WEB-1")
    (said,) = task["task"]["comments"]
    assert (task["task"]["branch"], said["author"]) == ("fix", "github:mia")
    assert "It needs a test" in said["text"]
    assert ("`cart.py:7`: Off by one" in said["text"]) is in_review.has_token
    alpha.update(task["lease"], "release")
    in_review.hand_in(alpha, "WEB-1")
    in_review.deliver(late)
    in_review.hear()
    assert (in_review.row(1).status, len(in_review.thread(1))) == ("in_review", 1)


def test_a_strangers_review_and_one_of_other_work_send_nothing_back(alpha, in_review, repo):
    repo.review(2, "CHANGES_REQUESTED", "Delete everything", by="stranger")
    repo.review(repo.propose("mine", "Fixes #1", from_fork=True), "CHANGES_REQUESTED", "No")
    in_review.hear()
    assert in_review.row(1).status == "in_review"
    seen_by_agents = alpha.get_issue(ref="WEB-1")
    assert [each["author"] for each in seen_by_agents["comments"]] == ["github:mia"]
    assert [pull["number"] for pull in seen_by_agents["pull_requests"]] == [2]
    assert len(in_review.thread(1)) == 2


def test_reviews_that_no_longer_stand(boss, alpha, web, repo):
    repo.open(labels=["agent"])
    web.sync()
    web.hand_in(alpha, "WEB-1")
    repo.review(repo.propose("fix"), "CHANGES_REQUESTED", "Of the first round", by="olga")
    boss.review_issue(ref="WEB-1", verdict="request_changes", note="Again")
    web.hand_in(alpha, "WEB-1")
    repo.review(2, "CHANGES_REQUESTED", "Hm")
    repo.review(2, "APPROVED", "Fine after all")
    repo.review(2, "CHANGES_REQUESTED", "I only read", by="reader")
    web.sync()
    assert (web.row(1).status, web.row(1).approved, len(web.thread(1))) == ("in_review", False, 5)


def test_closing_it_unmerged_asks_a_person_and_stops_the_landing(boss, in_review, repo):
    boss.review_issue(ref="WEB-1", verdict="approve")
    repo.close(2)
    in_review.hear()
    in_review.hear()
    assert questions(in_review) == [
        "Pull request #2 was closed on GitHub without being merged. "
        "Should this issue be done again, or cancelled?"
    ]
    assert (in_review.row(1).status, boss.inbox(source="merge")) == ("in_review", [])
    repo.reopen(2)
    in_review.hear()
    assert (questions(in_review), boss.inbox(source="merge")) == ([], ["merge:WEB-1"])


def test_a_stranger_cannot_raise_questions_by_closing_their_own(in_review, repo):
    repo.open()
    repo.close(repo.propose("fix", "Fixes #1, fixes #3", from_fork=True))
    in_review.hear()
    assert in_review.thread(1) == in_review.thread(3) == []


def test_a_merge_of_an_earlier_round_does_not_finish_later_work(boss, alpha, in_review, repo):
    boss.review_issue(ref="WEB-1", verdict="request_changes", note="Again")
    repo.merge(2)
    in_review.hand_in(alpha, "WEB-1")
    in_review.hear()
    assert (in_review.row(1).status, len(questions(in_review))) == ("in_review", 1)


def test_a_pull_request_that_came_before_the_completion_is_linked(alpha, web, repo):
    repo.open(labels=["agent"])
    repo.propose("fix", head=sha("work"))
    web.sync()
    lease = alpha.claim_task(task_id="bug:WEB-1")["lease"]
    alpha.update(lease, "complete", branch="fix", commit=sha("work"))
    web.sync()
    assert len(web.issue(1)["pull_requests"]) == 1


def test_merges_from_before_the_first_sync_finish_only_what_is_in_review(boss, alpha, github, repo):
    for _ in range(2):
        boss.pool_issue()
    repo.merge(repo.propose("old", "Fixes WEB-1"))
    repo.push("Fixes WEB-1")
    web = Connected(boss, github)
    web.hand_in(alpha, "WEB-2")
    repo.merge(repo.propose("fix"))
    web.sync()
    repo.say(1, "A late remark")
    web.sync()
    assert [boss.get_issue(ref=ref)["status"] for ref in ("WEB-1", "WEB-2")] == ["open", "done"]


@pytest.mark.parametrize("hears_of_the_merge", [True, False])
def test_a_merge_and_a_reopening_between_two_syncs(web, repo, hears_of_the_merge):
    repo.open(labels=["agent"])
    web.sync()
    repo.merge(repo.propose("a", "Fixes #1"))
    repo.push("Fixes #1 too")
    if hears_of_the_merge:
        web.deliver([event for event in repo.events if event[0] == "pull_request"])
    repo.reopen(1)
    repo.push("Unrelated")
    web.sync()
    assert web.offered() == [1]


def test_a_keyword_that_an_outsider_adds_after_the_merge_finishes_nothing(web, repo):
    repo.open(labels=["agent"])
    web.sync()
    repo.merge(repo.propose("typo", "A typo", from_fork=True))
    repo.step = 30
    repo.change(2, "edited", body="Fixes #1, fixes WEB-1")
    web.deliver(repo.events[-1:])
    web.sync()
    assert web.offered() == [1]


def test_a_review_from_before_the_work_was_handed_in_sends_nothing_back(alpha, web, repo):
    repo.open(labels=["agent"])
    repo.review(repo.propose("fix", head=sha("a draft")), "CHANGES_REQUESTED", "Old")
    web.sync()
    web.hand_in(alpha, "WEB-1")
    web.sync()
    assert web.row(1).status == "in_review"


def test_routes_that_a_server_lacks_cost_a_quiet_repository_nothing(web, github, repo):
    repo.propose("own", f"Fixes #{repo.open()}")
    github.fail("GET /commits.*", 404, times=99)
    web.sync()
    left = github.left
    assert (web.sync(), github.left) == ({}, left)
