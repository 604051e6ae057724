"""The answer to a request that no view could serve: in an outage, or turned away at the door."""

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from operations import trace
from operations.outages import refusal_for
from operations.refusal import Refusal, busy
from operations.rest import problem_response

FOR_PROGRAMS = ("/api/", "/hooks/", "/mcp")
RELOAD_SECONDS = 5


class OutageMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return outage_response(request, error)


def outage_response(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    refusal = refusal_for(error)
    return refusal_response(refusal, request.path, str(request.method)) if refusal else None


def refusal_response(
    refusal: Refusal, path: str, method: str, is_htmx: bool = False
) -> HttpResponse:
    if path.startswith(FOR_PROGRAMS):
        return problem_response(refusal)
    trace.note(refusal=refusal.code)
    if refusal.code == "unauthenticated":
        sign_in = redirect_to_login("/board")
        return HttpResponseClientRedirect(sign_in.url) if is_htmx else sign_in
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
