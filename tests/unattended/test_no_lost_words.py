"""A call that carries words passes them on, or says that it did not."""

from tests.pages.busy_day import attempt, fail_together

LATER = "2031-01-01T00:00:00Z"


def said(boss):
    return [comment["text"] for comment in boss.list_comments(target="WEB-1")["items"]]


def test_a_second_answer_is_refused_and_a_repeat_is_not(boss, alpha):
    task = {"task_id": boss.pool_issue()}
    attempt(alpha, task["task_id"], "release", question="Euros or pounds?")
    assert not boss.requeue_task(**task, answer="Euros")["already_done"]
    assert boss.requeue_task(**task, answer="Euros")["already_done"]
    assert boss.requeue_task(**task)["already_done"]
    assert "not sent" in boss.refused("conflict").requeue_task(**task, answer="Pounds")["detail"]
    boss.refused("conflict").requeue_tasks(task_ids=[task["task_id"]], answer="Pounds")
    assert boss.requeue_tasks(task_ids=[task["task_id"]])["requeued"] == []
    assert said(boss) == ["Euros or pounds?", "Euros"]


def test_a_requeue_wakes_a_snoozed_task_and_its_holder_reads_the_words(clock, boss, alpha):
    task_id = boss.pool_issue()
    boss.update_task(task_id=task_id, snoozed_until=LATER)
    boss.requeue_task(task_id=task_id, answer="The key has come")
    assert [c["text"] for c in alpha.claim_next_task()["task"]["comments"]] == ["The key has come"]


def test_words_that_no_holder_would_get_are_refused(clock, boss):
    group = fail_together(boss)
    boss.update_task(task_id=group, snoozed_until=LATER)
    boss.refused("conflict").requeue_task(task_id=group, answer="The database is back")
    assert boss.requeue_task(task_id=group)["task"]["in_inbox"]


def test_a_second_approvals_note_is_kept_once(boss, alpha):
    attempt(alpha, boss.pool_issue(), "complete", branch="fix", commit="a" * 40)
    for note in ("Good", "Mind the cache", "Mind the cache"):
        boss.review_issue(ref="WEB-1", verdict="approve", note=note)
    assert said(boss) == ["Good", "Mind the cache"]


def test_a_late_revocation_release_request_or_triage_says_that_it_did_nothing(boss, alpha):
    task_id, group = boss.pool_issue(), fail_together(boss)
    alpha.claim_task(task_id=task_id)
    claim_id = alpha.start_work(target="WEB")["claim"]["claim_id"]
    for is_late in (False, True):
        replies = [
            boss.revoke_lease(task_id=task_id, generation=1, reason="Stop"),
            boss.request_release(claim_id=claim_id, reason="Stop"),
            boss.triage_failure(ref=group.partition(":")[2], failure_kind="flaky", note="Slow"),
        ]
        assert [reply["already_done"] for reply in replies] == [is_late] * 3


def test_a_bug_for_part_of_a_group_is_named_after_that_part(boss):
    fail_together(boss, cases=8)
    boss.update_case(ref="WEB-T8", priority="critical")
    verdict = {"ref": "WEB-G1", "failure_kind": "environment", "file_bug": True}
    bug = boss.get_issue(ref=boss.triage_failure(**verdict, cases=["WEB-T1", "WEB-T2"])["bug"])
    assert (bug["title"], bug["priority"]) == ("2 cases fail with: Connection refused", None)
    boss.refused("invalid").triage_failure(**verdict, bug="WEB-1")
    boss.update_issue(ref="WEB-1", status="cancelled")
    assert "WEB-1 is cancelled" in boss.triage_failure(ref="WEB-G1", bug="WEB-1")["next"]
