"""`dibs run --with`, on scripts that print what a client would. `make editors` has real ones."""

import json
import threading
from types import SimpleNamespace

import pytest

from dibs.client import Client
from dibs.plugin import ONE_TASK
from dibs.runner import usage_reports
from tests.agent.clients.transcripts import claude_fails, claude_says, lines
from tests.agent.raw_editor import RawEditor
from tests.agent.stub_server import StubServer
from tests.support.services import eventually

pytestmark = pytest.mark.only_on("sqlite")

SECRET = "ghp_" + "a1" * 18
WORKED = claude_says(f"I used {SECRET}.", input_tokens=7, output_tokens=3)
SUCCESS = {"type": "result", "total_cost_usd": 0.5}
RETRYING = {"type": "system", "subtype": "api_retry", "error": "rate_limit", "error_status": 429}


@pytest.fixture
def attempt(laptop, programs, boss):
    """Runs one task with a client that edits, prints these events, and ends so."""

    def attempt(events, ending, *options):
        task_id = boss.pool_issue()
        (programs / "events").write_bytes(lines(*events))
        script = f"#!/bin/sh\necho edit > work\ncat {programs}/events\n{ending}\n"
        (programs / "claude").write_text(script)
        done = laptop.dibs("run", "--with", "claude", "--json", *options, status=None)
        (made,) = boss.get_task(task_id=task_id)["task"]["attempts"]
        return made | {"result": json.loads(done.stdout)["result"]}

    return attempt


def test_the_last_message_is_the_note_and_the_totals_are_reported(attempt, boss):
    made = attempt([WORKED, SUCCESS], "")
    assert (made["result"], made["note"]) == ("completed", "I used [secret].")
    assert (made["usage"]["cost_usd"], made["usage"]["input_tokens"]) == (0.5, 7)
    assert boss.get_task_log(task_id="bug:WEB-1")["text"] == "I used [secret].\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("events", "ending", "options", "result", "words"),
    [
        (claude_fails("Wait.", status=429), "exit 1", [], "deferred", "has reached a limit: Wait."),
        ([RETRYING], "sleep 600", ["--timeout", "5"], "deferred", "has reached a limit"),
        (claude_fails("Too long.", status=400), "", [], "failed", "gave up: Too long."),
        ([], "kill -9 $$", [], "failed", "killed by signal 9"),
        ([], "", ["--verify", "exit 3"], "failed", "last message:\nI used [secret]."),
    ],
)
def test_every_other_ending_is_judged_and_counted(attempt, events, ending, options, result, words):
    made = attempt([WORKED, *events], ending, *options)
    assert (made["result"], made["failed"]) == (result, result == "failed")
    assert words in made["note"] and SECRET not in made["note"]
    assert (made["usage"]["cost_usd"], made["usage"]["output_tokens"]) == (None, 3)


def test_totals_go_as_they_rise_and_the_last_outlasts_an_outage(monkeypatch):
    monkeypatch.setattr(usage_reports, "EVERY_SECONDS", 0.01)
    monkeypatch.setattr(usage_reports, "RETRY_SECONDS", 0.01)
    taken, away = (200, {"usage": {}}), (503, {})
    transcript = SimpleNamespace(usage=lambda: {"output_tokens": 1})
    lease = {"task_id": "bug:WEB-1", "generation": 1, "session_id": "s"}
    with StubServer(taken, *[away] * 5, taken) as server, Client(server.url, "key") as client:
        reports = usage_reports.UsageReports(client, lease, threading.Event())
        with reports, reports.following(transcript):
            eventually(lambda: server.requests)
            transcript.usage = lambda: {"output_tokens": 2}
    assert [json.loads(each.body)["output_tokens"] for each in server.requests] == [1] + [2] * 6


def test_in_such_a_run_the_model_is_neither_told_nor_able_to_take_other_work(laptop):
    start = {"hook_event_name": "SessionStart", "cwd": str(laptop.repo), "session_id": "c1"}
    assert laptop.hook("claude", start) and not laptop.hook("claude", start, env={ONE_TASK: "1"})

    editor = RawEditor(laptop, env={ONE_TASK: "1"})
    editor.send("tools/list", 1)
    names = {tool["name"] for tool in editor.reply()["result"]["tools"]}
    assert "update_task_lease" in names and not names & {"start_work", "claim_next_task"}
    editor.send("tools/call", 2, name="start_work", arguments={"target": "WEB"})
    assert editor.reply()["error"]["message"] == "This run has no tool start_work."
