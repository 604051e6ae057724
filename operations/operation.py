"""The definition of an operation, from which every surface is made."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Protocol, TypeVar

from rest_framework.serializers import Serializer

from operations.fields import Input, RequestId

Shape = TypeVar("Shape")
Arguments = dict[str, Any]
Function = Callable[[Any, Arguments], Any]


class Caller(Protocol):
    @property
    def caller_id(self) -> str:
        """Names the caller, so that two callers' request ids never meet."""


@dataclass(frozen=True)
class Operation:
    name: str
    description: str
    method: str
    path: str
    function: Function
    input: type[Input]
    output: type[Serializer] | None
    """None for a download: the function returns a Django response, which is passed on as it is."""
    permission: Callable[[Any], None]
    tool: bool = False
    """Offered as an MCP tool."""
    idempotent: bool = False
    """A POST whose repeat adds nothing, even without a request id."""
    ids_by_session: bool = True
    """Whether the same request id from another session is another request."""
    status: int = 200
    upload: bool = False
    """The request's body is a file, passed as `file`. The function opens its own transactions."""
    waits_outside: bool = False
    """It waits for another server, so it opens its own transactions, and has its own threads."""
    prepare: Callable[[Any], None] | None = None
    """Runs first, outside the operation's transaction."""
    had_effect: Callable[[Any], bool] | None = None
    """Tells from a reply whether a repeat must return it. Without this, every reply is kept."""

    @property
    def writes(self) -> bool:
        return self.method != "GET"

    @property
    def opens_transactions(self) -> bool:
        return self.upload or self.waits_outside

    @cached_property
    def path_parameters(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)

    # Building a serializer costs more than using it, and these keep no state between calls.
    @cached_property
    def validator(self) -> Input:
        """The input serializer with every argument, `request_id` included."""
        validator = self.input()
        if self.writes:
            validator.fields["request_id"] = RequestId()
        return validator

    @cached_property
    def presenter(self) -> Serializer | None:
        return self.output() if self.output else None


def typed(shape: type[Shape], arguments: Arguments, **more: Any) -> Shape:
    """The arguments that a dataclass has fields for. The request's dictionary goes no further."""
    names = arguments.keys() & {field.name for field in fields(shape)}  # type: ignore[arg-type]
    return shape(**{name: arguments[name] for name in names}, **more)


def operation(route: str, **options: Any) -> Callable[[Function], Operation]:
    """Make an operation of a function of (actor, arguments); its docstring is the description."""
    method, path = route.split()

    def define(function: Function) -> Operation:
        paragraphs = inspect.cleandoc(function.__doc__ or "").split("\n\n")
        description = "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)
        return Operation(function.__name__, description, method, path, function, **options)

    return define
