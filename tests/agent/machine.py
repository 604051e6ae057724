"""An agent's machine for tests: a home of its own, git checkouts, and the real command."""

import json
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from dibs.commands import cli
from dibs.plugin.checkout import Checkout, write_session

DIBS = [sys.executable, "-P", "-m", "dibs"]
GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
# These use signals or file descriptors, or end the process themselves.
NEED_A_PROCESS = {"hook", "land", "mcp", "run"}


def _in_a_process(words, cwd, env, input):
    text = isinstance(input, str)
    return subprocess.run(
        [*DIBS, *words], cwd=cwd, env=env, input=input, capture_output=True, text=text, timeout=120
    )


def _in_this_process(words, cwd, env, input):
    with chdir(cwd), mock.patch.dict(os.environ, env, clear=True):
        result = CliRunner().invoke(cli, words, input, catch_exceptions=False, prog_name="dibs")
    output = [result.stdout_bytes, result.stderr_bytes]
    if isinstance(input, str):
        output = [each.decode() for each in output]
    return subprocess.CompletedProcess(words, result.exit_code, *output)


class Machine:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.home.mkdir(parents=True)
        self.repo = self.folder / "repo"
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        self.processes = []
        self.real_processes = False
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
        """Run a command in the test's own process, unless it needs another."""
        words, env = [*map(str, arguments)], self.env | (env or {})
        is_real = self.real_processes or NEED_A_PROCESS & {*words[:1]}
        run = _in_a_process if is_real else _in_this_process
        done = run(words, cwd or self.repo, env, input)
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
