"""Shows a secret once, after a redirect, so that a reload makes no second one.

It travels in a short-lived cookie: the session is in the database, where keys are only hashed.
"""

from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect, render

from pages.frame.access import PageRequest

COOKIE = "dibs_once"
LASTS_SECONDS = 60


def redirect_with_secret(request: PageRequest, address: str, secret: str) -> HttpResponse:
    response, path = redirect(address), address.partition("?")[0]
    response.set_signed_cookie(
        COOKIE,
        secret,
        salt=f"{request.member.pk} {path}",
        max_age=LASTS_SECONDS,
        path=path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )
    return response


def secret_for(request: PageRequest) -> str:
    if request.htmx:  # another tab's poll must not use it up
        return ""
    salt = f"{request.member.pk} {request.path}"
    return request.get_signed_cookie(COOKIE, "", salt, LASTS_SECONDS) or ""


def render_with_secret(
    request: PageRequest, template: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    secret = secret_for(request)
    response = render(request, template, {"secret": secret, **context}, status=status)
    if secret:
        response.delete_cookie(COOKIE, request.path)
    return response
