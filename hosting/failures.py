"""The answer to a request that no view served: in an outage, on a bug, or turned away."""

import sys
from collections.abc import Mapping

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt
from django_htmx.http import HttpResponseClientRedirect

from operations import trace
from operations.outages import refusal_for
from operations.refusal import Refusal, busy, invalid
from operations.rest import problem_response, unknown_host

FOR_PROGRAMS = ("/api/", "/hooks/", "/mcp")
RELOAD_SECONDS = 5


class OutageMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return _outage_response(request, error)


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    refusal = Refusal("not_found", "There is no such route.", next="/api/docs lists them all.")
    return problem_response(refusal)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return problem_response(unknown_host())
    if request.path.startswith("/api/"):
        return problem_response(invalid("request", "The request is malformed."))
    return defaults.bad_request(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    # An outage that strikes in a middleware, while a session is saved for one, comes here.
    if response := _outage_response(request, sys.exception()):
        return response
    if request.path.startswith("/api/"):
        return problem_response(Refusal("internal", "The server failed; its log has the cause."))
    return defaults.server_error(request)


def _outage_response(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    refusal = refusal_for(error)
    return refusal_response(refusal, request.path, str(request.method)) if refusal else None


def refusal_response(
    refusal: Refusal, path: str, method: str, headers: Mapping[str, str] | None = None
) -> HttpResponse:
    if path.startswith(FOR_PROGRAMS):
        return problem_response(refusal)
    trace.note(refusal=refusal.code)
    if refusal.code == "unauthenticated":
        return _to_sign_in(headers or {})
    reloads = refusal.code == "busy" and method == "GET"
    template = "503.html" if refusal.detail == busy().detail else "turned_away.html"
    # Rendered without the request, whose user would be read from the database.
    page = render_to_string(template, {"reloads": reloads, "refusal": refusal})
    response = HttpResponse(page, status=refusal.status)
    if refusal.code == "busy":
        response["Retry-After"] = RELOAD_SECONDS
    if reloads:
        response["Refresh"] = RELOAD_SECONDS
    return response


def _to_sign_in(headers: Mapping[str, str]) -> HttpResponse:
    """A stranger's large body is never read. Unless it is redirected, the browser keeps it."""
    sign_in = redirect_to_login("/board")
    if "hx-request" in headers:
        return HttpResponseClientRedirect(sign_in.url)
    if "text/html" in headers.get("accept", ""):
        return HttpResponse(render_to_string("accounts/unsent_large.html"), status=403)
    return sign_in
