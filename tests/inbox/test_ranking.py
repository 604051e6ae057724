import threading
from datetime import timedelta

import pytest

from inbox import upkeep
from inbox.models import Task

pytestmark = pytest.mark.on_both


def parts(api, task_id):
    row = api.get_task(task_id=task_id)["task"]
    assert row["score"] == sum(part["points"] for part in row["explain"])
    assert all(part["reason"] for part in row["explain"])
    return {part["part"]: part["points"] for part in row["explain"]}


@pytest.mark.parametrize(
    ("priority", "points"),
    [("critical", 56), ("high", 40), ("medium", 24), (None, 18), ("low", 10)],
)
def test_priority_points(boss, priority, points):
    assert parts(boss, boss.pool_issue(priority=priority)) == {"priority": points}


def test_every_part_at_its_most_makes_100(clock, boss):
    task = boss.pool_issue(priority="critical", repro_command="make it", due_at="2020-01-01T00:00Z")
    boss.create_issue(project="WEB", title="Waits", blocked_by=["WEB-1"])
    boss.create_case(project="WEB", title="A case")
    boss.record_test_result(ref="WEB-T1", status="failed", trace="at line 1")
    assert parts(boss, "failure_triage:WEB-T1") == {"priority": 18, "actionability": 6}
    boss.triage_failure(ref="WEB-T1", bug="WEB-1")
    clock.advance(days=40)
    assert parts(boss, task) == {"priority": 56, "age": 14, "actionability": 14, "urgency": 16}
    boss.update_issue(ref="WEB-2", status="cancelled")
    boss.delete_case(ref="WEB-T1")
    assert parts(boss, task) == {"priority": 56, "age": 14, "actionability": 8, "urgency": 8}


def test_time_alone_changes_the_order_with_no_background_job(clock, boss):
    low = boss.pool_issue(priority="low", labels=["ui"])
    clock.advance(days=14, seconds=-1)
    medium = boss.pool_issue(priority="medium", labels=["ui"])
    assert boss.inbox(limit=1) == [medium]
    clock.advance(seconds=1)
    assert boss.inbox(limit=1) == boss.inbox(limit=1, label="ui") == [low]
    due = boss.pool_issue(due_at=(clock.now + timedelta(hours=1)).isoformat())
    clock.advance(hours=1)
    assert boss.claim_next_task()["lease"]["task_id"] == due


def test_ties_go_by_oldest_update_then_task_id(clock, boss):
    for _ in range(3):
        boss.pool_issue()
    clock.advance(seconds=1)
    boss.update_issue(ref="WEB-1", title="Edited")
    boss.update_issue(ref="WEB-2", title="A fault")
    assert boss.inbox() == ["bug:WEB-2", "bug:WEB-3", "bug:WEB-1"]


def test_leases_change_neither_age_nor_order(clock, boss, alpha):
    boss.pool_issue(), boss.pool_issue()
    clock.advance(days=3)
    before = boss.get_issue(ref="WEB-1")
    alpha.update(alpha.claim_next_task()["lease"], "release")
    boss.claim_next_task(ttl_seconds=5)
    clock.advance(seconds=5)
    rows = boss.list_agent_inbox()["tasks"]
    assert [(row["ref"], row["score"]) for row in rows] == [("WEB-1", 21), ("WEB-2", 21)]
    assert boss.get_issue(ref="WEB-1") == before


def test_beat_keeps_stored_scores_current(clock, boss, monkeypatch):
    monkeypatch.setattr(upkeep, "BATCH", 2)
    for _ in range(5):
        boss.pool_issue()
    clock.advance(days=2)
    upkeep.on_beat()
    assert list(Task.objects.values_list("score", flat=True)) == [20] * 5


def test_a_reader_waits_for_another_to_rescore_an_overdue_task(clock, boss, monkeypatch):
    monkeypatch.setattr(upkeep, "READER_SECONDS", 60)
    boss.pool_issue(priority="medium")
    due = boss.pool_issue(due_at=(clock.now + timedelta(hours=1)).isoformat())
    clock.advance(hours=1)
    upkeep._rescoring.acquire()
    other_reader = threading.Timer(0.3, upkeep._rescoring.release)
    other_reader.start()
    top = boss.inbox(limit=1)
    other_reader.join()
    assert top == [due]


def test_a_label_also_narrows_an_agents_own_work(alpha):
    alpha.pool_issue(assignee="agent:alpha", priority="high")
    own, pooled = (
        alpha.pool_issue(assignee="agent:alpha", labels=["UI"]),
        alpha.pool_issue(labels=["ui"]),
    )
    assert alpha.inbox(assigned="me", label="ui") == [own]
    assert [alpha.claim_next_task(label="ui")["lease"]["task_id"] for _ in "ab"] == [own, pooled]
