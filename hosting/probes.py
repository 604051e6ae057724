"""/readyz and /metrics. Balancers and scrapers call by IP address, so any Host is answered."""

from collections.abc import Callable

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from prometheus_client import CONTENT_TYPE_LATEST

from hosting.metrics import exposition
from operations.refusal import Refusal, busy
from operations.rest import problem_response
from workspaces import keys, rate_limit
from workspaces.models import Workspace

View = Callable[[HttpRequest], HttpResponse]


def readyz(request: HttpRequest) -> HttpResponse:
    """Calls can be served. Redis is no condition: only background work needs it."""
    Workspace.objects.exists()
    return JsonResponse({"status": "ready"})


def metrics(request: HttpRequest) -> HttpResponse:
    actor = keys.authenticate(request.headers.get("Authorization", ""))
    rate_limit.count_request(actor)
    if actor.project_key or not (actor.member and actor.member.user.is_staff):
        raise Refusal(
            "forbidden",
            "Metrics cover every workspace, so they need the key of an operator's agent, "
            "with no limit to one project.",
        )
    return HttpResponse(exposition(), content_type=CONTENT_TYPE_LATEST)


PROBES: dict[str, View] = {"/readyz": readyz, "/metrics": metrics}


def answer_probes(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path not in PROBES:
            return get_response(request)
        try:
            return PROBES[request.path](request)
        except Refusal as refusal:
            return problem_response(refusal)
        except (OperationalError, InterfaceError):
            return problem_response(busy())

    return middleware
