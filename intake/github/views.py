"""The endpoint that GitHub calls. The signature takes the place of a key."""

import hashlib
import hmac
import io
import json
from typing import Any
from urllib.parse import parse_qs

from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from intake.github import deliveries
from intake.models import GitHubConnection
from intake.readers.text import one_line
from operations import bodies
from operations.refusal import Refusal, invalid
from operations.rest import problem_response
from operations.transactions import in_transaction

MAX_BODY_BYTES = 25 * bodies.MEGABYTE


@csrf_exempt
def github_webhook(request: HttpRequest, token: str) -> JsonResponse:
    try:
        return JsonResponse(_receive(request, token))
    except Refusal as refusal:
        return problem_response(refusal)


def find_connection(token: str) -> GitHubConnection:
    if connection := GitHubConnection.objects.filter(url_token=token).first():
        return connection
    raise Refusal("not_found", "No project has this webhook.")


def _receive(request: HttpRequest, token: str) -> dict[str, Any]:
    if request.method != "POST":
        raise Refusal("method_not_allowed", "This route takes POST, from GitHub.")
    connection = find_connection(token)
    buffer = io.BytesIO()
    bodies.copy_body(request, buffer, MAX_BODY_BYTES)
    body = buffer.getvalue()
    event = one_line(request.headers.get("X-GitHub-Event", ""))[:100]
    delivery_id = one_line(request.headers.get("X-GitHub-Delivery", ""))[:100]
    delivery_id = delivery_id or hashlib.sha256(event.encode() + body).hexdigest()
    try:
        _check_signature(connection, body, request.headers.get("X-Hub-Signature-256", ""))
    except Refusal:
        in_transaction(lambda: deliveries.note_refusal(connection, delivery_id, event))
        raise
    payload = _payload(body)
    delivery, is_new = in_transaction(
        lambda: deliveries.receive(connection, delivery_id, event, payload)
    )
    return {"outcome": delivery.outcome, "summary": delivery.summary, "duplicate": not is_new}


def _check_signature(connection: GitHubConnection, body: bytes, given: str) -> None:
    expected = "sha256=" + hmac.new(connection.secret.encode(), body, "sha256").hexdigest()
    if not hmac.compare_digest(expected.encode(), given.encode(errors="replace")):
        raise Refusal(
            "unauthenticated",
            "X-Hub-Signature-256 is missing, or does not match the body.",
            next="Give the webhook on GitHub the secret that connect_github returned.",
        )


def _payload(body: bytes) -> dict[str, Any]:
    try:
        text = body.decode()
        if not text.lstrip().startswith(("{", "[")):
            text = parse_qs(text, max_num_fields=10).get("payload", [text])[0]
        payload = json.loads(text)
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise invalid("body", "Send a JSON object, as the body or in the form field `payload`.")
    return payload
