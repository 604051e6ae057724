"""Tells how far an upload has got, to whoever knows the name that it was given."""

import time

from django.db import DatabaseError
from django.utils import timezone

from intake.models import Progress
from operations.transactions import in_transaction
from tracker.locks import enter_project
from tracker.models import Project

EVERY_SECONDS = 0.25


class Meter:
    """Use it outside transactions. Without a name it writes nothing."""

    def __init__(self, project: Project, name: str | None) -> None:
        self._project = project
        self._name = name
        self._done = 0
        self._total: int | None = None
        self._written = 0.0

    def __enter__(self) -> "Meter":
        if self._name:
            in_transaction(self._begin)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, DatabaseError):
            self._write(Progress.Stage.FAILED if error else Progress.Stage.DONE)

    def start_storing(self, total: int) -> None:
        self._done, self._total = 0, total
        self._write(Progress.Stage.STORING)

    def advance(self, records: int = 1) -> None:
        self._done += records
        if self._name and time.monotonic() - self._written > EVERY_SECONDS:
            self._write(Progress.Stage.CHECKING if self._total is None else Progress.Stage.STORING)

    def _begin(self) -> None:
        enter_project(self._project)
        now = timezone.now()
        fresh = {"stage": Progress.Stage.CHECKING, "done": 0, "total": None, "updated_at": now}
        Progress.objects.update_or_create(fresh, project=self._project, name=self._name)

    def _write(self, stage: str) -> None:
        if self._name:
            row = Progress.objects.filter(project=self._project, name=self._name)
            state = {"stage": stage, "done": self._done, "total": self._total}
            in_transaction(lambda: row.update(**state, updated_at=timezone.now()))
            self._written = time.monotonic()
