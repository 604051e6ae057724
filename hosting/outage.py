"""The answer of a page, or of any view outside the operations, while the database is away."""

import logging

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from operations import trace
from operations.refusal import busy
from operations.rest import problem_response

FOR_PROGRAMS = ("/api/", "/hooks/")
RELOAD_SECONDS = 5

logger = logging.getLogger(__name__)


class OutageMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        logger.warning("Could not use the database: %s", error)
        if request.path.startswith(FOR_PROGRAMS):
            return problem_response(busy())
        trace.note(refusal="busy")
        # Rendered without the request, whose user would be read from the database.
        page = render_to_string("503.html", {"reloads": request.method == "GET"})
        response = HttpResponse(page, status=503, headers={"Retry-After": RELOAD_SECONDS})
        if request.method == "GET":
            response["Refresh"] = RELOAD_SECONDS
        return response
