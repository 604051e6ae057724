"""Runs an operation: authorise, validate, one transaction, one reply."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import IO, Any

from django.db import IntegrityError
from rest_framework.exceptions import ValidationError
from rest_framework.serializers import as_serializer_error

from operations.operation import Arguments, Caller, Operation
from operations.outages import refusing_outages
from operations.receipts import Request
from operations.refusal import Refusal, invalid_fields
from operations.transactions import in_transaction


@dataclass(frozen=True)
class Reply:
    status: int
    body: Any

    @property
    def refused(self) -> bool:
        return self.status >= 400


def run(op: Operation, actor: Caller, given: Any, file: IO[bytes] | None = None) -> Reply:
    """The reply for a program: the operation's output, or a problem."""
    try:
        return Reply(op.status, perform(op, actor, given, file))
    except Refusal as refusal:
        return Reply(refusal.status, refusal.problem())


def perform(op: Operation, actor: Caller, given: Any, file: IO[bytes] | None = None) -> Any:
    """The operation's output, for pages and commands. Raises its `Refusal`."""
    op.permission(actor)
    arguments = validated(op, given)
    if op.upload:
        arguments["file"] = file
    with refusing_outages():
        if op.prepare:
            op.prepare(actor)
        if not op.writes:
            return _answer(op, actor, arguments)
        request_id = arguments.pop("request_id", None)
        if request_id is None:
            return _write(op, actor, arguments, None)
        return _write_once(op, actor, arguments, Request.of(op, actor, request_id, arguments))


def guarded(op: Operation, check: Callable[[Any, Arguments], None]) -> Operation:
    """The operation, with a check that runs first in its transaction, and may lock and refuse."""

    def checked(actor: Any, arguments: Arguments) -> Any:
        check(actor, arguments)
        return op.function(actor, arguments)

    return replace(op, function=checked)


def validated(op: Operation, given: Any) -> Arguments:
    try:
        return dict(op.validator.run_validation(given))
    except ValidationError as error:
        raise invalid_fields(as_serializer_error(error)) from None


def _answer(op: Operation, actor: Caller, arguments: Arguments) -> Any:
    result = op.function(actor, dict(arguments))
    return op.presenter.to_representation(result) if op.presenter else result


def _write(op: Operation, actor: Caller, arguments: Arguments, request: Request | None) -> Any:
    def answer_and_keep() -> Any:
        reply = _answer(op, actor, arguments)
        if request and (op.had_effect is None or op.had_effect(reply)):
            request.keep(reply)
        return reply

    return answer_and_keep() if op.opens_transactions else in_transaction(answer_and_keep)


def _write_once(op: Operation, actor: Caller, arguments: Arguments, request: Request) -> Any:
    """A repeat is rare, so it is found out when its receipt clashes, and is then rolled back."""
    if op.opens_transactions and (earlier := request.earlier_reply()) is not None:
        return earlier
    try:
        reply = _write(op, actor, arguments, request)
    except (IntegrityError, Refusal):
        if (earlier := request.earlier_reply()) is not None:
            return earlier
        raise
    if op.had_effect and not op.had_effect(reply):
        return request.earlier_reply() or reply
    return reply
