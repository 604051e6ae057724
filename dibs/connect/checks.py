"""What `dibs doctor` looks at, from the login to the hook."""

import json
import shlex
import shutil
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from dibs import __version__
from dibs.client import Client, DibsError, Refused
from dibs.client.logins import Login, find_login, logins_path, stored_logins
from dibs.connect.codex_trust import CODEX, trust_faults
from dibs.connect.editors import EDITORS, OWN_PROGRAM, Editor
from dibs.connect.settings import Settings
from dibs.plugin import upstream
from dibs.plugin.checkout import Checkout

# Leases are timed by the server alone, but every expiry is shown against this machine's clock.
SKEW_SECONDS = 30
TIMEOUT = 5


class Finding(NamedTuple):
    check: str
    level: Literal["ok", "warning", "problem"]
    detail: str


def examine(agent: str | None) -> Iterator[Finding]:
    try:
        login = find_login(agent=agent)
    except DibsError as error:
        yield Finding("key", "problem", str(error))
    else:
        with Client(login.url, login.key, timeout=TIMEOUT, retries=0) as client:
            yield from _server(client)
        yield from _storage(login)
    yield from _editors(Path(Checkout().root))


def _server(client: Client) -> Iterator[Finding]:
    url = client.login.url
    asked_at = time.time()
    try:
        me = client.whoami()
    except DibsError as error:
        if isinstance(error, Refused) and error.code == "unauthenticated":
            yield Finding("url", "ok", url)
            yield Finding("key", "problem", f"{error} Run `dibs login {url}` with a valid one.")
        else:
            yield Finding(
                "url", "problem", f"{url}: {error}" if url not in str(error) else f"{error}"
            )
        return
    now = (asked_at + time.time()) / 2

    if me["version"] == __version__:
        yield Finding("url", "ok", f"{url}, Dibs {me['version']}")
    else:
        yield Finding("url", "warning", f"{url} runs {me['version']}; this is {__version__}.")
    who = f"the agent {me['agent']} of {me['person']} in {me['workspace']}"
    who += f", for {me['project']} only" if me["project"] else ""
    if me["scope"] == "read":
        yield Finding("key", "warning", f"{who}. It can only read, so it cannot hold work.")
    else:
        yield Finding("key", "ok", f"{who}, scope {me['scope']}")
    yield clock_finding(now - datetime.fromisoformat(me["server_time"]).timestamp())
    try:
        yield Finding("mcp", "ok", f"{len(upstream.fetch_tools(client))} tools at {url}/mcp")
    except DibsError as error:
        yield Finding("mcp", "problem", f"The API answers, but /mcp does not. {error}")


def clock_finding(skew: float) -> Finding:
    if abs(skew) < SKEW_SECONDS:
        return Finding("clock", "ok", f"within {max(abs(skew), 0.1):.1f} s of the server's")
    side = "ahead of" if skew > 0 else "behind"
    return Finding("clock", "problem", f"This machine is {abs(skew):.0f} s {side} the server.")


def _storage(login: Login) -> Iterator[Finding]:
    path = Path(logins_path())
    if login not in stored_logins():
        detail = f"Editors may not pass DIBS_KEY on. Store it with `dibs login {login.url}`."
        yield Finding("key", "warning", detail)
    elif sys.platform != "win32" and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        yield Finding("key", "problem", f"Other users can read {path}. Run `chmod 600` on it.")


def _editors(root: Path) -> Iterator[Finding]:
    findings = [finding for editor in EDITORS.values() for finding in _editor(root, editor)]
    advice = f"No editor is connected in {root}. Run `dibs connect claude`, or name another."
    yield from findings or [Finding("editor", "warning", advice)]


def _editor(root: Path, editor: Editor) -> Iterator[Finding]:
    try:
        settings = Settings(root, editor)
        server, hooks = settings.server(), settings.hook_commands()
        distrust = list(trust_faults(root)) if editor is CODEX and hooks else []
    except DibsError as error:
        yield Finding(editor.name, "problem", str(error).removesuffix(" Nothing was changed."))
        return
    if not server and not hooks:
        return
    faults = list(_server_faults(editor, server))
    if server and (missing := settings.missing_header()):
        faults.append(f"{editor.servers_file} does not set {' or '.join(missing)}.")
    if missing := [event for event in editor.events if event not in hooks]:
        faults.append(f"{editor.hooks_file} has no Dibs hook for {' or '.join(missing)}.")
    for command in set(hooks.values()):
        faults += _hook_faults(editor, command)
    for fault in faults:
        yield Finding(editor.name, "problem", f"{fault} Run `{_connecting(editor, server)}`.")
    for fault in distrust:
        yield Finding(editor.name, "problem", fault)
    if not faults and not distrust:
        yield Finding(editor.name, "ok", "the MCP server and the hook are in place")


def _server_faults(editor: Editor, server: dict[str, Any] | None) -> Iterator[str]:
    if server is None:
        yield f"{editor.servers_file} has no dibs server."
    elif "command" in server:
        if not shutil.which(str(server["command"])):
            yield f"{editor.servers_file} starts {server['command']}, which is not there."
        if stripped := ", ".join(editor.stripped_variables(server)):
            yield f"{editor.servers_file} does not pass {stripped} on to the dibs server."
        if agent := _agent_in(server):
            try:
                find_login(agent=agent)
            except DibsError as error:
                yield str(error)


def _agent_in(server: dict[str, Any]) -> str | None:
    arguments = server.get("args") or []
    return str(arguments[arguments.index("--agent") + 1]) if "--agent" in arguments[:-1] else None


def _connecting(editor: Editor, server: dict[str, Any] | None) -> str:
    """The command that mends the settings and keeps their agent."""
    agent = _agent_in(server or {})
    return shlex.join(["dibs", "connect", editor.name, *(["--agent", agent] if agent else [])])


def _hook_faults(editor: Editor, command: str) -> Iterator[str]:
    """A repository's settings are not trusted, so of its command only the program is looked up."""
    try:
        program = shlex.split(command)[0]
    except ValueError:
        program = command
    if not shutil.which(program):
        yield f"The hook in {editor.hooks_file} runs {program}, which is not there."
    if f" hook {editor.name}" not in command:
        yield f"The hook in {editor.hooks_file} is another editor's."
    event = json.dumps({"hook_event_name": editor.events[0], "session_id": "doctor", "cwd": "/"})
    own = [*OWN_PROGRAM, "hook", editor.name]
    if "start_work" not in subprocess.run(own, input=event, capture_output=True, text=True).stdout:
        yield "The hook does not answer the start of a session."
