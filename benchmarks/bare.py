"""The least that a DRF view could do to claim and complete: no middleware, and nothing of Dibs."""

import hashlib
import os
from datetime import timedelta

import dj_database_url
from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    DATABASES={
        "default": dj_database_url.parse(os.environ["DIBS_DATABASE_URL"])
        | {"OPTIONS": {"pool": {"max_size": 16}}}
    },
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "UNAUTHENTICATED_USER": None,
    },
    TIME_ZONE="UTC",
    USE_I18N=False,
)
application = WSGIMiddleware(get_wsgi_application(), workers=12)

# These need the settings.
from django.db import models, transaction  # noqa: E402
from django.urls import path  # noqa: E402
from django.utils import timezone  # noqa: E402
from rest_framework.decorators import api_view  # noqa: E402
from rest_framework.request import Request  # noqa: E402
from rest_framework.response import Response  # noqa: E402


class Bare(models.Model):
    class Meta:
        abstract, app_label = True, "bare"

    def __str__(self) -> str:
        return str(self.pk)


class Key(Bare):
    digest = models.TextField()


class Task(Bare):
    score = models.IntegerField()
    holder = models.TextField()
    expires_at = models.DateTimeField(null=True)
    done = models.BooleanField()


class Log(Bare):
    action = models.TextField()
    task_id = models.IntegerField()
    request_id = models.TextField(unique=True)
    at = models.DateTimeField()


def holder_of(request: Request) -> str:
    secret = request.headers["Authorization"].removeprefix("Bearer ")
    return str(Key.objects.get(digest=hashlib.sha256(secret.encode()).hexdigest()).pk)


def log(request: Request, action: str, task_id: int) -> None:
    """The row is also what keeps a repeated request from having a second effect."""
    request_id = request.headers["Idempotency-Key"]
    Log.objects.create(action=action, task_id=task_id, request_id=request_id, at=timezone.now())


@api_view(["POST"])
def claim(request: Request) -> Response:
    holder = holder_of(request)
    with transaction.atomic():
        free = Task.objects.filter(holder="", done=False).order_by("-score", "id")
        task = free.select_for_update(skip_locked=True)[0]
        expiry = timezone.now() + timedelta(seconds=request.data["ttl_seconds"])
        free.filter(pk=task.pk).update(holder=holder, expires_at=expiry)
        log(request, "claim", task.pk)
    return Response({"task_id": task.pk})


@api_view(["POST"])
def complete(request: Request) -> Response:
    holder, task_id = holder_of(request), request.data["task_id"]
    with transaction.atomic():
        completed = Task.objects.filter(pk=task_id, holder=holder).update(holder="", done=True)
        log(request, "complete", task_id)
    return Response({"completed": completed})


urlpatterns = [path("claim", claim), path("complete", complete)]
