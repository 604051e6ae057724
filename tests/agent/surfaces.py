"""The ways in which an agent reaches Dibs, each as `call(operation, **arguments)`.

A call returns the reply or raises `Refused`. Over HTTP the caller names its session and quotes
generations; on stdio and in the command that is done for it, so there both are left out.
"""

import json
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import dibs
from tests.agent.machine import DIBS
from tests.support.api import Refused

CHORES = ("session_id", "generation")


def without_chores(arguments):
    return {name: value for name, value in arguments.items() if name not in CHORES}


class Rest:
    def __init__(self, url, key):
        self.client = dibs.Client(url, key)

    def call(self, operation, /, **arguments):
        try:
            with self.client:
                return self.client.call(operation, **arguments)
        except dibs.Refused as refusal:
            raise Refused(refusal.problem) from None


class Mcp:
    """The official SDK's client, for synchronous tests."""

    def __init__(self, portal, client, *, does_chores):
        self.portal, self.client, self.does_chores = portal, client, does_chores

    def tools(self):
        return self.portal.call(self.client.list_tools).tools

    def result(self, operation, /, **arguments):
        return self.portal.call(partial(self.client.call_tool, operation, arguments))

    def call(self, operation, /, **arguments):
        arguments = without_chores(arguments) if self.does_chores else arguments
        result = self.result(operation, **arguments)
        assert [json.loads(block.text) for block in result.content] == [result.structured_content]
        if result.is_error:
            raise Refused(result.structured_content)
        return result.structured_content


@contextmanager
def mcp_over_http(url, key, mode="auto", query=""):
    @asynccontextmanager
    async def connect():
        headers = {"Authorization": f"Bearer {key}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
            Client(
                streamable_http_client(f"{url}/mcp{query}", http_client=http), mode=mode
            ) as client,
        ):
            yield client

    with _synchronous(connect(), does_chores=False) as surface:
        yield surface


def mcp_over_stdio(machine, mode="legacy", cwd=None, env=None, **options):
    command = StdioServerParameters(
        command=DIBS[0],
        args=[*DIBS[1:], "mcp"],
        env=machine.env | (env or {}),
        cwd=cwd or machine.repo,
    )
    return _synchronous(Client(command, mode=mode, **options), does_chores=True)


@contextmanager
def _synchronous(connection, *, does_chores):
    failure = None
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(connection) as client:
        try:
            yield Mcp(portal, client, does_chores=does_chores)
        except BaseException as error:  # Or the SDK's task groups would wrap it.
            failure = error
    if failure:
        raise failure


class Command:
    """Uses an operation's own command where it has one, and `dibs call` for the others."""

    def __init__(self, machine):
        self.machine = machine

    def call(self, operation, /, **arguments):
        words = self._words(operation, without_chores(arguments))
        done = self.machine.dibs(*words, "--json", status=None)
        reply = json.loads(done.stdout)
        if "code" in reply:
            assert done.returncode == (3 if reply["status"] == 409 else 1)
            raise Refused(reply)
        assert done.returncode == (4 if reply.get("lease", True) is None else 0), done.stderr
        return reply

    @staticmethod
    def _words(operation, arguments):
        named = {
            "list_agent_inbox": lambda: ["inbox"],
            "get_task": lambda: ["show", arguments.pop("task_id")],
            "claim_task": lambda: ["claim", arguments.pop("task_id")],
            "claim_next_task": lambda: ["next"],
            "update_task_lease": lambda: [arguments.pop("action"), arguments.pop("task_id")],
            "list_holds": lambda: ["status"],
            "start_work": lambda: ["start", arguments.pop("target")],
            "whats_changed_since": lambda: ["changes"],
            "what_should_i_test_next": lambda: ["test-next"],
        }
        if operation not in named:
            return ["call", operation, *(f"{k}:={json.dumps(v)}" for k, v in arguments.items())]
        words = named[operation]()
        renamed = {"ttl_seconds": "ttl", "wait_seconds": "wait", "links": "link"}
        for name, value in arguments.items():
            option = "--" + renamed.get(name, name).replace("_", "-")
            for each in value if isinstance(value, list) else [value]:
                words += [option] if each is True else [f"{option}={each}"]
        return words
