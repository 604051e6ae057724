"""What the server makes of runners' reports, and of their silence."""

from importlib import import_module

import pytest
from django.apps import apps
from django.test import Client

from hosting import retention
from runners.tasks import tell_of_gone
from tests.support.factories import make_api

pytestmark = pytest.mark.usefixtures("clock")


def report(api, runner_id="run-1", **said):
    usual = {"machine": "attic", "client": "claude", "state": "waiting"}
    return api.report_runner(runner_id=runner_id, **usual | said)


def states(api):
    return {each["runner_id"]: each["state"] for each in api.list_runners()["items"]}


def told(boss, action):
    return [entry["details"] for entry in boss.list_log()["items"] if entry["action"] == action]


def a_minute_passes(clock):
    for _ in range(3):
        clock.advance(seconds=20)
        tell_of_gone()


@pytest.fixture
def board(boss):
    client = Client()
    client.force_login(boss.agent.member.user, "django.contrib.auth.backends.ModelBackend")
    return lambda: client.get("/board").content.decode()


@pytest.mark.on_both
def test_a_runner_is_listed_as_it_says_until_it_falls_silent(clock, boss, alpha, board):
    said = {"state": "backing_off", "reason": "<b>Usage limit</b>", "retry_in_seconds": 90}
    report(alpha, "old", ttl_seconds=600, **said)
    report(alpha, "new", state="working", task_ids=["bug:WEB-1"], agents=10)
    clock.advance(seconds=44)
    assert list(states(boss).items()) == [("new", "working"), ("old", "backing_off")]
    assert "1 of 10 busy" in board() and "&lt;b&gt;Usage limit" in board()

    clock.advance(seconds=1)
    old, new = boss.list_runners()["items"]
    assert (old["machine"], old["client"], old["agent"]) == ("attic", "claude", "alpha")
    assert (old["reason"], old["retry_at"]) == (said["reason"], "2030-03-04T09:01:30Z")
    assert (new["state"], new["task_ids"]) == ("gone", []) and "killed" in new["reason"]
    assert boss.list_runners(cursor=boss.list_runners(limit=1)["next_cursor"])["items"] == [new]

    clock.advance(days=7)
    retention.prune(clock.now)
    assert states(boss) == {"old": "gone"}


def test_a_runner_is_its_agents_own_and_stays_gone_after_goodbye(boss, alpha, beta):
    report(alpha, state="gone")
    assert report(alpha, state="working")["state"] == "gone"
    report(beta.refused("conflict"))
    limited = make_api("work", "WEB", member=alpha.agent.member)
    assert report(limited, "run-2")["project"] == "WEB"
    assert list(states(limited)) == ["run-2"]


@pytest.mark.on_both
def test_ready_work_without_a_runner_is_told_once(clock, boss, alpha, board):
    boss.pool_issue(), boss.pool_issue()
    a_minute_passes(clock)
    assert "no runner" not in board()

    for times in (1, 2):
        report(alpha, "run-1"), report(alpha, "run-2")
        assert "no runner" not in board()
        for _ in range(3):
            a_minute_passes(clock)
        assert "2 ready tasks have no runner left" in board()
        assert [each["ready"] for each in told(boss, "runner.gone")] == [2] * times


def test_work_that_arrives_later_is_told_of_then(clock, boss, alpha):
    report(alpha, state="gone", reason="Stopped by SIGTERM.")
    a_minute_passes(clock)
    assert told(boss, "runner.gone") == []
    boss.pool_issue()
    a_minute_passes(clock)
    assert [each["reason"] for each in told(boss, "runner.gone")] == ["Stopped by SIGTERM."]


def test_a_server_that_was_away_gives_runners_time_to_report(clock, boss, alpha):
    boss.pool_issue()
    for _ in range(2):
        report(alpha)
        clock.advance(hours=1)
        tell_of_gone()
    assert told(boss, "runner.gone") == []


@pytest.mark.on_both
@pytest.mark.parametrize(
    ("gone", "alive", "left"),
    [
        ({"project": "API"}, None, 0),
        ({"source": "spec_gap"}, None, 0),
        ({"label": "UI"}, None, 1),
        ({"assigned": "me"}, None, 1),
        ({"finished": True}, None, 0),
        ({}, {"project": "API"}, 3),
        ({}, {"label": "ui"}, 2),
        ({"assigned": "any_agent"}, {"project": "WEB"}, 0),
    ],
)
def test_only_work_that_it_would_take_and_no_other_will_counts(
    clock, boss, alpha, beta, gone, alive, left
):
    boss.create_project(key="API", name="API")
    boss.pool_issue(), boss.pool_issue(labels=["ui"]), boss.pool_issue(assignee="agent:alpha")
    report(alpha, state="gone", **gone)
    if alive:
        report(beta, "run-2", ttl_seconds=600, **alive)
    a_minute_passes(clock)
    assert [each["ready"] for each in told(boss, "runner.gone")] == [left][:left]


def test_a_runner_that_was_replaced_or_dismissed_is_not_missed(clock, boss, alpha, beta, board):
    boss.pool_issue()
    report(alpha, "killed")
    alpha.refused("conflict").dismiss_runner(runner_id="killed")
    clock.advance(minutes=5)
    report(alpha, "its-successor", state="gone")
    assert "/runners/its-successor/dismiss" in board()
    beta.refused("forbidden").dismiss_runner(runner_id="its-successor")
    alpha.dismiss_runner(runner_id="its-successor")
    assert "no runner" not in board()


def test_a_stuck_runner_is_told_once_and_needs_you_until_it_recovers(boss, alpha, board):
    for _ in range(3):
        report(alpha, stuck=True, reason="3 failures in a row.")
    assert told(boss, "runner.stuck") == [{"machine": "attic", "reason": "3 failures in a row."}]
    assert "keeps failing" in board()
    report(alpha)
    assert "keeps failing" not in board()


def test_webhooks_that_had_all_that_needs_a_person_get_runners_events(boss):
    migration = import_module("runners.migrations.0002_tell_existing_webhooks")
    for events in (sorted(migration.EARLIER), ["task.parked"]):
        boss.create_webhook(url="https://hooks.example.com/dibs", events=events)
    migration.add_events(apps, None)
    hooks = boss.list_webhooks()["items"]
    assert ["runner.gone" in hook["events"] for hook in hooks] == [True, False]
