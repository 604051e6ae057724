"""The least that a DRF view could do to claim and release, served beside Dibs' own routes."""

import hashlib
from datetime import timedelta

from config.asgi import application  # isort: skip  (loads Django)

from django.db import models, transaction
from django.urls import path
from django.utils import timezone
from rest_framework.decorators import api_view, authentication_classes
from rest_framework.request import Request
from rest_framework.response import Response

from config.urls import urlpatterns
from workspaces.models import Key

__all__ = ["application"]

TABLES = """
CREATE TABLE bare_task (id serial PRIMARY KEY, score int, holder text, expires_at timestamptz);
CREATE TABLE bare_log (id serial PRIMARY KEY, action text, task_id int, at timestamptz);
INSERT INTO bare_task (score, holder) SELECT n % 50, '' FROM generate_series(1, 10000) n;
CREATE INDEX ON bare_task (score DESC, id);
ANALYZE bare_task;
"""


class BareTask(models.Model):
    score = models.IntegerField()
    holder = models.TextField()
    expires_at = models.DateTimeField(null=True)

    class Meta:
        app_label, db_table = "benchmarks", "bare_task"

    def __str__(self) -> str:
        return str(self.pk)


class BareLog(models.Model):
    action = models.TextField()
    task_id = models.IntegerField()
    at = models.DateTimeField()

    class Meta:
        app_label, db_table = "benchmarks", "bare_log"

    def __str__(self) -> str:
        return self.action


def holder_of(request: Request) -> str:
    secret = request.headers["Authorization"].removeprefix("Bearer ")
    return str(Key.objects.get(digest=hashlib.sha256(secret.encode()).hexdigest()).pk)


@api_view(["POST"])
@authentication_classes([])
def claim(request: Request) -> Response:
    holder, now = holder_of(request), timezone.now()
    with transaction.atomic():
        free = BareTask.objects.filter(holder="").order_by("-score", "id")
        task = free.select_for_update(skip_locked=True)[0]
        expiry = now + timedelta(seconds=request.data["ttl_seconds"])
        free.filter(pk=task.pk).update(holder=holder, expires_at=expiry)
        BareLog.objects.create(action="claim", task_id=task.pk, at=now)
    return Response({"task_id": task.pk})


@api_view(["POST"])
@authentication_classes([])
def release(request: Request) -> Response:
    holder, task_id = holder_of(request), request.data["task_id"]
    with transaction.atomic():
        released = BareTask.objects.filter(pk=task_id, holder=holder).update(holder="")
        BareLog.objects.create(action="release", task_id=task_id, at=timezone.now())
    return Response({"released": released})


urlpatterns[:0] = [path("api/v1/bare/claim", claim), path("api/v1/bare/release", release)]
