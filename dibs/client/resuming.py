"""Calls on a lease that outlast its expiry, or an outage."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from dibs.client.base import new_request_id
from dibs.client.errors import DibsError, Refused, is_passing

HANDOFF = ("note", "branch", "links", "failed", "question")
RETRY_SECONDS = 1
# A machine that wakes only for a moment can sleep again between a resume and the call.
MOST_RESUMES = 3


def through_expiry(
    send: Callable[[dict[str, Any]], Any], arguments: dict[str, Any], resume: Callable[[], object]
) -> Any:
    """Make a call on a lease. If that has expired, `resume` it and make the call again.

    The server resumes a lease only if nobody held the task in between, and goes on accepting the
    generation that the call quotes.
    """
    for _ in range(MOST_RESUMES):
        try:
            reply = send(arguments)
        except Refused as refusal:
            if refusal.code != "lease_expired":
                raise
            resume()
            continue
        if not _was_not_kept(arguments, reply):
            return reply
        try:
            resume()
        except Refused:
            return reply
        arguments = arguments | {"request_id": new_request_id()}
    return send(arguments)


def _was_not_kept(arguments: dict[str, Any], reply: Any) -> bool:
    """Releasing an expired lease is answered as done, but what came with the release is dropped."""
    too_late = arguments.get("action") == "release" and reply["lease"]["state"] == "expired"
    return too_late and any(map(arguments.get, HANDOFF))


def through_outage(call: Callable[[], Any], gives_up: Callable[[], bool]) -> Any:
    """Repeat a call that ends a lease until the server answers. It takes effect only once."""
    while True:
        try:
            return call()
        except DibsError as error:
            if not is_passing(error) or gives_up():
                raise
        time.sleep(RETRY_SECONDS)
