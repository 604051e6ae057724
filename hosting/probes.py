"""/readyz and /metrics. Balancers and scrapers call by IP address, so any Host is answered."""

import tempfile
from pathlib import Path

from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from prometheus_client import CONTENT_TYPE_LATEST

from hosting.metrics import exposition
from operations.outages import CannotWrite, was_postgresql_just_full, writing_a_file
from operations.refusal import Refusal
from workspaces import keys, rate_limit
from workspaces.models import Workspace

TRIAL_BYTES = 64 * 1024


def readyz(request: HttpRequest) -> HttpResponse:
    """Calls can be served. Redis is no condition: only background work needs it."""
    Workspace.objects.exists()
    _try_to_write_in(None)
    if connection.vendor == "sqlite":
        _try_to_write_in(Path(connection.settings_dict["NAME"]).parent)
    _try_to_write_to_the_database()
    if was_postgresql_just_full():
        raise CannotWrite
    return JsonResponse({"status": "ready"})


def _try_to_write_in(folder: Path | None) -> None:
    """None is the folder for temporary files, where large bodies wait."""
    with writing_a_file(), tempfile.TemporaryFile(dir=folder) as file:
        file.write(bytes(TRIAL_BYTES))


def _try_to_write_to_the_database() -> None:
    """Neither statement changes anything, and neither waits for a row's lock."""
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA user_version = 0")
        else:
            Workspace.objects.filter(pk=0).update(name="")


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
