"""The server's own address, for replies that hold a link to it."""

from collections.abc import Callable
from contextvars import ContextVar

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

View = Callable[[HttpRequest], HttpResponseBase]

_request: ContextVar[HttpRequest | None] = ContextVar("request", default=None)


def remember_request(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        token = _request.set(request)
        try:
            return get_response(request)
        finally:
            _request.reset(token)

    return middleware


def absolute_url(path: str) -> str:
    """At DIBS_PUBLIC_URL, or else at the address by which the caller reached the server."""
    if request := None if settings.DIBS_PUBLIC_URL else _request.get():
        return request.build_absolute_uri(path)
    return f"{settings.DIBS_PUBLIC_URL.rstrip('/')}{path}"
