"""Wires the MCP endpoint to the operations, the keys, and waiting for work."""

from functools import partial

from config.operations import OPERATIONS
from leases.api.leases import claim_next_task
from leases.waiting import keep_trying
from operations.mcp import calls
from operations.mcp.endpoint import McpEndpoint
from operations.operation import Arguments, Operation
from operations.outages import refusing_outages
from operations.refusal import Refusal
from operations.runner import Reply
from operations.threads import in_thread
from workspaces import keys, rate_limit
from workspaces.actors import Actor

MCP_PATHS = ("/mcp", "/mcp/")


async def dispatch(op: Operation, actor: Actor, arguments: Arguments, authorization: str) -> Reply:
    # A key may be revoked during a wait, so each later attempt reads it afresh.
    find_actor = partial(keys.authenticate, authorization)
    is_first = True

    def attempt() -> Reply:
        nonlocal is_first
        try:
            with refusing_outages():
                if not is_first:
                    return calls.call(op, find_actor(), arguments)
                is_first = False
                rate_limit.count_request(actor)
                return calls.call(op, actor, arguments)
        except Refusal as refusal:
            return calls.refused(refusal)

    if op is not claim_next_task or not arguments.get("wait_seconds"):
        return await in_thread(attempt)
    return await keep_trying(partial(in_thread, attempt), _has_no_lease, find_actor, arguments)


def _has_no_lease(reply: Reply) -> bool:
    return not reply.refused and reply.body["lease"] is None


mcp_app = McpEndpoint(OPERATIONS.values(), keys.authenticate, dispatch)
