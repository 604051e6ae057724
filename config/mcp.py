"""Wires the MCP endpoint to the operations, the keys, and waiting for work."""

from functools import partial

from config.operations import OPERATIONS
from inbox.api.leases import claim_next_task
from inbox.waiting import keep_trying
from operations.mcp import calls
from operations.mcp.endpoint import McpEndpoint
from operations.operation import Arguments, Operation
from operations.refusal import Refusal
from operations.runner import Reply
from operations.threads import in_thread
from workspaces import keys
from workspaces.actors import Actor

MCP_PATHS = ("/mcp", "/mcp/")


async def dispatch(op: Operation, actor: Actor, arguments: Arguments, authorization: str) -> Reply:
    if op is not claim_next_task or not arguments.get("wait_seconds"):
        return await in_thread(calls.call, op, actor, arguments)
    # A key may be revoked during the wait, so each attempt reads it afresh.
    find_actor = partial(keys.authenticate, authorization)

    def attempt() -> Reply:
        try:
            return calls.call(op, find_actor(), arguments)
        except Refusal as refusal:
            return calls.refused(refusal)

    return await keep_trying(partial(in_thread, attempt), _has_no_lease, find_actor, arguments)


def _has_no_lease(reply: Reply) -> bool:
    return not reply.refused and reply.body["lease"] is None


mcp_app = McpEndpoint(OPERATIONS.values(), keys.authenticate, dispatch)
