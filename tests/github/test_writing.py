"""Write-back: what is written, that it is written once, and that it never comes back as news."""

import re

import pytest
from django.db import connection

from holds.models import Hold
from intake.github.closing_keywords import fixed_by
from intake.github.sync import pace
from intake.github.sync.outbox import sending, wording
from tests.github.stand_in import DROP_REPLY
from tracker.models import Comment, Issue


@pytest.fixture
def ready(writing, repo):
    repo.open("Pay twice", labels=["agent"])
    writing.sync()
    return writing


def standing(repo):
    (comment,) = repo.thread(1)
    return comment.body.partition("\n")[2]


def hand_in_checked(web, alpha, **options):
    commit = web.hand_in(alpha, "WEB-1", **options)
    Hold.objects.update(check_command="make test", check_passed=True, check_output="LOG LINE")
    return commit


def test_nothing_is_written_unless_asked_for(boss, alpha, web, github, repo):
    repo.open(labels=["agent"])
    web.sync()
    web.hand_in(alpha, "WEB-1")
    web.sync()
    boss.accept_issue(ref="WEB-1")
    web.sync()
    assert github.writes == []


@pytest.mark.on_both
def test_from_a_lease_to_a_merge_on_github(alpha, ready, github, repo):
    assert github.writes == []
    lease = alpha.claim_task(task_id="bug:WEB-1")["lease"]
    ready.sync()
    assert standing(repo) == "**Dibs:** `WEB-1` is held by `alpha`."
    alpha.update(lease, "release")
    ready.sync()
    assert "nobody holds it" in standing(repo)
    commit = hand_in_checked(ready, alpha, note="Charge once.\n\nIts output ended with:\nLOG LINE")
    assert ready.sync() == {"writes": 3}
    (pull,) = repo.pulls()
    assert (pull.title, pull.branch, pull.base) == ("WEB-1: Pay twice", "fix", "main")
    assert pull.body.startswith("Closes #1.") and "Charge once." in pull.body
    assert [(s["context"], s["state"]) for s in repo.statuses[commit]] == [
        ("dibs/check", "success")
    ]
    assert standing(repo) == "**Dibs:** `WEB-1` is in review. Pull request: #2."
    repo.review(2, "CHANGES_REQUESTED", "A test, please")
    ready.sync()
    ready.hand_in(alpha, "WEB-1", note="With a test.")
    ready.sync()
    assert repo.pulls() == [pull] and "With a test." in pull.body
    repo.merge(2)
    ready.deliver()
    ready.sync()
    assert (ready.row(1).status, standing(repo)[:25]) == ("done", "**Dibs:** `WEB-1` is done")
    assert [author for author, _ in ready.thread(1)] == ["github:mia"]
    assert "LOG LINE" not in str(github.writes) and "make test" not in str(github.writes)
    ready.sync()
    left = github.left
    assert (ready.sync(), github.left) == ({}, left)


@pytest.mark.only_on("sqlite")
def test_the_status_is_the_last_attempts_in_any_order_of_rows(boss, alpha, ready, repo):
    commit = ready.hand_in(alpha, "WEB-1")
    Hold.objects.update(check_passed=False)
    boss.send_back_issue(ref="WEB-1", note="Run the check again.")
    ready.hand_in(alpha, "WEB-1", commit=commit)
    Hold.objects.filter(check_passed=None).update(check_passed=True)
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA reverse_unordered_selects = ON")
        try:
            ready.sync()
        finally:
            cursor.execute("PRAGMA reverse_unordered_selects = OFF")
    assert [status["state"] for status in repo.statuses[commit]] == ["success"]


@pytest.mark.parametrize(
    "lost", ["POST /pulls", "POST /statuses/.*", "POST /issues/1/comments", "PATCH /issues/.*"]
)
def test_a_write_happens_once_though_its_reply_is_lost(boss, alpha, ready, github, repo, lost):
    github.fail(lost, DROP_REPLY, times=9)
    hand_in_checked(ready, alpha)
    for _ in range(2):
        ready.try_sync()
    boss.accept_issue(ref="WEB-1")
    for _ in range(2):
        ready.try_sync()
    ready.sync()
    assert [re.sub(r"/\w{10,}", "", f"{w.method} {w.path}") for w in github.writes] == [
        "POST /pulls",
        "POST /statuses",
        "POST /issues/1/comments",
        "PATCH /issues/comments",
        "PATCH /issues/1",
    ]
    assert (repo.tickets[1].state, Comment.objects.count()) == ("closed", 0)


def test_a_lost_edit_is_undone_if_the_issue_goes_back_to_what_it_was(alpha, ready, github, repo):
    lease = alpha.claim_task(task_id="bug:WEB-1")["lease"]
    ready.sync()
    alpha.update(lease, "release")
    github.fail("PATCH .*", DROP_REPLY)
    ready.try_sync()
    alpha.claim_task(task_id="bug:WEB-1")
    ready.sync()
    assert "is held by" in standing(repo)


@pytest.mark.parametrize(
    ("status", "reason"), [("done", "completed"), ("cancelled", "not_planned")]
)
def test_closing_and_reopening_go_both_ways(boss, ready, repo, status, reason):
    boss.update_issue(ref="WEB-1", status=status)
    ready.sync()
    assert (repo.tickets[1].state, repo.tickets[1].state_reason) == ("closed", reason)
    boss.update_issue(ref="WEB-1", status="open")
    ready.deliver()
    ready.sync()
    assert (repo.tickets[1].state, ready.row(1).status, repo.thread(1)) == ("open", "open", [])


@pytest.mark.parametrize("reopened", ["here", "there"])
def test_a_reopening_after_a_lost_reply_stands(boss, ready, github, repo, reopened):
    boss.update_issue(ref="WEB-1", status="done")
    github.fail("PATCH .*", DROP_REPLY)
    ready.try_sync()
    if reopened == "here":
        boss.update_issue(ref="WEB-1", status="open")
        ready.deliver()
    else:
        repo.reopen(1)
    ready.sync()
    assert (repo.tickets[1].state, ready.row(1).status) == ("open", "open")


def test_a_deleted_comment_is_made_anew_and_a_copy_of_it_is_left_alone(alpha, ready, repo):
    lease = alpha.claim_task(task_id="bug:WEB-1")["lease"]
    ready.sync()
    (own,) = repo.thread(1)
    copy = repo.say(1, own.body, by="stranger")
    repo.unsay(own.id)
    alpha.update(lease, "release")
    ready.sync()
    assert [(each.by, "nobody" in each.body) for each in repo.thread(1)] == [
        ("stranger", False),
        ("robot", True),
    ]
    assert repo.comments[copy].body == own.body


def test_what_people_did_to_the_pull_request_stays(boss, alpha, ready, repo):
    ready.hand_in(alpha, "WEB-1")
    ready.sync()
    repo.change(2, "edited", body="In my own words")
    boss.review_issue(ref="WEB-1", verdict="request_changes", note="Again")
    ready.hand_in(alpha, "WEB-1", note="Second round")
    ready.sync()
    repo.close(2)
    ready.sync()
    ready.sync()
    assert [(pull.body, pull.state) for pull in repo.pulls()] == [("In my own words", "closed")]
    boss.review_issue(ref="WEB-1", verdict="request_changes", note="Once more")
    ready.hand_in(alpha, "WEB-1")
    ready.sync()
    assert [pull.state for pull in repo.pulls()] == ["closed", "open"]


def test_work_that_was_filed_in_dibs_gets_a_pull_request_too(boss, alpha, writing, repo):
    boss.pool_issue(title="Fixes #9 for @olga")
    writing.hand_in(alpha, "WEB-1")
    writing.sync()
    (pull,) = repo.pulls()
    assert not any(fixed_by(f"{pull.title} {pull.body}", "acme/shop")) and "@olga" not in pull.title
    repo.merge(pull.number)
    writing.sync()
    assert boss.get_issue(ref="WEB-1")["status"] == "done"


@pytest.mark.parametrize(
    "text",
    [
        "Fixes #2, closes acme/shop#3 and **resolves**: WEB-4. Closes GH-5",
        "```\n@olga @acme/all\nfixes https://github.example/acme/shop/issues/2\n````",
        "\r\n<!-- dibs:0 -->ghp_" + "a" * 36,
    ],
)
def test_an_agents_text_stays_text(text):
    body = wording.pull_body(Issue(ref="WEB-1"), 0, "@olga`", text)
    fence = re.search("\n(`{3,})text\n", body)[1]
    assert body.count(fence) == 2 and body.endswith(fence)
    as_a_commit_message = body.replace("`", " ")
    assert not any(fixed_by(as_a_commit_message, "acme/shop"))
    assert not re.search(r"@\w|#\d|GH-\d|issues/\d|ghp_a", body)


def test_a_refused_write_is_told_and_holds_up_no_other(alpha, ready, github, repo):
    commit = ready.hand_in(alpha, "WEB-1")
    repo.branches.clear()
    reply = ready.try_sync()
    assert reply["needs_a_person"] and "open a pull request for WEB-1" in reply["problem"]
    assert standing(repo) == "**Dibs:** `WEB-1` is in review."
    repo.branches["fix"] = commit
    github.fail("POST /pulls", 403, message="Resource not accessible by personal access token")
    assert "Pull requests (write)" in ready.try_sync()["problem"]
    ready.sync()
    assert len(repo.pulls()) == 1


@pytest.mark.parametrize(
    ("request_", "status"),
    [("PATCH /issues/1", 500), ("GET /compare.*", 500), (r"GET /commits/\w+/status", 403)],
)
def test_a_request_that_always_fails_stops_no_other_write(
    boss, ready, github, repo, request_, status
):
    repo.open()
    repo.propose("own", f"Fixes #{repo.open()}")
    repo.push("Large")
    github.fail(request_, status, times=99)
    ready.try_sync()
    for ref in ("WEB-1", "WEB-2"):
        boss.update_issue(ref=ref, status="done")
    ready.try_sync()
    assert repo.tickets[2].state == "closed"


def test_a_comment_that_cannot_be_fetched_alone_is_not_doubled(alpha, ready, github, repo):
    github.fail(r"GET /issues/comments/\d+", 404, times=9)
    lease = alpha.claim_task(task_id="bug:WEB-1")["lease"]
    ready.sync()
    alpha.update(lease, "release")
    ready.sync()
    assert "nobody holds it" in standing(repo)


def test_creations_keep_within_the_hour(alpha, beta, ready, repo, clock, monkeypatch):
    monkeypatch.setattr(sending, "CREATIONS_AN_HOUR", 1)
    repo.open(labels=["agent"])
    ready.sync()
    for agent, ref in ((alpha, "WEB-1"), (beta, "WEB-2")):
        agent.start_work(target=ref)
    for count in (1, 1, 2):
        ready.sync()
        assert len(repo.comments) == count
        clock.advance(minutes=31)


def test_the_pace_of_requests(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(pace.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(pace.time, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))
    paced, times = pace.Pace(), []
    for is_write in [True] * 3 + [False] * 1_000:
        while not paced.rest(to_write=is_write):
            pass
        paced.note({}, wrote=is_write)
        times.append(now[0])
    assert times[:4] == [1, 2, 3, 3]
    assert sum(at < 60 for at in times) + 3 * 4 == pace.POINTS_A_MINUTE
