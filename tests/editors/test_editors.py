"""Each real client, connected as a user would, with the test in its model's place."""

import json
import shlex
import time
from itertools import count

import pytest

from config.operations import OPERATIONS
from tests.agent.machine import DIBS
from tests.agent.stub_server import HANG_UP, STALL, StubServer
from tests.editors.conversation import PATIENCE
from tests.editors.model import ToolCall

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.timeout(900)]

TOOLS = {name for name, op in OPERATIONS.items() if op.tool}


def only(*names):
    return pytest.mark.parametrize("client", names, indirect=True)


@pytest.fixture
def connected(client, machine, live_url, alpha):
    machine.log_in(live_url, alpha)
    client.connect()
    return client


def claim_of(api):
    return api.get_project(project="WEB")["claim"]


def work_until(talk, next_call, is_done):
    """Hooks work in the background, so their effect shows a tool call or two later."""
    heard, deadline, numbers = "", time.monotonic() + PATIENCE, count()
    while not is_done(heard):
        assert time.monotonic() < deadline, heard
        heard += talk.step(next_call(next(numbers)))
        time.sleep(0.5)
    return heard


def see_an_edit_reported(client, talk, api, clock, folder):
    clock.advance(minutes=20)
    assert claim_of(api)["state"] == "idle"
    work_until(
        talk,
        lambda number: client.write(folder / f"new{number}.py"),
        lambda _: claim_of(api)["state"] == "in_execution",
    )
    assert (folder / "new0.py").read_text() == "pass\n"


def hear(client, talk, words, command="true"):
    """The model calls no Dibs tool meanwhile, so only a hook can tell it."""

    def shell(number):
        if number % 5 == 0:
            client.machine.make_checks_due()
        return client.shell(f"echo {number}; {command}")

    return work_until(talk, shell, lambda heard: words in heard)


def test_a_tool_call_an_edit_report_and_a_stop_request_arrive(connected, machine, boss, clock):
    talk = connected.start()
    assert "call the Dibs tool start_work" in talk.opening
    assert connected.dibs_tools(talk) == TOOLS
    assert "in_execution" in talk.step(connected.dibs("start_work", target="WEB"))
    claim = claim_of(boss)
    assert claim["client"].startswith(connected.name)

    see_an_edit_reported(connected, talk, boss, clock, machine.repo)

    boss.request_release(claim_id=claim["claim_id"], reason="The plan has changed.")
    hear(connected, talk, "to stop work on WEB")
    release = connected.dibs("update_work", claim_id=claim["claim_id"], action="release")
    assert "The plan has changed." in talk.step(release)
    assert boss.get_claim(claim_id=claim["claim_id"])["claim"]["end_reason"] == "stopped"
    talk.finish()


def test_a_revokes_reason_arrives_though_every_tool_call_fails(connected, boss, clock):
    task_id = boss.pool_issue()
    talk = connected.start()
    talk.step(connected.dibs("claim_task", task_id=task_id))
    boss.revoke_lease(task_id=task_id, generation=1, reason="Ana is fixing this by hand.")
    heard = hear(connected, talk, f"no longer holds {task_id}", command="exit 7")
    assert "Ana is fixing this by hand." in heard
    talk.finish()


@only("claude")
def test_work_in_a_claude_code_worktree_counts_for_the_claim(connected, machine, boss, clock):
    machine.git("add", ".")
    machine.git("commit", "-q", "-m", "Connect")
    talk = connected.start()
    talk.step(connected.dibs("start_work", target="WEB"))
    talk.step(ToolCall("EnterWorktree", {"name": "cart"}))
    worktree = machine.repo / ".claude/worktrees/cart"

    see_an_edit_reported(connected, talk, boss, clock, worktree)
    assert claim_of(boss)["branch"] == machine.git("branch", "--show-current", cwd=worktree)
    boss.request_release(claim_id=claim_of(boss)["claim_id"])
    hear(connected, talk, "to stop work on WEB")
    talk.finish()


@only("claude", "codex")
def test_of_two_editors_in_a_checkout_each_edits_for_its_own_claim(connected, machine, boss, clock):
    boss.create_project(key="API", name="Interface")
    talk = connected.start()
    talk.step(connected.dibs("start_work", target="WEB"))
    clock.advance(minutes=1)
    later = connected.start()
    later.step(connected.dibs("start_work", target="API"))

    see_an_edit_reported(connected, talk, boss, clock, machine.repo)
    assert boss.get_project(project="API")["claim"]["state"] == "idle"


def test_in_ci_everything_comes_from_the_environment(client, machine, proxy, alpha, boss, clock):
    """Nothing is stored, and the server is behind a proxy, with a private CA's certificate."""
    client.connect()
    machine.env |= {
        "GITHUB_SHA": "0" * 40,
        "DIBS_URL": proxy.dibs_url,
        "DIBS_KEY": alpha.key,
        "DIBS_SESSION": "job-7",
        "SSL_CERT_FILE": str(proxy.certificate),
    }
    talk = client.start()
    talk.step(client.dibs("start_work", target="WEB"))
    assert claim_of(boss)["session_id"] == "job-7"
    see_an_edit_reported(client, talk, boss, clock, machine.repo)
    boss.request_release(claim_id=claim_of(boss)["claim_id"])
    hear(client, talk, "to stop work on WEB")
    talk.finish()


def test_under_dibs_run_the_model_is_the_runners_agent_and_session(connected, machine, boss, beta):
    logins = machine.home / ".config/dibs/logins.json"
    (default,) = json.loads(logins.read_text())["logins"]
    other = default | {"key": beta.key, "agent": "beta"}
    logins.write_text(json.dumps({"logins": [default, other]}))
    machine.env["GITHUB_SHA"] = "0" * 40
    task_id = boss.pool_issue()

    talk = connected.start(*DIBS, "run", "--agent", "beta", "--")
    talk.step(connected.dibs("update_task_lease", task_id=task_id, action="complete", note="Mine."))
    talk.finish()
    (attempt,) = boss.get_task(task_id=task_id)["task"]["attempts"]
    assert (attempt["agent"], attempt["state"], attempt["note"]) == ("beta", "completed", "Mine.")


@only("gemini")
def test_gemini_can_call_tools_over_http(client, machine, live_url, alpha, boss):
    headers = {"Authorization": f"Bearer {alpha.key}"}
    server = {"type": "http", "url": f"{live_url}/mcp", "headers": headers}
    (machine.repo / ".gemini").mkdir()
    (machine.repo / ".gemini/settings.json").write_text(
        json.dumps({"mcpServers": {"dibs": server}})
    )
    talk = client.start()
    talk.step(client.dibs("start_work", target="WEB", session_id="s"))
    assert claim_of(boss)["session_id"] == "s"
    boss.pool_issue(priority="high")
    talk.step(client.dibs("update_issue", ref="WEB-1", priority="none"))
    assert boss.get_issue(ref="WEB-1")["priority"] is None
    talk.finish()


@only("codex")
@pytest.mark.parametrize("fault", [STALL, HANG_UP])
def test_codex_has_the_tools_at_its_first_start_though_the_server_fails(
    client, machine, alpha, fault
):
    listing = {"result": {"tools": [{"name": "start_work", "inputSchema": {"type": "object"}}]}}
    with StubServer((200, listing), fault) as server:
        machine.log_in(server.url, alpha)
        client.connect()
        assert server.answers == [fault]
        talk = client.start()
        assert client.dibs_tools(talk) == {"start_work"}
        talk.finish()


@only("codex")
def test_codex_waits_for_the_tools_on_a_slow_machine(client, machine, live_url, alpha):
    slow = machine.folder / "bin/dibs"
    slow.write_text(f'#!/bin/sh\n[ "$1" = mcp ] && sleep 3\nexec {shlex.join(DIBS)} "$@"\n')
    slow.chmod(0o755)
    machine.log_in(live_url, alpha)
    client.connect()
    talk = client.start()
    assert client.dibs_tools(talk) == TOOLS
    talk.finish()


@only("codex")
def test_doctor_passes_codex_just_when_its_hooks_run(client, machine, live_url, alpha):
    def verdicts():
        talk = client.start()
        talk.finish()
        return machine.json("doctor", status=None)["ok"], "call the Dibs tool" in talk.opening

    machine.log_in(live_url, alpha)
    machine.dibs("connect", "codex")
    client.trust_project()
    assert verdicts() == (False, False)
    client.trust_hooks()
    assert verdicts() == (True, True)

    hooks = machine.repo / ".codex/hooks.json"
    hooks.write_text(hooks.read_text().replace('"timeout": 5', '"timeout": 9'))
    assert verdicts() == (False, False)


def test_a_claims_holder_asks_and_hears_the_answer_once(connected, boss):
    talk = connected.start()
    talk.step(connected.dibs("start_work", target="WEB"))
    talk.step(connected.dibs("add_comment", target="WEB", text="Which currency?", question=True))
    boss.add_comment(target="WEB", text="Use euros")
    heard = hear(connected, talk, "Use euros")
    assert '"agent:boss"' in heard and "Which currency?" not in heard
    update = connected.dibs("update_work", claim_id=claim_of(boss)["claim_id"], action="edit")
    assert "euros" not in talk.step(connected.shell("git status")) + talk.step(update)
    talk.finish()
