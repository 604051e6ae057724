"""`dibs mcp`: the server's tools on stdio, as one session whose chores are done for it."""

import os
import threading
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from dibs import guidance, tool_sets
from dibs.client import Client, DibsError
from dibs.client.base import new_request_id, waiting_time
from dibs.client.routes import READ_BY_POST
from dibs.plugin import ONE_TASK, background, notices, protocol, upstream
from dibs.plugin.holder import LISTING_CALLS, TAKING_CALLS, Holder
from dibs.plugin.hook_input import CLIENT_NAMES
from dibs.plugin.keeper import ACTIVE_SECONDS, Keeper
from dibs.plugin.session import Session
from dibs.tool_results import as_text, tool_result

TIMEOUT = 30
# With the pauses between them, these outlast a restart of the server.
RETRIES = 5
# Editors may start without a server that takes a second, so it waits no longer for these.
RESUME_SECONDS = 0.5
FRESH_TOOLS_SECONDS = 0.2
JOB_POLL_SECONDS = 0.5
# Clients cut a reply at 8 KB, so after a longer one than this, messages are left to the hook.
ROOM_BESIDE_MESSAGES = 2000
# For choosing and holding other work, which is the runner's business.
NOT_FOR_ONE_TASK = {*TAKING_CALLS, *LISTING_CALLS, "update_work", "whats_changed_since"}


class StdioServer:
    def __init__(self, client: Client, session: Session, tool_set: str) -> None:
        self.client = client
        self.session = session
        self.keeper = Keeper(Holder(client.with_limits(timeout=5, retries=0), session))
        self.tools: dict[str, tool_sets.Tool] = {}
        self._tool_set = tool_set
        self._is_for_one_task = bool(os.environ.get(ONE_TASK))
        self._withheld = NOT_FOR_ONE_TASK if self._is_for_one_task else set()
        self._editor = ""
        self._resumed = threading.Event()
        self._closed = threading.Event()

    def serve(self) -> None:
        chores = threading.Thread(target=self._do_chores, name="dibs-chores")
        chores.start()
        try:
            protocol.Connection(self).serve()
        finally:
            self._closed.set()
            chores.join()

    def instructions(self) -> str:
        if self._is_for_one_task:
            return guidance.FOR_ONE_TASK
        self._resumed.wait(RESUME_SECONDS)
        ending = guidance.OVER_STDIO.format(session_id=self.session.id)
        return guidance.instructions(self._tool_set) + ending

    def meet(self, client_name: str) -> None:
        name = "".join(filter(str.isprintable, client_name))[:60].strip()
        self._editor = _editor_called(name)
        self.client.client = CLIENT_NAMES.get(self._editor) or name or self.client.client

    def list_tools(self) -> list[tool_sets.Tool]:
        """The server's list. If that is slow to come, the one that it gave last time."""
        if remembered := upstream.remembered_tools(self.client):
            self.tools = {tool["name"]: tool for tool in remembered}
            refresh = threading.Thread(target=self._refresh_tools, daemon=True)
            refresh.start()
            refresh.join(FRESH_TOOLS_SECONDS)
        else:
            try:
                with self.client.with_limits(timeout=5, retries=RETRIES - 1) as client:
                    self._load_tools(client)
            except DibsError as error:
                raise protocol.RpcError(protocol.INTERNAL_ERROR, str(error)) from None
        offered = (tool for name, tool in self.tools.items() if name not in self._withheld)
        return tool_sets.chosen(map(upstream.without_chores, offered), self._tool_set)

    def call_tool(
        self, name: str, arguments: dict[str, Any], request: protocol.Request
    ) -> dict[str, Any]:
        if name in self._withheld or not tool_sets.includes(self._tool_set, name):
            raise protocol.RpcError(protocol.INVALID_PARAMS, f"This run has no tool {name}.")
        self.keeper.active_at = time.time()
        self._resumed.wait()
        self._record_editor()
        with self.client.with_limits(timeout=TIMEOUT, retries=RETRIES) as client:
            # Hanging up ends a wait for work, so that nothing is granted to nobody. Any other
            # call runs to its end, so that what it took is recorded.
            if waiting_time(arguments):
                request.when_unwanted(client.transport.abort)
            arguments = tool_sets.with_defaults(self._tool_set, name, arguments)
            return self._call(client, name, arguments)

    def _call(self, client: Client, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        holder = Holder(client, self.session, lambda *call: upstream.call_tool(client, *call))
        refused = False
        try:
            if name not in self.tools:
                self._load_tools(client)
            accepted = self.tools[name]["inputSchema"]["properties"] if name in self.tools else {}
            writes = "request_id" in accepted and name != READ_BY_POST
            if writes and arguments.get("request_id") is None:
                arguments = arguments | {"request_id": new_request_id()}
            reply = holder.call(name, arguments)
        except upstream.Rejected as error:
            raise protocol.RpcError(error.number, str(error)) from None
        except DibsError as error:
            reply, refused = error.problem, True
        has_room = not reply.get("messages") and len(as_text(reply)) < ROOM_BESIDE_MESSAGES
        if has_room and (taken := self.session.mailbox.take(notices.TOOLS)):
            reply = reply | {"messages": taken}
        if news := holder.remarks + self._news():
            reply = {"notices": news, **reply}
        return tool_result(reply, refused=refused)

    def _do_chores(self) -> None:
        """Apart from the requests, so that a slow server does not delay the editor's start."""
        try:
            with self.session.change() as record:
                record["editor_pid"] = os.getppid()
            with self.keeper:
                self._resumed.set()
                with self._watching_the_checkout():
                    while not self._closed.wait(JOB_POLL_SECONDS):
                        background.do_passed_jobs(self.keeper.holder.client, self.session)
        finally:
            self._resumed.set()

    def _watching_the_checkout(self) -> AbstractContextManager[object]:
        if self._is_for_one_task:  # Its runner does.
            return nullcontext()
        from dibs.plugin import footprints  # After the editor's start, which it would slow.

        client = self.client.with_limits(timeout=footprints.REQUEST_SECONDS, retries=0)
        sender = footprints.Sender(client, self.session.id)

        def send() -> None:
            if self.keeper.quiet_for(time.time()) < ACTIVE_SECONDS:
                footprints.send_for(self.session, sender)

        return footprints.Watch(send)

    def _load_tools(self, client: Client) -> None:
        self.tools = {tool["name"]: tool for tool in upstream.tools_for_stdio(client)}

    def _refresh_tools(self) -> None:
        with suppress(DibsError), self.client.with_limits(timeout=TIMEOUT, retries=0) as client:
            self._load_tools(client)

    def _news(self) -> list[str]:
        if not notices.unheard(self.session.read(), notices.TOOLS, time.time()):
            return []
        with self.session.change() as record:
            return notices.deliver(record, notices.TOOLS, time.time())

    def _record_editor(self) -> None:
        self.keeper.holder.client.client = self.client.client
        if self._editor != self.session.editor:
            self.session.editor = self._editor
            with self.session.change() as record:
                record["editor"] = self._editor


def _editor_called(name: str) -> str:
    """Cursor introduces itself as `cursor-vscode`, so the order of CLIENT_NAMES matters."""
    name = name.lower().replace("visual studio code", "vscode")
    return next((editor for editor in CLIENT_NAMES if editor in name), "")
