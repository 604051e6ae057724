"""For each route: who may send it a large body, how large, and which threads serve it."""

from importlib import import_module

from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest
from starlette.requests import Request

from hosting.http import lanes
from intake.github import views as github
from operations.bodies import MAX_JSON_BYTES, MAX_UPLOAD_BYTES, MEGABYTE
from operations.refusal import Refusal
from operations.rest import operation_at, route_of
from operations.threads import Lane, in_thread
from workspaces import keys

MCP_PATHS = ("/mcp", "/mcp/")
# Above the limit on arguments, so that a call past that limit still gets a tool error.
MAX_MESSAGE_BYTES = 4 * MEGABYTE
MAX_FORM_BYTES = 3 * MEGABYTE
UPLOAD_PAGE, SYNC_BUTTON = "upload", "github-sync"


async def lane_for(request: Request, size: int) -> Lane:
    """Exports need no entry here: whatever is streamed is made in the lane for downloads."""
    if request.scope["path"] == "/readyz":
        return lanes.READINESS
    if request.scope["path"] == "/api/v1/openapi.json":
        return lanes.DOWNLOADS
    route = route_of(request.scope["path"]) if request.method == "POST" else None
    op = operation_at(route, "POST")
    if (op and op.upload) or (route and route.url_name == UPLOAD_PAGE):
        await in_thread(admit, request)  # a stranger gets no place in the queue
        return lanes.for_upload(size)
    if (op and op.waits_outside) or (route and route.url_name == SYNC_BUTTON):
        await in_thread(admit, request)
        return lanes.OUTSIDE
    return lanes.CALLS


def admit(request: Request) -> int:
    """The most bytes that a known sender may send to this route. Anyone else is refused."""
    path = request.scope["path"]
    route = route_of(path)
    name = route.url_name if route else None
    if route and name == "github-webhook":
        github.find_connection(route.kwargs["token"])
        return github.MAX_BODY_BYTES
    if path.startswith("/api/") or path in MCP_PATHS:
        actor = keys.authenticate(request.headers.get("Authorization", ""))
        if (op := operation_at(route, "POST")) and op.upload:
            op.permission(actor)
            return MAX_UPLOAD_BYTES
        return MAX_MESSAGE_BYTES if path in MCP_PATHS else MAX_JSON_BYTES
    if not _is_signed_in(request):
        raise Refusal("unauthenticated", "Sign in first.")
    # The form around a file of the largest size is under a megabyte.
    return MAX_UPLOAD_BYTES + MEGABYTE - 1 if name == UPLOAD_PAGE else MAX_FORM_BYTES


def _is_signed_in(request: Request) -> bool:
    visitor = HttpRequest()
    store = import_module(settings.SESSION_ENGINE).SessionStore
    visitor.session = store(request.cookies.get(settings.SESSION_COOKIE_NAME))
    return get_user(visitor).is_authenticated
