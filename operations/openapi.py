"""Describes an operation to drf-spectacular."""

import copy
from collections.abc import Callable
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework import serializers

from operations.fields import Strings
from operations.operation import Operation
from operations.refusal import STATUS_BY_CODE

DOWNLOAD = {
    (200, "text/csv"): OpenApiTypes.STR,
    (200, "application/json"): {"type": "array", "items": {"type": "object"}},
}


class Problem(serializers.Serializer):
    """A refusal (RFC 9457). Nothing was changed."""

    type = serializers.CharField()
    title = serializers.CharField()
    status = serializers.IntegerField()
    code = serializers.ChoiceField(list(STATUS_BY_CODE))
    detail = serializers.CharField()
    next = serializers.CharField(required=False, help_text="What to do now.")
    holder = serializers.DictField(required=False, help_text="Who holds the work.")
    errors = serializers.DictField(child=Strings(), required=False)  # type: ignore[assignment]
    cause = serializers.CharField(required=False)
    waits_for = Strings(required=False, help_text="The issues to be finished first.")
    available_at = serializers.DateTimeField(required=False)


def documented(op: Operation) -> Callable[[Any], Any]:
    fields = op.validator.fields
    others = {name: field for name, field in fields.items() if name not in op.path_parameters}
    parameters: list[Any] = [_path_parameter(name, fields[name]) for name in op.path_parameters]
    request: Any = None
    if op.method in ("GET", "DELETE") or op.upload:
        parameters += [_serializer(op, others)] if others else []
    else:
        request = {"application/json": _serializer(op, others)}
    if op.upload:
        request = {"application/octet-stream": OpenApiTypes.BINARY}
    if op.writes:
        header = "The same as `request_id`."
        parameters.append(OpenApiParameter("Idempotency-Key", str, "header", description=header))
    success: dict[Any, Any] = {op.status: op.output} if op.output else DOWNLOAD
    refusal = OpenApiResponse(Problem, description="A refusal.")
    return extend_schema(
        operation_id=op.name,
        summary=op.name,
        description=op.description,
        tags=[op.function.__module__.removesuffix(".api").rpartition(".")[2]],
        parameters=parameters,
        request=request,
        responses={**success, ("default", "application/problem+json"): refusal},
        extensions={"x-mcp-tool": op.tool},
    )


def _path_parameter(name: str, field: serializers.Field) -> OpenApiParameter:
    kind = int if isinstance(field, serializers.IntegerField) else str
    return OpenApiParameter(name, kind, "path", description=str(field.help_text or ""))


def _serializer(op: Operation, fields: dict[str, serializers.Field]) -> type:
    name = op.name.title().replace("_", "") + "Arguments"
    return type(name, (serializers.Serializer,), copy.deepcopy(fields))
