"""Request ids: a repeated write gets the first reply and has no second effect."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from operations import sql
from operations.bulk import delete_in_batches
from operations.models import Receipt
from operations.operation import Arguments, Caller, Operation
from operations.refusal import Refusal

KEPT_FOR = timedelta(days=7)
# These may differ between two tries of one request.
NOT_COMPARED = ("wait_seconds", "progress", "heard")


@dataclass(frozen=True)
class Request:
    identity: str
    operation: str
    fingerprint: str

    @classmethod
    def of(cls, op: Operation, caller: Caller, request_id: str, arguments: Arguments) -> "Request":
        compared = {name: value for name, value in arguments.items() if name not in NOT_COMPARED}
        if op.upload:
            file = arguments["file"]
            compared["file"] = hashlib.file_digest(file, "sha256").hexdigest()
            file.seek(0)
        if not op.ids_by_session:
            compared.pop("session_id", None)
        identity = _digest([caller.caller_id, compared.get("session_id"), request_id])
        return cls(identity, op.name, _digest([op.name, compared]))

    def earlier_reply(self) -> Any | None:
        receipt = Receipt.objects.filter(identity=self.identity).first()
        if receipt is None:
            return None
        if receipt.fingerprint != self.fingerprint:
            raise Refusal(
                "conflict",
                f"This request_id was used for a different {receipt.operation} call.",
                next="Give each new request a request_id of its own.",
            )
        return json.loads(receipt.reply)

    def keep(self, reply: Any) -> None:
        receipt = Receipt(
            identity=self.identity,
            operation=self.operation,
            fingerprint=self.fingerprint,
            reply=json.dumps(reply),
            created_at=timezone.now(),
        )
        sql.insert(receipt)


def forget_old(now: datetime) -> None:
    delete_in_batches(Receipt.objects.filter(created_at__lt=now - KEPT_FOR))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
