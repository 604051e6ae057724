"""The REST adapter: a DRF view for each route, made from its operations."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from django.core.exceptions import TooManyFieldsSent
from django.http import HttpResponseBase, JsonResponse
from django.urls import URLPattern, path
from rest_framework import exceptions, serializers
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from operations import bodies, trace
from operations.openapi import documented
from operations.operation import Operation
from operations.outages import refusal_for
from operations.refusal import Refusal, invalid
from operations.runner import perform


class AlwaysJson(BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Iterable[Any]) -> Any:
        return next(iter(parsers), None)

    def select_renderer(
        self, request: Request, renderers: Iterable[Any], format_suffix: str | None = None
    ) -> tuple[Any, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


class OperationView(APIView):
    content_negotiation_class = AlwaysJson
    http_method_names = ["get", "post", "patch", "delete", "head"]
    operation_names: dict[str, str]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        trace.note(operation=self.operation_names.get(str(request.method), ""))
        super().initial(request, *args, **kwargs)

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, Refusal):
            return problem_response(exc)
        if isinstance(exc, exceptions.MethodNotAllowed):
            allowed = ", ".join(self.allowed_methods)
            return problem_response(Refusal("method_not_allowed", f"This route takes {allowed}."))
        if isinstance(exc, TooManyFieldsSent):
            return problem_response(invalid("query", "The query has too many arguments."))
        if outage := refusal_for(exc):
            return problem_response(outage)
        raise exc


def problem_response(refusal: Refusal) -> JsonResponse:
    trace.note(refusal=refusal.code)
    response = JsonResponse(
        refusal.problem(), status=refusal.status, content_type="application/problem+json"
    )
    if refusal.code == "unauthenticated":
        response["WWW-Authenticate"] = "Bearer"
    if "retry_after" in refusal.fields:
        response["Retry-After"] = str(refusal.fields["retry_after"])
    return response


def routes(operations: Iterable[Operation]) -> list[URLPattern]:
    by_path: dict[str, dict[str, Any]] = defaultdict(dict)
    for op in operations:
        by_path[op.path][op.method.lower()] = documented(op)(_handler(op))
        by_path[op.path].setdefault("operation_names", {})[op.method] = op.name
    # A fixed segment must be tried before a parameter: /leases/next before /leases/{task_id}.
    ordered = sorted(by_path.items(), key=lambda item: item[0].count("{"))
    return [
        path(
            route.lstrip("/").replace("{", "<").replace("}", ">"),
            type("RouteView", (OperationView,), handlers).as_view(),  # type: ignore[attr-defined]
            name=handlers["operation_names"].get("POST"),
        )
        for route, handlers in ordered
    ]


def _handler(op: Operation) -> Callable[..., HttpResponseBase]:
    def handle(view: APIView, request: Request, **path_arguments: str) -> HttpResponseBase:
        actor = request.auth
        assert actor is not None
        op.permission(actor)  # before a large body is read for nothing
        given = _arguments(op, request, path_arguments)
        if op.upload:
            with bodies.uploaded_file(request._request) as file:
                output = perform(op, actor, given, file)  # type: ignore[arg-type]
        else:
            output = perform(op, actor, given)  # type: ignore[arg-type]
        return Response(output, status=op.status) if op.output else output

    return handle


def _arguments(op: Operation, request: Request, path_arguments: dict[str, str]) -> dict[str, Any]:
    """The query, the JSON body, the path and the Idempotency-Key header as one flat set."""
    # Django would decode the query with the charset of the body, such as a UTF-16 spreadsheet's.
    request._request.encoding = "utf-8"
    given: dict[str, Any] = {}
    for name, values in request.query_params.lists():
        is_list = isinstance(op.validator.fields.get(name), serializers.ListField)
        if len(values) > 1 and not is_list:
            raise invalid(name, "Give this argument once.")
        given[name] = values if is_list else values[0]
    others: list[dict[str, Any]] = [path_arguments]
    if op.writes and not op.upload:
        others.insert(0, bodies.json_body(request._request))
    if op.writes and "Idempotency-Key" in request.headers:
        others.append({"request_id": request.headers["Idempotency-Key"]})
    for other in others:
        for name, value in other.items():
            if given.get(name) is not None and str(given[name]) != str(value):
                raise invalid(name, "This argument was given twice, with different values.")
            given[name] = value
    return given
