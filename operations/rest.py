"""The REST adapter: a DRF view for each route, made from its operations."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from django.core.exceptions import TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.urls import Resolver404, ResolverMatch, URLPattern, path, resolve
from rest_framework import exceptions, serializers
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from operations import bodies, trace
from operations.openapi import documented
from operations.operation import Operation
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


class Answer(Response):
    """An operation's output. It names its call, which may go on to wait for a better one."""

    def __init__(self, op: Operation, given: dict[str, Any], output: Any) -> None:
        super().__init__(output, status=op.status)
        self.op, self.given = op, given

    def replaced_by(self, outcome: Any) -> HttpResponse:
        """Another output or a refusal, with the headers that the middleware gave this one."""
        if isinstance(outcome, Refusal):
            response: HttpResponse = problem_response(outcome)
        else:
            response = HttpResponse(JSONRenderer().render(outcome), self["Content-Type"])
        response["Content-Length"] = len(response.content)
        for name, value in self.items():
            response.setdefault(name, value)
        return response


class OperationView(APIView):
    content_negotiation_class = AlwaysJson
    http_method_names = ["get", "post", "patch", "delete", "head"]
    operations: dict[str, Operation]

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        # Django would decode the query with the charset of the body, such as a spreadsheet's.
        request.encoding = "utf-8"
        if op := self.operations.get(str(request.method)):
            trace.note(operation=op.name)
        return super().dispatch(request, *args, **kwargs)

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, Refusal):
            return problem_response(exc)
        if isinstance(exc, exceptions.MethodNotAllowed):
            allowed = ", ".join(self.allowed_methods)
            return problem_response(Refusal("method_not_allowed", f"This route takes {allowed}."))
        if isinstance(exc, TooManyFieldsSent):
            return problem_response(invalid("query", "The query has too many arguments."))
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


def unknown_host() -> Refusal:
    message = "The server does not answer to this name. Its operator can set DIBS_PUBLIC_URL."
    return invalid("host", message)


def routes(operations: Iterable[Operation]) -> list[URLPattern]:
    by_path: dict[str, dict[str, Any]] = defaultdict(dict)
    for op in operations:
        by_path[op.path][op.method.lower()] = documented(op)(_handler(op))
        by_path[op.path].setdefault("operations", {})[op.method] = op
    # A fixed segment must be tried before a parameter: /leases/next before /leases/{task_id}.
    ordered = sorted(by_path.items(), key=lambda item: item[0].count("{"))
    return [
        path(
            route.lstrip("/").replace("{", "<").replace("}", ">"),
            type("RouteView", (OperationView,), handlers).as_view(),  # type: ignore[attr-defined]
        )
        for route, handlers in ordered
    ]


@lru_cache(maxsize=64)
def route_of(path: str) -> ResolverMatch | None:
    """Asked twice for each call: for its lane, and for its view."""
    try:
        return resolve(path)
    except Resolver404:
        return None


def operation_at(route: ResolverMatch | None, method: str) -> Operation | None:
    view = getattr(route.func, "view_class", None) if route else None
    return view.operations.get(method) if view and issubclass(view, OperationView) else None


def _handler(op: Operation) -> Callable[..., HttpResponseBase]:
    def handle(view: APIView, request: Request, **path_arguments: str) -> HttpResponseBase:
        actor = request.auth
        assert actor is not None
        op.permission(actor)  # before a large body is read for nothing
        given = _arguments(op, request, path_arguments)
        if op.upload:
            with bodies.uploaded_file(request) as file:
                output = perform(op, actor, given, file)  # type: ignore[arg-type]
        else:
            output = perform(op, actor, given)  # type: ignore[arg-type]
        return Answer(op, given, output) if op.output else output

    return handle


def _arguments(op: Operation, request: Request, path_arguments: dict[str, str]) -> dict[str, Any]:
    """The query, the JSON body, the path and the Idempotency-Key header as one flat set."""
    given: dict[str, Any] = {}
    for name, values in request.query_params.lists():
        is_list = isinstance(op.validator.fields.get(name), serializers.ListField)
        if len(values) > 1 and not is_list:
            raise invalid(name, "Give this argument once.")
        given[name] = values if is_list else values[0]
    others: list[dict[str, Any]] = [path_arguments]
    if op.writes and not op.upload:
        others.insert(0, bodies.json_body(request))
    if op.writes and "HTTP_IDEMPOTENCY_KEY" in request.META:
        others.append({"request_id": request.META["HTTP_IDEMPOTENCY_KEY"]})
    for other in others:
        for name, value in other.items():
            if given.get(name) is not None and str(given[name]) != str(value):
                raise invalid(name, "This argument was given twice, with different values.")
            given[name] = value
    return given
