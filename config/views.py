"""Replies that belong to no operation and no page."""

import sys

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt

from hosting.outage import outage_response
from operations.refusal import Refusal, invalid
from operations.rest import problem_response


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    refusal = Refusal("not_found", "There is no such route.", next="/api/docs lists them all.")
    return problem_response(refusal)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        message = "The server does not answer to this name. Its operator can set DIBS_PUBLIC_URL."
        return problem_response(invalid("host", message))
    if request.path.startswith("/api/"):
        return problem_response(invalid("request", "The request is malformed."))
    return defaults.bad_request(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    # An outage that strikes in a middleware, while a session is saved for one, comes here.
    if response := outage_response(request, sys.exception()):
        return response
    if request.path.startswith("/api/"):
        return problem_response(Refusal("internal", "The server failed; its log has the cause."))
    return defaults.server_error(request)
