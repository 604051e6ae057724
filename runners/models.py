from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db import models
from django.db.models import Q, QuerySet

from inbox import pool
from operations.fields import WithExtras
from tracker.models import Project
from workspaces.models import Agent, Workspace

SILENT = "It stopped reporting: it was killed, or its machine is asleep or offline."


class State(models.TextChoices):
    WORKING = "working"
    WAITING = "waiting"
    BACKING_OFF = "backing_off", "Backing off"
    GONE = "gone"


class RunnerQuerySet(QuerySet["Runner"]):
    def alive(self, now: datetime) -> "RunnerQuerySet":
        return self.filter(gone_at__gt=now)

    def gone(self, now: datetime) -> "RunnerQuerySet":
        return self.filter(gone_at__lte=now)

    def alive_first(self, now: datetime) -> "RunnerQuerySet":
        """Those that are alive keep their order from one report to the next."""
        return self.alias(is_gone=Q(gone_at__lte=now)).order_by("is_gone", "-pk")


class Runner(models.Model):
    """One `dibs run` process, as of its last report."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="runners")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="runners")
    runner_id = models.CharField(max_length=200)
    machine = models.CharField(max_length=200)
    client = models.CharField(max_length=200)
    agents = models.PositiveIntegerField(help_text="How many tasks it may work on at once.")

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="runners")
    source = models.CharField(max_length=20, blank=True)
    label = models.TextField(blank=True)
    assigned = models.CharField(max_length=20, blank=True)

    reported_state = models.CharField(max_length=20, choices=State)
    reason = models.TextField(blank=True)
    retry_at = models.DateTimeField(null=True)
    stuck = models.BooleanField(help_text="It keeps failing, and a person should look.")
    finished = models.BooleanField(help_text="It ended as asked, or was dismissed: none miss it.")
    task_ids = models.JSONField(default=list)
    completed = models.PositiveIntegerField()
    failed = models.PositiveIntegerField()

    started_at = models.DateTimeField()
    seen_at = models.DateTimeField()
    gone_at = models.DateTimeField(help_text="Each report moves this on.")
    missed_since = models.DateTimeField(null=True, help_text="Since when its work has waited.")
    missed_told = models.BooleanField(default=False)

    objects = RunnerQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "runner_id", name="one_runner_id")]

    def __str__(self) -> str:
        return f"{self.runner_id} on {self.machine}"

    def as_of(self, now: datetime) -> Any:
        """As replies and pages show it. One that is killed cannot say that it is gone."""
        if now < self.gone_at:
            return WithExtras(self, state=self.reported_state)
        reason = self.reason if self.reported_state == State.GONE else SILENT
        return WithExtras(
            self, state=State.GONE.value, reason=reason, retry_at=None, stuck=False, task_ids=[]
        )

    @property
    def project_key(self) -> str:
        return self.project.key if self.project else ""

    @property
    def places(self) -> tuple[pool.Filter, ...]:
        """The inboxes from which it takes work."""
        shared = pool.Filter(self.project_id, self.source, self.label)
        own = replace(shared, agent_id=self.agent_id)
        return {"me": (own,), "any_agent": (shared,)}.get(self.assigned, (own, shared))
