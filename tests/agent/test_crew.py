"""`dibs run` with several agents, and when it backs off. Its commands work outside git."""

import json
import os
import pty
import re
import signal
import termios
from contextlib import suppress
from pathlib import Path

import pytest

from tests.agent.machine import DIBS
from tests.agent.test_run import attempts, is_gone
from tests.support.services import eventually

pytestmark = pytest.mark.only_on("sqlite")

SIGN_IN = "echo $$ > $DIBS_SESSION.tmp; mv $DIBS_SESSION.tmp $DIBS_TASK_ID.pid"


def until(condition):
    return f"until {condition}; do sleep 0.05; done"


def all_here(count):
    return f"{SIGN_IN}; " + until(f"[ $(ls *.pid | wc -l) -ge {count} ]")


def crew(laptop, options, script, **streams):
    words = ("run", *options.split(), "--", "sh", "-c", script)
    return laptop.spawn(*words, cwd=laptop.home, env={"TERM": "xterm"}, **streams)


def pids(laptop, count):
    eventually(lambda: len(list(laptop.home.glob("*.pid"))) == count)
    return [int(path.read_text()) for path in laptop.home.glob("*.pid")]


def runner_once(boss, **wanted):
    def found():
        listed = boss.list_runners()["items"]
        return next((each for each in listed if wanted.items() <= each.items()), None)

    return eventually(found)


def endings(boss, tasks):
    return [(each["state"], each["failed"]) for task in tasks for each in attempts(boss, task)]


def test_agents_work_at_once_as_holders_of_their_own_up_to_max_tasks(laptop, boss):
    tasks = [boss.pool_issue() for _ in range(6)]
    script = f"printf '\\033[1mhalf '; {all_here(3)}; echo a line"
    runner = crew(laptop, "--agents 3 --max-tasks 4 --loop --session night", script)
    output, _ = runner.communicate(timeout=120)

    assert runner.returncode == 0 and boss.inbox() == tasks[4:]
    assert sorted(output.splitlines()) == [f"[{task}] half a line" for task in tasks[:4]]
    sessions = [attempts(boss, task)[0]["session_id"] for task in tasks[:3]]
    assert sessions == ["night-1", "night-2", "night-3"]
    assert runner_once(boss, state="gone", client="sh", agents=3, completed=4)


def test_until_empty_stays_for_work_that_a_running_task_brings(laptop, boss):
    first = boss.pool_issue()
    script = f"[ $DIBS_TASK_ID != {first} ] || {{ {SIGN_IN}; {until('[ -e go ]')}; }}"
    runner = crew(laptop, "--agents 2 --until-empty --json", script)
    pids(laptop, 1)
    blocked = boss.pool_issue(blocked_by=["WEB-1"])
    runner_once(boss, state="working", task_ids=[first])
    boss.update_issue(ref="WEB-1", status="done")
    (laptop.home / "go").touch()
    results = [json.loads(line) for line in runner.communicate(timeout=120)[0].splitlines()]
    assert {"task_id": blocked, "result": "completed", "reason": ""} in results


def test_a_limit_pauses_the_whole_runner_and_fails_nothing(laptop, boss):
    tasks = [boss.pool_issue() for _ in range(6)]
    runner = crew(laptop, "--agents 3 --loop --backoff 1h", f"{all_here(3)}; exit 75")
    shown = runner_once(boss, state="backing_off", task_ids=[])
    assert "75" in shown["reason"] and shown["retry_at"] and not shown["stuck"]
    assert boss.inbox() == tasks and set(endings(boss, tasks)) == {("released", False)}
    assert len(list(laptop.home.glob("*.pid"))) == 3
    runner.terminate()
    assert runner.wait(60) == 128 + signal.SIGTERM
    assert runner_once(boss, state="gone")["reason"] == "Stopped by SIGTERM."


def test_a_deferred_task_is_tried_again_until_it_can_be_done(laptop, boss):
    task = boss.pool_issue()
    script = "echo >> tries; [ $(wc -l < tries) = 5 ] || exit 75"
    assert crew(laptop, "--max-tasks 1 --backoff 0.01", script).wait(120) == 0
    assert sorted(endings(boss, [task])) == [("completed", False)] + [("released", False)] * 4


@pytest.mark.slow
def test_failures_count_across_agents_and_running_tasks_may_finish(laptop, boss):
    tasks = [boss.pool_issue() for _ in range(6)]
    script = f"{all_here(4)}; [ $DIBS_TASK_ID = {tasks[0]} ] || exit 1; {until('[ -e go ]')}"
    runner = crew(laptop, "--agents 4 --loop --backoff 1h", script)
    assert "3 failures in a row" in runner_once(boss, failed=3, task_ids=tasks[:1])["reason"]
    (laptop.home / "go").touch()
    assert runner.wait(60) == 1
    assert endings(boss, tasks[:1]) == [("completed", False)] and boss.inbox() == tasks[4:]


@pytest.mark.slow
def test_with_worktrees_a_failing_loop_tells_a_person_once_and_recovers(laptop, boss):
    tasks = [boss.pool_issue() for _ in range(8)]
    script = f"""
        [ ${{DIBS_TASK_ID#*-}} -gt 5 ] || exit 1
        {until(f"[ -e {laptop.home}/go ]")}; date > work
    """
    options = ("--worktree", "--loop", "--agents=2", "--backoff=0.01")
    laptop.spawn("run", *options, "sh", "-c", script)
    runner_once(boss, stuck=True, failed=5, task_ids=[tasks[5]])
    assert boss.inbox() == tasks[6:]
    (laptop.home / "go").touch()
    runner_once(boss, stuck=False, state="waiting", completed=3)
    assert [entry["action"] for entry in boss.list_log(limit=100)["items"]].count(
        "runner.stuck"
    ) == 1


@pytest.mark.slow
def test_an_agent_at_its_cap_waits_and_says_why(laptop, boss, alpha):
    boss.update_settings(max_leases_per_agent=1)
    boss.pool_issue(), boss.pool_issue()
    lease = alpha.claim_next_task()["lease"]
    runner = crew(laptop, "--until-empty", "true")
    runner_once(
        boss, state="waiting", reason="alpha may hold 1 leases at once, over all its sessions."
    )
    alpha.update(lease, "complete")
    assert runner.wait(120) == 0 and boss.inbox() == []


@pytest.mark.slow
def test_a_runner_waits_out_a_spent_budget_and_says_why(laptop, boss):
    boss.update_settings(daily_budget_usd=1)
    _, second = boss.pool_issue(), boss.pool_issue()
    spend = f"{' '.join(DIBS)} call report_usage task_id=$DIBS_TASK_ID cost_usd=1.5"
    runner = crew(laptop, "--loop --max-tasks 2", spend)
    assert any("over its daily budget" in line for line in runner.stderr)
    eventually(lambda: "budget" in (runner_once(boss, state="waiting")["reason"] or ""))
    assert boss.inbox() == [second]
    boss.update_settings(daily_budget_usd=10)
    assert runner.wait(120) == 0 and boss.get_costs()["totals"]["cost_usd"] == 3


@pytest.mark.slow
def test_ctrl_z_pauses_every_agent_and_a_second_ctrl_c_hurries(laptop, boss):
    tasks = [boss.pool_issue() for _ in range(3)]
    runner = crew(laptop, "--agents 3 --loop", f"trap '' TERM; {SIGN_IN}; exec sleep 600")
    commands = pids(laptop, 3)

    def states():
        return {Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] for pid in commands}

    runner.send_signal(signal.SIGTSTP)
    os.waitpid(runner.pid, os.WUNTRACED)
    eventually(lambda: states() == {"T"})
    runner.send_signal(signal.SIGCONT)
    eventually(lambda: states() == {"S"})

    runner.send_signal(signal.SIGINT)
    assert any("Ctrl-C again" in line for line in runner.stderr)
    runner.send_signal(signal.SIGINT)
    assert runner.wait(60) == 128 + signal.SIGINT
    assert all(map(is_gone, commands)) and endings(boss, tasks) == [("released", False)] * 3


@pytest.mark.slow
def test_a_shutdown_that_reaches_the_command_first_fails_nothing(laptop, boss):
    task = boss.pool_issue()
    runner = crew(laptop, "--loop", f"{SIGN_IN}; exec sleep 600")
    (command,) = pids(laptop, 1)
    os.kill(command, signal.SIGTERM)
    eventually(lambda: not Path(f"/proc/{command}").exists())
    runner.terminate()
    assert runner.wait(60) == 128 + signal.SIGTERM
    assert endings(boss, [task]) == [("released", False)]


@pytest.mark.slow
@pytest.mark.parametrize("folder", [".", "ignored"])
def test_agents_in_one_checkout_get_worktrees_unless_git_ignores_the_folder(laptop, boss, folder):
    boss.pool_issue(), boss.pool_issue()
    (laptop.repo / ".git/info/exclude").write_text("ignored\n")
    (laptop.repo / "ignored").mkdir()
    done = laptop.dibs("run", "--agents=2", "sh", "-c", "pwd | tee work", cwd=laptop.repo / folder)
    places = {line.partition(" ")[2] for line in done.stdout.splitlines()}
    assert len(places) == (2 if folder == "." else 1)
    assert (laptop.repo / folder / "work").exists() == (folder == "ignored")


@pytest.mark.slow
def test_a_killed_runner_leaves_no_command_running_and_is_gone(laptop, boss):
    boss.pool_issue(), boss.pool_issue()
    runner = crew(laptop, "--agents 2 --loop --ttl 5", f"{SIGN_IN}; exec sleep 600")
    commands = pids(laptop, 2)
    runner_once(boss, state="working")
    runner.kill()
    eventually(lambda: all(map(is_gone, commands)))
    assert "killed" in runner_once(boss, state="gone")["reason"]


@pytest.mark.slow
def test_the_live_view_fits_a_narrow_terminal_and_shows_titles_as_text(laptop, boss):
    task = boss.pool_issue(title="[/b]\u202e" + "漢" * 300)
    outer, inner = pty.openpty()
    termios.tcsetwinsize(inner, (10, 40))
    script = f"printf '\\033]0;owned\\007\\033[2J\\n'; {until('[ -e go ]')}"
    runner = crew(laptop, "--agents 2", script, stdin=inner, stdout=inner, stderr=inner)
    os.close(inner)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(outer, 4096):
            shown += chunk
            if b"[/b]" in shown:
                (laptop.home / "go").touch()
    os.close(outer)
    assert runner.wait(60) == 0 and b"owned" not in shown and b"\x1b[2J" not in shown
    lines = re.split(r"[\r\n]", re.sub(r"\x1b\[[\d;?]*\w", "", shown.decode()))
    assert f"dibs: {task} completed." in lines and "\u202e" not in "".join(lines)
    assert max(len(line) + line.count("漢") for line in lines) < 40
