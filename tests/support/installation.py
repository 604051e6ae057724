"""Dibs as an operator runs it: real processes, with a home and a database of their own."""

import json
import os
import re
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from tests.support.services import eventually, free_port

PASSWORD = "correct horse battery"


class Installation:
    def __init__(self, folder, database_url="", command=(sys.executable, "-m", "dibs"), **env):
        self.folder = Path(folder)
        self.command = list(command)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("DIBS_", "DJANGO_", "XDG_"))
        }
        self.env = {
            **inherited,
            "HOME": str(self.folder),
            "DIBS_HOME": str(self.folder / "home"),
            "DIBS_DATABASE_URL": database_url,
            "PYTHONUNBUFFERED": "1",
            **env,
        }
        self.processes = []

    def run(self, *arguments, stdin="", check=True, **env):
        done = subprocess.run(
            [*self.command, *arguments],
            env=self.env | env,
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def start(self, *arguments):
        """A long-running command. Its output collects in `process.log`."""
        log = self.folder / f"{arguments[0]}-{len(self.processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*self.command, *arguments],
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        process.log = log
        self.processes.append(process)
        return process

    def serve(self, *arguments):
        process = self.start("serve", "--port", str(self.port), *arguments)

        def is_up():
            assert process.poll() is None, process.log.read_text()
            try:
                return self.request("GET", "/healthz")[0] == 200
            except OSError:
                return False

        eventually(is_up, 120, "dibs serve")
        return process

    def owner_key(self, agent="builder", scope="manage"):
        self.run("user", "add", "ana", "--role", "owner", "--password-stdin", stdin=PASSWORD)
        return self.run("key", "add", agent, "--user", "ana", "--scope", scope).stdout.strip()

    def request(self, method, path, key="", body=None, timeout=120):
        """The status and the JSON reply."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {key}"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            with urllib.request.urlopen(request, timeout=timeout) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            with error:
                return error.code, json.load(error)

    def stop(self):
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def signed_in_browser(url, username):
    """Signs in with the form, and returns a function from a path to its page."""
    browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
    form = browser.open(f"{url}/login").read().decode()
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form)[1]
    fields = {"username": username, "password": PASSWORD, "csrfmiddlewaretoken": token}
    browser.open(f"{url}/login", urllib.parse.urlencode(fields).encode())
    return lambda path: browser.open(url + path).read().decode()
