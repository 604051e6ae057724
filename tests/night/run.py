"""A night of `dibs run` on two machines that share a bare remote, and what goes wrong in it."""

import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from dibs.client import Client
from tests.agent.machine import Machine
from tests.night import agent

CHECK = f"{shlex.quote(sys.executable)} -m unittest -q"
PATIENCE_SECONDS = 900
FILES = {
    ".gitignore": "__pycache__/\n",
    "shop/__init__.py": "",
    "test_shop.py": """\
import importlib, pkgutil, unittest
import shop

class Discounts(unittest.TestCase):
    def test_each_lowers_the_price(self):
        for module in pkgutil.iter_modules(shop.__path__):
            self.assertLess(importlib.import_module(f"shop.{module.name}").price(5000), 5000)
""",
}


@dataclass(frozen=True)
class Plan:
    agents: int = 10
    tasks: int = 100
    timeout: int = 30
    ttl_seconds: int = 15


class Night:
    def __init__(self, plan, installation, folder, tell=lambda text: None):
        self.plan, self.site, self.tell = plan, installation, tell
        self.remote, self.weather = folder / "remote.git", folder / "weather"
        self.weather.mkdir()
        self.machines = {name: Machine(folder / name) for name in ("attic", "cellar")}
        self.runners, self.filed, self.sent_back = {}, 0, set()
        self.lead = Client(self.site.url, self.site.owner_key("lead"), retries=8)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.lead.close()
        for machine in self.machines.values():
            machine.close()

    def work(self):
        self.server = self.site.serve()
        self.lead.call("create_project", key="WEB", name="Web shop")
        self._share_a_repository()
        for name, machine in self.machines.items():
            key = self.site.run("key", "add", name, "--user", "ana").stdout.strip()
            machine.env |= {"DIBS_URL": self.site.url, "DIBS_KEY": key}
            self._start_runner(name)
        faults = (self._reach_a_limit, self._kill_a_runner, self._restart_the_server, self._file)
        for done, fault in enumerate(faults, 1):
            fault(self.plan.tasks * done // len(faults))
            self._until(self._steer, "the tasks to be done")
            self.tell(f"{self.filed} tasks are done")
        for runner in self.runners.values():
            assert runner.poll() is None, "A runner quit"
            runner.terminate()
            runner.wait(PATIENCE_SECONDS)

    def _share_a_repository(self):
        first, second = self.machines.values()
        first.git("init", "-q", "--bare", "-b", "main", self.remote)
        for name, text in FILES.items():
            (first.repo / name).parent.mkdir(exist_ok=True)
            (first.repo / name).write_text(text)
        first.git("add", "-A")
        first.git("commit", "-qm", "Add the shop")
        for machine in (first, second):
            machine.git("remote", "add", "origin", self.remote)
            machine.git("config", "user.name", "Agent")
            machine.git("config", "user.email", "agent@example.com")
        first.git("push", "-q", "origin", "main")
        second.git("fetch", "-q")
        second.git("reset", "-q", "--hard", "origin/main")

    def _start_runner(self, name):
        plan, machine = self.plan, self.machines[name]
        options = {"agents": plan.agents // 2, "timeout": plan.timeout, "ttl": plan.ttl_seconds}
        options |= {"backoff": 0.5, "verify": CHECK}
        with (machine.folder / "run.log").open("a") as log:
            self.runners[name] = machine.spawn(
                *("run", "--worktree", "--loop", *(f"--{k}={v}" for k, v in options.items())),
                *("--", sys.executable, Path(agent.__file__), self.weather),
                stdout=log,
                stderr=subprocess.STDOUT,
            )

    def _file(self, up_to):
        for number in range(self.filed, up_to):
            # Every other round of manners is sound work.
            manner = (agent.MANNERS + ("is right",) * 8)[number % 16]
            self.lead.call("create_issue", project="WEB", title=manner, assignee="any_agent")
        self.filed = up_to

    def _reach_a_limit(self, up_to):
        (self.weather / "limit").touch()
        self._file(up_to)
        self._until(lambda: "backing_off" in self._states(), "a runner to back off")
        (self.weather / "limit").unlink()
        self.tell("A provider's limit is over")

    def _kill_a_runner(self, up_to):
        victim = self._catch_at_work(up_to)
        self.runners[victim].kill()
        self._until(lambda: "gone" in self._states(), "the runner to be missed")
        (self.weather / "slow").unlink()
        self._start_runner(victim)
        self.tell(f"The runner in the {victim} was killed, and is back")

    def _restart_the_server(self, up_to):
        self._catch_at_work(up_to)
        self.server.kill()
        self.server.wait()
        (self.weather / "slow").unlink()
        time.sleep(self.plan.ttl_seconds)  # Its agents finish, and their leases expire.
        self.server = self.site.serve()
        self.tell("The server was killed, and is back")

    def _catch_at_work(self, up_to):
        """The machine of an agent that has made its edit, and not yet ended."""

        def caught():
            for lease in self.lead.list_holds()["leases"]:
                quoted = {"task_id": lease["task_id"], "generation": lease["generation"]}
                if "Made edit-" in self.lead.call("get_task_log", **quoted)["text"]:
                    return lease["agent"]
            return None

        (self.weather / "slow").touch()
        self._file(up_to)
        return self._until(caught, "an agent's edit")

    def _steer(self):
        """End cool-downs and review, as time and a person would. True when all is done."""
        is_done = True
        for issue in issues(self.lead):
            ref, manner = issue["ref"], issue["title"]
            if issue["status"] != "in_review":
                task = self.lead.get_task(f"bug:{ref}")
                if manner == "is hopeless" and sum(a["failed"] for a in task["attempts"]) > 1:
                    continue
                if task["cause"] in ("cooling", "parked"):
                    self.lead.call("requeue_task", task_id=task["task_id"])
                is_done = False
            elif manner == "is sent back" and ref not in self.sent_back:
                self.lead.call("send_back_issue", ref=ref, note="Explain it.")
                self.sent_back.add(ref)
                is_done = False
        return is_done

    def _states(self):
        return {runner["state"] for runner in self.lead.call("list_runners")["items"]}

    def _until(self, check, what):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := check()):
            assert time.monotonic() < deadline, f"Gave up waiting for {what}"
            time.sleep(0.2 + self.plan.tasks / 100)
        return found


def issues(client):
    page = {"next_cursor": None, "items": []}
    while True:
        page = client.call("list_issues", project="WEB", limit=100, cursor=page["next_cursor"])
        yield from page["items"]
        if not page["next_cursor"]:
            return
