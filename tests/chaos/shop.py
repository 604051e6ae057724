"""The project that is really built: runners, reviewers and landers round one bare remote."""

import shlex
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import cycle

from tests.agent.machine import Machine
from tests.chaos import scripted
from tests.chaos.agents import unique
from tests.chaos.faults import Fault
from tests.chaos.history import REMOTE
from tests.chaos.recorder import Recorder
from tests.support.services import eventually

RUNNERS = [f"{role}{number}" for role in ("builder", "reviewer", "lander") for number in (1, 2)]
FILES = {"menu": "empty\n", "ports/web": "8000\n", "work/start": "finished\n"}
PATIENCE_SECONDS = 1800
LONGEST_SUSPENSION = 90
STOCK = 2
TEND_EVERY_SECONDS = 1.5
IGNORED_SECONDS = 3


class Shop(ExitStack):
    def __init__(self, folder, lead, keys, ttl_seconds, tree):
        """`lead` is the caller that files its issues."""
        super().__init__()
        self.folder, self.lead, self.keys = folder, lead, keys
        self.ttl_seconds, self.tree = ttl_seconds, tree
        self.remote, self.address = folder / REMOTE, folder / "way-to-the-remote"
        self.traps, self.refusal = folder / "traps", folder / "refusal"
        self.machines, self.runners, self.manners = {}, {}, cycle(scripted.MANNERS)
        self._free, self._renewed, self._suspended = {}, set(), set()
        self._tended_at = self._stocked_at = 0
        self._lock = threading.RLock()

    @property
    def faults(self):
        runner, lander = ("build", "build", "review"), ("check", "push")
        return [
            Fault("runner killed", "runners", partial(self.kill, runner)),
            Fault("runner suspended", "runners", partial(self.suspend, runner)),
            Fault("lander killed", "landers", partial(self.kill, lander)),
            Fault("lander suspended", "landers", partial(self.suspend, lander)),
            Fault("remote away", "remote", self.take_the_remote_away),
            Fault("remote refuses", "remote", self.refuse_pushes),
        ]

    def open(self):
        self.lead.read("create_project", key="SHOP", name="Shop")
        self.lead.read("update_project", project="SHOP", agent_review=True)
        self.traps.mkdir()
        self.callback(lambda: [trap.unlink(missing_ok=True) for trap in self.traps.iterdir()])
        self._make_the_remote()
        recorder = Recorder(self.lead.ports, self.keys, self.lead.journal)
        self.enter_context(closing(recorder))
        for name in RUNNERS:
            machine = self.machines[name] = self._machine(name)
            machine.env |= {"DIBS_URL": recorder.url, "DIBS_KEY": self.keys[name]}
            machine.env["PYTHONPATH"] = str(self.tree)
            self._start(name)

    def file(self, manner=None, blocker=None):
        title = f"{manner or next(self.manners)} {unique()[:12]}"
        fields = {"assignee": "any_agent", "blocked_by": [blocker["ref"]] if blocker else []}
        with self._lock:
            issue = self.lead.read("create_issue", project="SHOP", title=title, **fields)
        self.lead.journal.add("commission", title=title, blocker=blocker and blocker["title"])
        return issue

    def stock_up(self):
        """Two issues side by side, which may clash, and one that waits for the first."""
        with self._lock:
            if len(self._unfinished()) < STOCK:
                first, _ = self.file(), self.file()
                self.file("is right", blocker=first)

    def tend(self):
        """End cool-downs, as time or a person would. True if every issue has landed."""
        with self._lock:
            for name in [name for name in RUNNERS if self.runners[name].poll() is not None]:
                log = self._log(name)
                self.lead.journal.add("exit", log=str(log), ending=log.read_text()[-500:])
                self._start(name)
            unfinished, were_free, self._free = self._unfinished(), self._free, {}
            for issue in unfinished:
                source = "merge" if issue["approved"] else "review"
                task_id = f"{'bug' if issue['status'] == 'open' else source}:{issue['ref']}"
                task = self.lead.ask("get_task", task_id=task_id).reply.get("task")
                if task and task["cause"] in ("cooling", "parked"):
                    self.lead.ask("requeue_task", task_id=task_id, answer="Try again.")
                elif task and not (task["cause"] or task["holder"] or issue["approved"]):
                    since = self._free[task_id] = were_free.get(task_id, time.monotonic())
                    if time.monotonic() > since + IGNORED_SECONDS:
                        self._renew_sessions(task)
        return not unfinished

    def _renew_sessions(self, task):
        """For ten minutes a session passes over what it released. A new process has a new one."""
        for past in task["attempts"]:
            session = (past["agent"], past["session_id"])
            is_spared = session in self._renewed or past["agent"] in self._suspended
            if past["state"] == "released" and not is_spared:
                self._renewed.add(session)
                self.kill_runner(past["agent"])

    def _tend_now_and_then(self, stocks=False):
        time.sleep(0.1)
        with self._lock:
            if time.monotonic() > self._tended_at + TEND_EVERY_SECONDS:
                self.tend()
                self._tended_at = time.monotonic()
            if stocks and time.monotonic() > self._stocked_at + TEND_EVERY_SECONDS:
                self.stock_up()
                self._stocked_at = time.monotonic()

    def finish(self):
        """Stopped runners save and push what they have, so the remote is then at rest."""
        eventually(lambda: self.tend() or time.sleep(0.5), PATIENCE_SECONDS, "all to land")
        for runner in self.runners.values():
            runner.terminate()
        for runner in self.runners.values():
            runner.wait(PATIENCE_SECONDS)
        for issue in self.lead.read_all("list_issues", project="SHOP"):
            fields = ("ref", "title", "status", "merged_commit")
            self.lead.journal.add("shop issue", **{name: issue[name] for name in fields})

    def kill(self, points, random):
        with self.caught(random.choice(points)) as (name, _):
            self.kill_runner(name)

    def kill_runner(self, name):
        with self._lock:
            self.runners[name].kill()
            self.runners[name].wait()
            self._start(name)

    def suspend(self, points, random):
        """For about as long as a lease lasts, or until another has done its work."""
        with self.caught(random.choice(points)) as (name, ref):
            self.stop_runner(name)
        before = self._state(ref)
        if random.random() < 0.5 or before["status"] in ("done", None):
            time.sleep(random.uniform(0.5, 1.5) * self.ttl_seconds)
        else:
            self.wait_until(ref, lambda state: state != before, LONGEST_SUSPENSION)
        self.wake_runner(name)

    def stop_runner(self, name):
        with self._lock:
            self._suspended.add(name)
            self.runners[name].send_signal(signal.SIGSTOP)

    def wake_runner(self, name):
        self.runners[name].send_signal(signal.SIGCONT)
        self._suspended.remove(name)

    def take_the_remote_away(self, random):
        with self.caught(random.choice(["build", "check"])):
            self.address.unlink()
        time.sleep(random.uniform(1, 4))
        self.address.symlink_to(self.remote)

    def refuse_pushes(self, random):
        with self.caught(random.choice(["build", "check"])):
            self.refusal.touch()
        time.sleep(random.uniform(1, 4))
        self.refusal.unlink()

    @contextmanager
    def caught(self, point, file_work=None):
        """Gives a runner and its issue, whose script waits at that point until the block ends."""
        trap = self.traps / f"{point}-{unique()}.set"
        trap.touch()
        if file_work:
            file_work()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while trap.exists():
            assert time.monotonic() < deadline, f"No runner came to its {point}"
            self._tend_now_and_then(stocks=not file_work)
        (sprung,) = self.traps.glob(f"{trap.stem}.*")
        try:
            yield sprung.name.split(".")[1:]
        finally:
            sprung.unlink()

    def wait_until(self, ref, is_so, seconds=PATIENCE_SECONDS):
        deadline = time.monotonic() + seconds
        while not is_so(self._state(ref)) and time.monotonic() < deadline:
            time.sleep(0.4)
            self._tend_now_and_then()

    def _state(self, ref):
        """A restore may have lost the issue."""
        with self._lock:
            issue = self.lead.ask("get_issue", ref=ref).reply
        return {name: issue.get(name) for name in ("status", "approved", "commit")}

    def _unfinished(self):
        with self._lock:
            found = {
                issue["ref"]: issue
                for status in ("open", "in_review", "open")  # One may be sent back meanwhile.
                for issue in self.lead.read_all("list_issues", project="SHOP", status=status)
            }
        return [*found.values()]

    def _make_the_remote(self):
        """It allows forced pushes, and keeps a log of every branch's moves."""
        founder = self._machine("founder")
        founder.git("init", "-q", "--bare", "-b", "main", self.remote)
        for setting in (("core.logAllRefUpdates", "true"), ("gc.auto", "0")):
            founder.git("config", *setting, cwd=self.remote)
        self.address.symlink_to(self.remote)
        for name, text in FILES.items():
            (founder.repo / name).parent.mkdir(exist_ok=True)
            (founder.repo / name).write_text(text)
        founder.git("add", "-A")
        founder.git("commit", "-qm", "Open the shop")
        founder.git("push", "-q", "origin", "main")
        hooks = {
            "pre-receive": f"! test -e {shlex.quote(str(self.refusal))}",
            "post-receive": f"! grep -q heads/main || {self._script('after_a_push_to_main')}",
        }
        for name, line in hooks.items():
            (self.remote / "hooks" / name).write_text(f"#!/bin/sh\n{line}\n")
            (self.remote / "hooks" / name).chmod(0o755)

    def _machine(self, name):
        machine = self.enter_context(closing(Machine(self.folder / name)))
        machine.git("remote", "add", "origin", self.address)
        machine.git("config", "user.name", name)
        machine.git("config", "user.email", f"{name}@example.com")
        return machine

    def _script(self, role):
        return shlex.join([sys.executable, "-I", "-S", scripted.__file__, str(self.folder), role])

    def _log(self, name):
        return self.folder / name / "output.log"

    def _start(self, name):
        build, review = (shlex.split(self._script(role)) for role in ("build", "review"))
        verb, *rest = {
            "builder": ("run", "--worktree", "--verify", self._script("check"), "--", *build),
            "reviewer": ("run", "--worktree", "--source=review", "--", *review),
            "lander": ("land", "--verify", self._script("check_a_merge")),
        }[name[:-1]]
        options = ("--project=SHOP", "--loop", "--backoff=0.2", f"--ttl={self.ttl_seconds}")
        with self._log(name).open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.runners[name] = self.machines[name].spawn(verb, *options, *rest, **streams)
