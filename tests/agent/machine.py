"""An agent's machine for tests: a home of its own, git checkouts, and the real command."""

import json
import os
import subprocess
import sys
from pathlib import Path

from dibs.plugin.checkout import Checkout, write_session

DIBS = [sys.executable, "-P", "-m", "dibs"]
GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]


class Machine:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.home.mkdir(parents=True)
        self.repo = self.folder / "repo"
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        self.processes = []
        self.git("init", "-q", "-b", "main", self.repo, cwd=self.folder)
        self.git("commit", "-q", "--allow-empty", "-m", "Start")

    def log_in(self, url, api):
        """Store a key as `dibs login` does, without the cost of a process."""
        logins = self.home / ".config/dibs/logins.json"
        logins.parent.mkdir(parents=True, exist_ok=True)
        logins.touch(mode=0o600)
        login = {"url": url, "key": api.key, "agent": api.agent.name}
        logins.write_text(json.dumps({"logins": [login]}))

    def git(self, *arguments, cwd=None):
        return subprocess.check_output(
            [*GIT, *arguments], cwd=cwd or self.repo, env=self.env, text=True
        ).strip()

    def worktree(self, name):
        self.git("worktree", "add", "-q", "-b", name, self.folder / name)
        return self.folder / name

    def dibs(self, *arguments, cwd=None, env=None, input="", status=0):
        done = subprocess.run(
            [*DIBS, *map(str, arguments)],
            cwd=cwd or self.repo,
            env=self.env | (env or {}),
            input=input,
            capture_output=True,
            text=isinstance(input, str),
            timeout=120,
        )
        assert status in (None, done.returncode), (done.returncode, done.stdout, done.stderr)
        return done

    def json(self, command, *arguments, **options):
        return json.loads(self.dibs(command, "--json", *arguments, **options).stdout)

    def spawn(self, *arguments, cwd=None, env=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [*DIBS, *map(str, arguments)],
            cwd=cwd or self.repo,
            env=self.env | (env or {}),
            text=True,
            **pipes | options,
        )
        self.processes.append(process)
        return process

    def hook(self, editor, payload, cwd=None, env=None):
        """Run the hook, which must succeed without a word on standard error. Returns its output."""
        raw = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        done = self.dibs("hook", editor, input=raw, cwd=cwd or self.home, env=env)
        assert done.stderr == b""
        return json.loads(done.stdout) if done.stdout else None

    def make_checks_due(self):
        """As if the hook had last asked the server long ago."""
        checkout = Checkout(str(self.repo))
        with checkout.lock(wait=60):
            for path, record in checkout.sessions().items():
                write_session(path, record | {"checked_at": 0})

    def close(self):
        for process in self.processes:
            with process:
                process.kill()
