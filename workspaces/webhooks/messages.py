"""What a delivery says: signed JSON, or a line for Slack."""

import html
import json
import re
from datetime import datetime
from typing import Any

from django.conf import settings
from standardwebhooks import Webhook as Signer

from operations.fields import stamp
from workspaces.models import LogEntry
from workspaces.webhooks.events import EVENTS, PING
from workspaces.webhooks.models import Delivery, Webhook

PAGES = {r"\w+": "projects", r"\w+-\d+": "issues", r"\w+-T\d+": "cases"}
WHY_PARKED = {
    "failures": "It failed three times.",
    "expiries": "Its leases keep expiring.",
    "rounds": "Changes were requested three times.",
    "landings": "It keeps failing to land.",
    "not_pushed": "Its approved commit was never pushed.",
}
SLACK_LINE_LENGTH = 1_000


def request_for(delivery: Delivery, now: datetime) -> tuple[bytes, dict[str, str]]:
    """The body and headers of one attempt. Slack ignores the signature, and a relay may not."""
    body = json.dumps(payload(delivery), separators=(",", ":"))
    return body.encode(), {
        "Content-Type": "application/json",
        "User-Agent": f"Dibs/{settings.DIBS_VERSION}",
        "webhook-id": delivery.message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(delivery.webhook.secret).sign(delivery.message_id, now, body),
    }


def payload(delivery: Delivery) -> dict[str, Any]:
    entry = delivery.entry
    if delivery.webhook.format == Webhook.Format.SLACK:
        return _for_slack(delivery.event, entry)
    about = {"workspace": entry.workspace.slug, "target": entry.target, "actor": entry.actor}
    data = {**entry.details, **about, "url": _link(entry)}
    return {"type": delivery.event, "timestamp": stamp(entry.at), "data": data}


def _for_slack(event: str, entry: LogEntry) -> dict[str, Any]:
    details = entry.details
    who = details.get("agent") or entry.actor.rpartition(":")[2]
    what = "A test from Dibs" if event == PING else f"{entry.target} {EVENTS[event]}"
    why = details.get("question") or details.get("reason") or WHY_PARKED.get(details.get("cause"))
    why = why or details.get("text")
    lines = [f"{what} ({who})", details.get("title") or details.get("machine"), why, _link(entry)]
    text = "\n".join(line[:SLACK_LINE_LENGTH] for line in lines if line)
    # Escaped and unformatted, a title can neither ping a channel nor disguise a link.
    plain = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    return {"text": html.escape(text, quote=False), **plain}


def _link(entry: LogEntry) -> str | None:
    """The page on which a person can act, if the server knows its own address."""
    if not settings.DIBS_PUBLIC_URL:
        return None
    ref = entry.target.rpartition(":")[2]
    if entry.action.startswith(("lease.", "claim.", "issue.", "comment.", "landing.")):
        for pattern, page in PAGES.items():
            if re.fullmatch(pattern, ref):
                return f"{settings.DIBS_PUBLIC_URL}/{page}/{ref}"
    return f"{settings.DIBS_PUBLIC_URL}/board"
