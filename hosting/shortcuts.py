"""Middleware that answers a program at once, so that the rest of the list is for pages alone."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from rest_framework.response import Response

from hosting import probes
from operations.outages import refusing_outages
from operations.refusal import Refusal
from operations.rest import problem_response, route_of

View = Callable[..., HttpResponse]
PROBES: dict[str, View] = {"/readyz": probes.readyz, "/metrics": probes.metrics}
NOTHING_RUNS = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


def answer_probes(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        probe = PROBES.get(request.path)
        return _answer(probe, request) if probe else get_response(request)

    return middleware


def answer_api(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        path = request.path_info
        route = route_of(path) if path.startswith("/api/v1/") else None
        if route is None:
            return get_response(request)
        response = _answer(route.func, request, **route.kwargs)
        response["Content-Security-Policy"] = NOTHING_RUNS
        return response

    return middleware


def _answer(view: View, request: HttpRequest, /, **arguments: Any) -> HttpResponse:
    try:
        with refusing_outages():
            response = view(request, **arguments)
    except Refusal as refusal:
        return problem_response(refusal)
    return response.render() if isinstance(response, Response) else response
