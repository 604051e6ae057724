import json
import os
import re
import signal
import sys
import time
from datetime import datetime
from pathlib import Path

import pytest

from leases.waiting import watcher
from tests.agent.machine import GIT
from tests.support.services import eventually

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.slow]

DIBS_IN_SHELL = f"{sys.executable} -P -m dibs"
# Starts a grandchild, says which, and then keeps silent.
SLEEPER = ["sh", "-c", "date > work; sleep 600 & echo $! > ../pid.tmp; mv ../pid.tmp ../pid; wait"]
EDIT = "echo $DIBS_TASK_ID >> work"


def attempts(api, task_id):
    return api.get_task(task_id=task_id)["task"]["attempts"]


def grandchild(machine):
    return int(eventually(lambda: next(machine.folder.glob("pid"), None)).read_text())


def is_gone(pid):
    try:
        os.kill(pid, 0)
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except ProcessLookupError:
        return True
    except OSError:
        return False


def test_the_command_gets_the_task_as_data_and_exit_0_completes_it(laptop, boss):
    title = "$(touch pwned) `touch pwned`; é"
    task_id = boss.pool_issue(title=title, description="x" * 200_000)
    script = "import json, os, sys; print(json.dumps([json.load(sys.stdin), dict(os.environ)]))"
    script += "; open('work', 'w')"
    task, env = json.loads(laptop.dibs("run", "--", sys.executable, "-c", script).stdout)

    assert (task["task_id"], task["title"], len(task["description"])) == (task_id, title, 200_000)
    assert (env["DIBS_TASK_ID"], env["DIBS_SESSION"]) == (task_id, task["lease"]["session_id"])
    assert "DIBS_KEY" not in env and not (laptop.repo / "pwned").exists()
    assert [(a["state"], a["branch"]) for a in attempts(boss, task_id)] == [("completed", "main")]
    laptop.dibs("run", "--", "true", status=4)


@pytest.mark.parametrize(
    ("options", "script", "note"),
    [
        ([], "exit 7", "exited with 7"),
        ([], "kill -9 $$", "killed by signal 9"),
        (["--timeout", "0.2"], "sleep 600", "ran over 0.2 s"),
    ],
)
def test_any_other_ending_releases_it_as_failed(laptop, boss, options, script, note):
    task_id = boss.pool_issue(description="Never read. " * 20_000)
    laptop.dibs("run", *options, "--", "sh", "-c", script, status=1)
    (attempt,) = attempts(boss, task_id)
    assert attempt["failed"] and note in attempt["note"]


@pytest.mark.parametrize(
    ("script", "status", "ending"),
    [
        ("true", 1, ("released", True)),
        ("cd /; $D call record_test_result ref=WEB-T1 status=failed", 0, ("completed", False)),
        ("$D release $DIBS_TASK_ID --question Why", 0, ("released", False)),
        ("$D release $DIBS_TASK_ID --failed", 1, ("released", True)),
    ],
)
def test_a_test_run_ends_as_the_command_left_it(laptop, boss, script, status, ending):
    boss.create_case(project="WEB", title="Pay", status="accepted")
    task_id = "assignment:" + boss.assign_case(ref="WEB-T1", assignee="any_agent")["ref"]
    laptop.dibs("run", "--", "sh", "-ec", script, env={"D": DIBS_IN_SHELL}, status=status)
    assert [(a["state"], a["failed"]) for a in attempts(boss, task_id)] == [ending]


def test_exit_status_75_releases_the_task_unharmed(laptop, boss):
    task_id = boss.pool_issue()
    done = laptop.dibs("run", "--json", "sh", "-c", "exit 75", status=1)
    assert json.loads(done.stdout)["result"] == "deferred"
    assert [(a["state"], a["failed"]) for a in attempts(boss, task_id)] == [("released", False)]
    assert boss.inbox() == [task_id]


def test_a_command_that_finishes_its_own_task_may_run_on(laptop, boss):
    boss.pool_issue()
    script = f"{DIBS_IN_SHELL} complete $DIBS_TASK_ID --branch mine; sleep 2.5; touch tidied"
    laptop.dibs("run", "--ttl", "6", "--", "sh", "-ec", script)
    assert (laptop.repo / "tidied").exists()


def test_doing_nothing_completes_no_issue_and_ends_a_loop(laptop, boss):
    tasks = [boss.pool_issue() for _ in range(4)]
    with (laptop.repo / "run.log").open("w") as log:
        arguments = ("run", "--until-empty", "--backoff=0.01", "echo", "No tool is allowed.")
        assert laptop.spawn(*arguments, stdout=log, stderr=log).wait(60) == 1
    for task_id in tasks[:3]:
        (attempt,) = attempts(boss, task_id)
        assert attempt["failed"] and "changed no file" in attempt["note"]
        assert attempt["note"].endswith("No tool is allowed.")
    assert boss.inbox() == tasks[3:]
    laptop.dibs("run", "true", cwd=laptop.home)


def test_a_failure_keeps_its_reason_without_secrets(laptop, boss, alpha):
    task_id = boss.pool_issue()
    script = 'seq 200000; cat ~/.config/dibs/logins.json; echo "$A_TOKEN: bad comma" >&2; exit 1'
    done = laptop.dibs("run", "sh", "-c", script, env={"A_TOKEN": "open sesame"}, status=1)
    assert done.stdout.count("\n") == 200_000 and "open sesame: bad comma" in done.stderr
    note = attempts(boss, task_id)[0]["note"]
    assert "200000" in note and note.endswith("[secret]: bad comma")
    assert alpha.key not in note and len(note) < 5000


def test_a_failed_attempts_edits_are_not_committed_under_the_next_task(laptop, boss):
    failing, _ = boss.pool_issue(), boss.pool_issue()
    commit = f"git add -A; {' '.join(GIT)} commit -qm Fix"
    script = f"touch ${{DIBS_TASK_ID#*:}}; test $DIBS_TASK_ID != {failing}; {commit}"
    laptop.dibs("run", "--until-empty", "--backoff=0.01", "sh", "-ec", script)
    assert laptop.git("ls-tree", "--name-only", "HEAD") == "WEB-2"
    branch = re.search(r"dibs-aside/[\w-]+", attempts(boss, failing)[0]["note"])[0]
    assert laptop.git("ls-tree", "--name-only", branch) == "WEB-1"


def test_a_loop_stops_on_leftovers_that_it_cannot_put_aside(laptop, boss):
    first, second = boss.pool_issue(), boss.pool_issue()
    script = "touch work; git add work; touch .git/index.lock; exit 1"
    laptop.dibs("run", "--loop", "sh", "-c", script, status=1)
    assert "could not be put aside" in attempts(boss, first)[0]["note"]
    assert boss.inbox() == [second]


def test_claims_left_open_are_released(laptop, boss):
    boss.pool_issue()
    boss.create_project(key="OLD", name="Claimed before the run")
    laptop.dibs("start", "OLD", "--session=mine")
    laptop.dibs("run", "--session=mine", "--", "sh", "-ec", f"{EDIT}; {DIBS_IN_SHELL} start WEB")
    assert [claim["target"] for claim in boss.list_holds()["claims"]] == ["OLD"]


def test_a_program_that_cannot_start_costs_the_task_nothing(laptop, boss):
    task_id = boss.pool_issue()
    assert "no such program" in laptop.dibs("run", "--", "no-such-program", status=1).stderr
    (laptop.repo / "broken").write_text("#!/no/such/interpreter\n")
    (laptop.repo / "broken").chmod(0o755)
    assert "Cannot run ./broken" in laptop.dibs("run", "--loop", "./broken", status=1).stderr
    (laptop.repo / ".git/index").write_text("Damaged.")
    assert "`git status` failed" in laptop.dibs("run", "true", status=1).stderr
    assert boss.inbox() == [task_id]


def test_a_lost_lease_stops_the_command_and_its_children(laptop, boss):
    task_id = boss.pool_issue()
    runner = laptop.spawn("run", "--ttl", "6", "--", *SLEEPER)
    pid = grandchild(laptop)
    boss.revoke_lease(task_id=task_id, generation=1)
    assert runner.wait(60) == 3
    assert "withdrawn" in runner.stderr.read() and laptop.git("status", "-s") == ""
    eventually(lambda: is_gone(pid))


def test_a_stopped_runner_gives_the_task_back_unharmed(laptop, boss):
    task_id = boss.pool_issue()
    runner = laptop.spawn("run", "--loop", "--", *SLEEPER)
    pid = grandchild(laptop)
    runner.terminate()
    assert runner.wait(60) == 128 + signal.SIGTERM
    eventually(lambda: is_gone(pid))
    assert boss.inbox() == [task_id]
    assert "dibs-aside/WEB-1-" in attempts(boss, task_id)[0]["note"]


@pytest.mark.slow
def test_a_silent_command_holds_for_three_lease_lengths_and_a_killed_one_for_one(laptop, boss):
    task_id = boss.pool_issue()
    runner = laptop.spawn("run", "--ttl", "5", "--", *SLEEPER)
    pid = grandchild(laptop)
    until = time.monotonic() + 15
    while time.monotonic() < until:
        assert boss.inbox() == []
        time.sleep(0.5)

    runner.kill()
    eventually(lambda: is_gone(pid))
    killed_by = time.time()
    eventually(boss.inbox)
    (attempt,) = attempts(boss, task_id)
    assert attempt["state"] == "expired"
    assert datetime.fromisoformat(attempt["ended_at"]).timestamp() <= killed_by + 5.5


def test_a_loop_exits_after_three_failures_in_a_row(laptop, boss):
    tasks = [boss.pool_issue() for _ in range(7)]
    only_the_third = ["sh", "-c", f"{EDIT}; test $DIBS_TASK_ID = {tasks[2]}"]
    done = laptop.dibs("run", "--loop", "--backoff=0.01", "--json", *only_the_third, status=1)
    results = [json.loads(line)["result"] for line in done.stdout.splitlines()]
    assert results == ["failed", "failed", "completed", "failed", "failed", "failed"]
    assert boss.inbox() == tasks[6:]


def test_a_loop_waits_for_work_on_the_server(laptop, boss):
    runner = laptop.spawn("run", "--loop", "--json", "--", "sh", "-c", EDIT)
    eventually(lambda: watcher.waiters)
    task_id = boss.pool_issue()
    assert json.loads(runner.stdout.readline())["task_id"] == task_id
    eventually(lambda: watcher.waiters)
    runner.terminate()
    assert runner.wait(30) == 128 + signal.SIGTERM


def test_runners_in_their_own_worktrees_do_each_task_once(laptop, boss):
    tasks = [boss.pool_issue() for _ in range(9)]
    command = ["sh", "-c", f"{EDIT}; echo $DIBS_TASK_ID"]
    runners = [
        laptop.spawn("run", "--until-empty", *command, cwd=laptop.worktree(n)) for n in "abc"
    ]
    assert sorted("".join(runner.stdout.read() for runner in runners).split()) == tasks
    assert [runner.wait() for runner in runners] == [0, 0, 0]


@pytest.mark.slow
def test_finished_work_survives_a_restart_of_the_server(installation, machine):
    key, server = installation.owner_key(), installation.serve()
    installation.request("POST", "/api/v1/projects", key, {"key": "WEB", "name": "Web"})
    issue = {"title": "A fault", "assignee": "any_agent"}
    installation.request("POST", "/api/v1/projects/WEB/issues", key, issue)
    machine.env |= {"DIBS_URL": installation.url, "DIBS_KEY": key}
    runner = machine.spawn("run", "--", *SLEEPER)
    pid = grandchild(machine)

    server.kill()
    server.wait()
    os.kill(pid, signal.SIGTERM)  # The command now exits with 0.
    installation.serve()
    assert runner.wait(60) == 0
    assert installation.request("GET", "/api/v1/issues/WEB-1", key)[1]["status"] == "in_review"
