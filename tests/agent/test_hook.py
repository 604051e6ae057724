"""The hook's own part: what it reads, what it finds due, what it prints. No real server."""

import json
import shutil
import subprocess
import sys
import time

import pytest

from dibs.client.logins import Login, store_login
from dibs.plugin import hook, ledger, notices
from dibs.plugin.checkout import Checkout
from dibs.plugin.hook_input import CLIENT_NAMES, HookInput
from dibs.plugin.session import Session
from tests.agent import hook_events
from tests.agent.machine import DIBS
from tests.agent.stub_server import STALL, StubServer
from tests.support.services import eventually

LIVE = {"claim": {"state": "in_execution", "session_id": "s1"}}


def holding(folder, target="WEB", name="s1", identity="id"):
    session = Session(Checkout(str(folder)), identity, name, "named")
    claim = {"claim_id": 7, "target": target, "session_id": name}
    ledger.add_claim(session, {"claim": claim, "resume_token": "token"})
    return session


@pytest.fixture
def jobs(machine, monkeypatch):
    """The jobs that the hook hands to detached processes."""
    started = []
    monkeypatch.setattr(hook, "_detach", lambda root, *jobs: started.extend(jobs))
    return started


def fire(payload, editor="claude", now=None):
    return hook.after_tool(HookInput(json.dumps(payload).encode(), editor), now or time.time())


@pytest.mark.parametrize("index", range(len(hook_events.edits("/"))))
def test_each_editors_edit_is_reported(machine, jobs, index, monkeypatch):
    session = holding(machine.repo)
    monkeypatch.chdir(machine.home)
    editor, payload = hook_events.edits(machine.repo)[index]
    fire(payload, editor)
    assert jobs == [f"check={session.path}", f"edit={session.path}"]


@pytest.mark.parametrize("editor", CLIENT_NAMES)
def test_a_read_is_no_edit(machine, jobs, editor):
    session = holding(machine.repo)
    fire(hook_events.reads(machine.repo)[editor], editor)
    assert jobs == [f"check={session.path}"]


def test_an_edit_that_failed_is_no_edit(machine, jobs):
    session = holding(machine.repo)
    fire(hook_events.edit(machine.repo) | {"tool_response": {"error": "No match"}})
    assert jobs == [f"check={session.path}"]


def test_reports_are_five_minutes_apart_and_checks_twenty_seconds(machine, jobs):
    session, start = holding(machine.repo), time.time()
    for edit in range(100):
        fire(hook_events.edit(machine.repo), now=start + edit * 0.6)
    assert jobs.count(f"edit={session.path}") == 1
    assert jobs.count(f"check={session.path}") == 3

    for moment, reports in ((299, 1), (301, 2), (302, 2), (-3600, 3)):
        fire(hook_events.edit(machine.repo), now=start + moment)
        assert jobs.count(f"edit={session.path}") == reports


def test_an_edit_counts_for_the_latest_claim_of_the_files_own_worktree(machine, jobs):
    linked = machine.worktree("linked")
    holding(linked, "OLD", "s0")
    latest = holding(linked, "NEW", "s1")
    holding(machine.repo, "MAIN", "s2")
    fire(hook_events.edit(linked) | {"cwd": str(machine.repo)})
    assert [job for job in jobs if job.startswith("edit=")] == [f"edit={latest.path}"]


def test_claude_code_in_a_worktree_keeps_the_holds_of_where_it_started(machine, jobs, monkeypatch):
    session, linked = holding(machine.repo), machine.worktree("linked")
    with session.change() as record:
        notices.post(record["claims"]["WEB"], "Stop now.")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(machine.repo))
    assert fire(hook_events.edit(linked)) == "Stop now."
    assert f"edit={session.path}" in jobs and session.workplace().branch() == "linked"
    fire(hook_events.edit(machine.repo))
    assert session.workplace().branch() == "main"


def test_a_claim_in_the_worktree_takes_the_edit_and_hides_no_notice(machine, jobs, monkeypatch):
    linked = machine.worktree("linked")
    home, nearest = holding(machine.repo), holding(linked, "API", "s2")
    with home.change() as record:
        notices.post(record["claims"]["WEB"], "Stop now.")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(machine.repo))
    assert fire(hook_events.edit(linked)) == "Stop now."
    assert [job for job in jobs if job.startswith("edit=")] == [f"edit={nearest.path}"]


def test_two_editors_in_a_checkout_each_keep_their_own_claim_alive(machine, jobs, monkeypatch):
    first, second = holding(machine.repo), holding(machine.repo, "API", "s2")
    for pid, session in enumerate((first, second), 100):
        with session.change() as record:
            record["editor_pid"] = pid
            notices.post(*record["claims"].values(), f"Stop, {pid}.")
    monkeypatch.setenv("CLAUDE_PID", "100")
    assert fire(hook_events.edit(machine.repo)) == "Stop, 100."
    assert jobs == [f"check={first.path}", f"edit={first.path}"]


def test_a_failed_tool_call_is_no_edit_but_delivers_notices(machine, jobs):
    session = holding(machine.repo)
    with session.change() as record:
        notices.post(record["claims"]["WEB"], "Stop now.")
    failed = {"hook_event_name": "PostToolUseFailure", "error": "No match"}
    assert fire(hook_events.edit(machine.repo) | failed) == "Stop now."
    assert jobs == [f"check={session.path}"]


def test_a_copy_of_the_repository_holds_nothing(machine, jobs):
    holding(machine.repo)
    copy = shutil.copytree(machine.repo, machine.folder / "copy")
    fire(hook_events.edit(copy))
    assert jobs == []


@pytest.mark.parametrize("editor", CLIENT_NAMES)
def test_a_notice_reaches_each_editors_model_once(machine, editor):
    with holding(machine.repo).change() as record:
        record["checked_at"] = time.time()
        notices.post(record["claims"]["WEB"], "Stop now.")
    event = hook_events.reads(machine.repo)[editor]
    output = machine.hook(editor, event)
    if editor == "cursor":
        assert output == {"additional_context": "Stop now."}
    else:
        name = "AfterTool" if editor == "gemini" else "PostToolUse"
        expected = {"hookEventName": name, "additionalContext": "Stop now."}
        assert output == {"hookSpecificOutput": expected}
    assert fire(event, editor) == ""


def test_another_editor_in_the_checkout_is_not_told_to_stop(machine, jobs):
    with holding(machine.repo).change() as record:
        record["editor"] = "codex"
        notices.post(record["claims"]["WEB"], "Stop now.")
    events = hook_events.reads(machine.repo)
    assert fire(events["claude"], "claude") == ""
    assert fire(events["codex"], "codex") == "Stop now."


@pytest.mark.parametrize("editor", CLIENT_NAMES)
def test_a_starting_session_is_told_the_rule_and_what_is_held(machine, editor):
    holding(machine.repo)
    text = hook_events.context(machine.hook(editor, hook_events.starts(machine.repo)[editor]))
    assert "start_work" in text and "a claim on WEB (claim_id 7; session s1)" in text
    assert "token" not in text


def test_an_editor_that_runs_both_hooks_is_reminded_once(machine):
    event = hook_events.starts(machine.repo)["cursor"]
    assert "additional_context" in machine.hook("claude", event)
    machine.dibs("connect", "cursor")
    assert machine.hook("claude", event) is None


def test_the_end_of_a_session_changes_nothing(machine):
    session = holding(machine.repo)
    before = session.read()
    for editor, event in hook_events.endings(machine.repo):
        assert machine.hook(editor, event) is None
    assert session.read() == before


ODD_INPUT = {
    "empty": b"",
    "cut off": b'{"hook_event_name": "Sess',
    "binary": bytes(range(256)),
    "a list": b"[1]",
    "deep": b"[" * 100_000,
    "wrong types": b'{"hook_event_name": "PostToolUse", "cwd": 1, "tool_input": "x"}',
    "null byte": b'{"hook_event_name": "PostToolUse", "cwd": "a\\u0000"}',
}


@pytest.mark.parametrize("kind", ODD_INPUT)
def test_odd_input_is_met_with_silence(machine, kind):
    assert machine.hook("claude", ODD_INPUT[kind]) is None


def test_huge_input_is_read_to_its_end(machine):
    process = machine.spawn("hook", "claude")
    process.stdin.write('{"a": "' + "x" * (hook.INPUT_BYTES + 1_000_000) + '"}')
    assert (*process.communicate(), process.returncode) == ("", "", 0)


@pytest.mark.parametrize("arguments", [[], ["nonsense"], ["claude", "--bogus"]])
def test_bad_arguments_never_block_the_editor(machine, arguments):
    done = machine.dibs("hook", *arguments, input="{}")
    assert done.stdout + done.stderr == ""


def test_input_that_is_never_closed_does_not_hang_the_editor(machine):
    assert machine.spawn("hook", "claude").wait(timeout=60) == 0


def test_byte_order_marks_are_passed_over(machine):
    raw = "\ufeff\ufeff" + json.dumps(hook_events.starts(machine.repo)["cursor"])
    assert "start_work" in hook_events.context(machine.hook("cursor", raw.encode()))


def test_a_damaged_session_file_does_not_hide_the_others(machine, jobs):
    session = holding(machine.repo)
    (machine.repo / ".git/dibs/0.json").write_text("{")
    fire(hook_events.edit(machine.repo))
    assert f"edit={session.path}" in jobs


@pytest.mark.parametrize("answer", [(200, LIVE), STALL], ids=["answering", "stalled"])
def test_the_report_leaves_from_a_detached_process_and_has_no_source(machine, answer):
    (machine.repo / "json.py").write_text("raise SystemExit('The repository was imported.')")
    with StubServer(answer) as server:
        login = Login(server.url, "key", "ada")
        store_login(login, default=True)
        holding(machine.repo, identity=login.identity)
        assert machine.hook("claude", hook_events.edit(machine.repo), cwd=machine.repo) is None
        report = eventually(lambda: server.requests)[0]
    assert (report.method, report.path) == ("POST", "/api/v1/claims/7")
    assert json.loads(report.body) == {"session_id": "s1", "action": "edit", "branch": "main"}


def test_a_throttled_hook_imports_nothing_heavy(machine, jobs):
    holding(machine.repo)
    fire(hook_events.edit(machine.repo))

    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", *arguments]
        event = json.dumps(hook_events.edit(machine.repo))
        done = subprocess.run(command, input=event, env=machine.env, capture_output=True, text=True)
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    added = imported(*DIBS[1:], "hook", "claude") - imported("-c", "pass")
    assert "dibs.plugin.hook" in added
    assert not added & {"click", "typing", "pathlib", "socket", "subprocess", "dibs.client"}
