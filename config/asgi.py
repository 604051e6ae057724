"""The one entry for HTTP. Django runs as WSGI in threads, which is twice as quick as its ASGI."""

import gc
import os
from typing import Any

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
WEB_THREADS = 12

django_app: Any = WSGIMiddleware(get_wsgi_application(), workers=WEB_THREADS)  # type: ignore[arg-type]

# These need the apps loaded.
from config.mcp import MCP_PATHS, mcp_app  # noqa: E402
from config.waiting import CLAIM_NEXT_PATH, claim_next_over_http  # noqa: E402
from hosting.observing import observed  # noqa: E402
from inbox.waiting import watcher  # noqa: E402

# What is loaded by now stays for good, so the collector need not walk it again and again.
gc.freeze()


async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
    if scope["type"] == "lifespan":
        watcher.stop_on_signals()
        await django_app(scope, receive, send)
        return
    if settings.SECURE_SSL_REDIRECT:
        # Only the proxy knows of plain HTTP. One that does not say must not cause a redirect loop.
        is_plain = (b"x-forwarded-proto", b"http") in scope["headers"]
        scope["scheme"] = "http" if is_plain else "https"
    await observed(_route, scope, receive, send)


async def _route(scope: dict[str, Any], receive: Any, send: Any) -> None:
    if (scope["method"], scope["path"]) == ("POST", CLAIM_NEXT_PATH):
        await claim_next_over_http(django_app, scope, receive, send)
    elif scope["path"] in MCP_PATHS:
        await mcp_app(scope, receive, send)
    else:
        await django_app(scope, receive, send)
