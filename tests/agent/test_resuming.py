"""Work outlasts a sleep or an outage, unless another holder came in between.

The server's clock is moved, as if the holder had slept.
"""

import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from dibs import Client, HeldLease, Refused, Unreachable
from dibs.client import held_lease, resuming
from dibs.plugin import background
from dibs.plugin.checkout import Checkout
from dibs.plugin.holder import Holder
from dibs.plugin.keeper import Keeper
from dibs.plugin.session import Session
from tests.agent.stub_server import HANG_UP, StubServer
from tests.agent.surfaces import mcp_over_stdio
from tests.agent.test_run import DIBS_IN_SHELL, attempts, grandchild, is_gone
from tests.support.services import eventually

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.slow]

# Says its pid from a process group of its own, and waits to be told to go on.
WAITS = (
    "git switch -qc fix; date > work; timeout 600 sh -c "
    "'echo $$ > ../pid.tmp; mv ../pid.tmp ../pid; until test -e ../go; do sleep 0.05; done'"
)


def ending(api, task_id):
    last = attempts(api, task_id)[-1]
    return last["state"], last["branch"]


def live_lease(api):
    return next(iter(api.list_holds()["leases"]), {})


def is_paused(pid):
    """A shell whose child is stopped between vfork and exec waits for it, in state D."""
    state = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    if state != "D":
        return state == "T"
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if stat.read_text().rpartition(") ")[2].startswith(f"T {pid} "):
                return True
    return False


@pytest.fixture
def start(laptop, boss, clock):
    """Starts a runner, and waits until its heartbeats have named the command's branch."""

    def start(then="true", *options):
        task_id = boss.pool_issue()
        runner = laptop.spawn("run", *options, "sh", "-ec", f"{WAITS}; {then}")
        pid = grandchild(laptop)
        eventually(lambda: live_lease(boss)["branch"] == "fix")
        return task_id, runner, pid

    return start


@pytest.fixture
def editor(laptop):
    with Client() as client:
        session = Session.for_process(Checkout(), client.login.identity, None, "mcp")
        with session.living():
            yield Holder(client, session)


@pytest.mark.parametrize("then", ["true", f"{DIBS_IN_SHELL} complete $DIBS_TASK_ID"])
def test_a_command_that_finishes_after_two_expiries_counts(start, laptop, boss, clock, then):
    task_id, runner, _ = start(then, "--ttl=6")
    clock.advance(hours=1)
    eventually(lambda: live_lease(boss))
    clock.advance(hours=1)
    (laptop.folder / "go").touch()
    assert runner.wait(60) == 0
    assert ending(boss, task_id) == ("completed", "fix")


def test_a_command_that_fails_after_an_expiry_keeps_its_reason(start, laptop, boss, clock):
    task_id, runner, _ = start("echo Because; exit 1")
    clock.advance(hours=1)
    (laptop.folder / "go").touch()
    assert runner.wait(60) == 1
    assert attempts(boss, task_id)[-1]["note"].endswith("Because")


def test_ctrl_z_pauses_the_command_and_fg_goes_on_past_the_expiry(start, laptop, boss, clock):
    task_id, runner, pid = start()
    runner.send_signal(signal.SIGTSTP)
    eventually(lambda: is_paused(pid) and is_paused(runner.pid))
    clock.advance(hours=1)
    assert ending(boss, task_id) == ("expired", "fix")
    (laptop.folder / "go").touch()
    runner.send_signal(signal.SIGCONT)
    assert runner.wait(60) == 0
    assert ending(boss, task_id) == ("completed", "fix")


def test_after_fg_the_command_does_not_go_on_if_another_has_the_task(start, laptop, beta, clock):
    task_id, runner, pid = start("touch ../went-on")
    runner.send_signal(signal.SIGTSTP)
    eventually(lambda: is_paused(runner.pid))
    clock.advance(hours=1)
    beta.claim_task(task_id=task_id)
    (laptop.folder / "go").touch()
    runner.send_signal(signal.SIGCONT)
    assert runner.wait(60) == 3
    assert is_gone(pid) and not (laptop.folder / "went-on").exists()


def test_a_frozen_runners_command_is_stopped_once_another_has_the_task(start, beta, clock):
    task_id, runner, pid = start()
    runner.send_signal(signal.SIGSTOP)
    clock.advance(hours=1)
    beta.claim_task(task_id=task_id)
    eventually(lambda: is_gone(pid))
    runner.send_signal(signal.SIGCONT)
    assert runner.wait(60) == 3


def test_a_block_carries_on_and_its_heartbeats_name_the_branch(laptop, boss, clock, monkeypatch):
    monkeypatch.setattr(held_lease, "LONGEST_INTERVAL", 0.05)
    task_id = boss.pool_issue()
    with Client() as client, client.lease(task_id) as held:
        laptop.git("switch", "-qc", "fix")
        eventually(lambda: live_lease(boss)["branch"] == "fix")
        client.update_task_lease(held.lease, "heartbeat", branch="named")
        laptop.git("switch", "-qc", "other")
        held.renew()
        assert live_lease(boss)["branch"] == "named"
        clock.advance(hours=1)
        held.check()
        eventually(lambda: live_lease(boss))
        held.complete()
    assert ending(boss, task_id)[0] == "completed"


def test_a_clients_last_call_resumes_unless_another_came_between(laptop, boss, beta, clock):
    boss.create_case(project="WEB", title="Pay", status="accepted", automation="automated")
    asked, taken = boss.pool_issue(), boss.pool_issue()
    with Client() as client:
        leases = [client.claim_task(each)["lease"] for each in ("spec_gap:WEB-T1", asked, taken)]
        clock.advance(hours=1)
        beta.update(beta.claim_task(task_id=taken)["lease"], "release")

        client.attach_spec("WEB-T1", "pay.py", leases[0])
        client.update_task_lease(leases[1], "release", question="Which?")
        with pytest.raises(Refused, match="does not hold"):
            client.update_task_lease(leases[2], "complete")
    assert ending(boss, "spec_gap:WEB-T1")[0] == "completed"
    assert attempts(boss, asked)[-1]["question"] == "Which?"


def test_a_lease_that_expires_again_before_the_repeat_is_resumed_again(machine):
    expired, resumed = (409, {"code": "lease_expired", "detail": "Expired."}), (200, {})
    lease = {"task_id": "bug:WEB-1", "session_id": "s", "generation": 1}
    with StubServer(expired, resumed, expired, resumed, (200, {"lease": lease})) as server:
        assert Client(server.url, "key").update_task_lease(lease, "heartbeat") == {"lease": lease}


def test_an_outage_loses_no_lease_and_finished_work_waits(machine, monkeypatch):
    monkeypatch.setattr(resuming, "RETRY_SECONDS", 0.01)
    lease = {"task_id": "bug:WEB-1", "session_id": "s", "generation": 1, "ttl_seconds": 0.03}
    grant = {"task": {}, "lease": lease}
    with (
        StubServer(HANG_UP) as server,
        HeldLease(Client(server.url, "k", retries=0), grant) as held,
    ):
        eventually(lambda: len(server.requests) > 10)
        held.check()
        held.patience = 0
        with pytest.raises(Unreachable):
            held.complete()

        held.patience = 600
        finishing = threading.Thread(target=held.complete)
        finishing.start()
        eventually(lambda: sum(b"complete" in each.body for each in server.requests) > 3)
        server.answers[:] = [(200, {"lease": lease | {"state": "completed", "branch": "main"}})]
        finishing.join(60)
        assert held.lease["state"] == "completed"


def test_a_command_runs_on_through_an_outage_until_its_time_out(machine):
    lease = {"task_id": "bug:WEB-1", "session_id": "s", "generation": 1, "ttl_seconds": 0.1}
    task = {"title": "Fix", "source": "bug", "ref": "WEB-1", "finished_by": "update_task_lease"}
    grant = {"task": task, "lease": lease | {"state": "held"}, "already_yours": False}
    with StubServer((200, grant), HANG_UP) as server:
        env = {"DIBS_URL": server.url, "DIBS_KEY": "key"}
        script = "sleep 0.5; echo mine > work"
        done = machine.dibs("run", "--timeout=4", "sh", "-c", script, env=env, status=3)
    assert "Cannot reach" in done.stderr and "+mine" in machine.git("log", "-p", "--all")


def test_the_plugin_resumes_in_the_background_and_says_nothing(editor, laptop, boss, clock):
    with editor.session.change() as record:  # As the hook does after an edit there.
        record["worktree"] = str(laptop.worktree("linked"))
    task_id = boss.pool_issue()
    quoted = {
        "task_id": task_id,
        "generation": editor.call("claim_next_task", {})["lease"]["generation"],
    }
    keeper = Keeper(editor)
    for _ in range(2):
        clock.advance(minutes=20)
        background.check_holds(editor.client, editor.session)
        keeper.tick(time.time())
        assert live_lease(boss)["branch"] == "linked"
    editor.call("update_task_lease", quoted | {"action": "complete"})
    (hold,) = editor.session.read()["leases"].values()
    assert hold["state"] == "ended" and "notice" not in hold


def test_the_plugin_tells_the_model_if_another_came_between(editor, boss, beta, clock):
    task_id = boss.pool_issue()
    editor.call("claim_next_task", {})
    clock.advance(minutes=20)
    beta.update(beta.claim_task(task_id=task_id)["lease"], "release")
    Keeper(editor).tick(time.time())
    assert "lease_lost" in editor.session.read()["leases"][task_id]["notice"]


def test_a_models_last_call_resumes(laptop, boss, clock):
    done, failed = boss.pool_issue(), boss.pool_issue()
    with mcp_over_stdio(laptop) as mcp:
        for task_id in (done, failed):
            mcp.call("claim_task", task_id=task_id)
        clock.advance(hours=1)
        mcp.call("update_task_lease", task_id=done, action="complete")
        mcp.call("update_task_lease", task_id=failed, action="release", failed=True)
    assert ending(boss, done)[0] == "completed" and attempts(boss, failed)[-1]["failed"]
