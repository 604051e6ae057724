import subprocess
import threading

from dibs.client import Client
from dibs.plugin.checkout import Checkout
from dibs.plugin.holder import Holder
from dibs.plugin.session import Session
from dibs.runner.attempt import Attempt
from dibs.runner.job import Job
from dibs.runner.programs import PlainCommand
from tests.agent.machine import DIBS, GIT

PRELUDE = f'git() {{ command {" ".join(GIT)} "$@"; }}; dibs() {{ {" ".join(DIBS)} "$@"; }}; '


class Site:
    def __init__(self, machine):
        self.machine, self.git, self.repo = machine, machine.git, machine.repo
        self.origin = machine.folder / "origin.git"
        self.sh(
            "echo a > a; echo b > b; echo 'build/' > .gitignore; git add .; git commit -qm Files;"
            f"git clone -q --bare . {self.origin}; git remote add origin {self.origin}"
        )

    def sh(self, script, cwd=None):
        subprocess.run(["sh", "-ec", PRELUDE + script], cwd=cwd or self.repo, check=True)

    def remote(self, *arguments):
        return self.git(*arguments, cwd=self.origin)

    def pushed(self, commit):
        """The files of a commit or a branch on the remote."""
        names = self.remote("ls-tree", "-r", "--name-only", commit).split("\n")
        return {name: self.remote("show", f"{commit}:{name}") for name in names}

    def clone(self):
        folder = self.machine.folder / "clone"
        self.git("clone", "-q", self.origin, folder)
        return folder

    def refuse_pushes(self):
        hook = self.origin / "hooks/pre-receive"
        hook.write_text("#!/bin/sh\necho No pushes today >&2; exit 1\n")
        hook.chmod(0o755)
        return hook

    def checkout(self):
        """All that a runner must leave as it is."""
        listing = ("status", "--porcelain", "--branch", "--ignored"), ("diff", "HEAD")
        return [
            self.git(*each) for each in (*listing, ("show-ref", "--heads"), ("worktree", "list"))
        ]

    def worktrees(self):
        return list(self.machine.home.glob(".local/state/dibs/*/worktrees/*"))

    def attempt(self, script, *, interrupted=None, key=None, source="bug", **options):
        """An attempt at the next task, as the runner's loop makes it, in this process."""
        client = Client(key=key)
        session = Session.for_process(Checkout(), client.login.identity, None, "run")
        client.session_id = session.id
        holder = Holder(client, session)
        program = PlainCommand(["sh", "-ec", PRELUDE + script])
        options = {"worktree": True, "timeout": 60, "in_loop": False, **options}
        job = Job(program, stdout=None, stderr=None, **options)
        grant = holder.call("claim_next_task", {"source": source})
        return Attempt(holder, grant, job, interrupted or threading.Event())

    def run(self, script, **options):
        attempt = self.attempt(script, **options)
        with attempt.holder.client:
            return attempt.run()


def attempts(api, task_id="bug:WEB-1"):
    return api.get_task(task_id=task_id)["task"]["attempts"]
