from datetime import datetime, timedelta

from django.db import models
from django.db.models import F, Q

from tracker.models import Case, Issue
from workspaces.holders import Hold
from workspaces.models import Workspace

PASSED_OVER_FOR = timedelta(minutes=10)
"""How long a session is not offered what it released, nor an agent what was revoked from it."""


class LeaseQuerySet(models.QuerySet["Lease"]):
    def live(self, now: datetime) -> "LeaseQuerySet":
        return self.filter(ended_at=None, expires_at__gt=now)

    def revoked_from(self, agent_id: int, since: datetime) -> "LeaseQuerySet":
        """In any of the agent's sessions, since a session's name is whatever it says it is."""
        return self.filter(agent=agent_id, cause=Lease.Cause.REVOKED, ended_at__gt=since)


class Lease(Hold):
    """One grant of a task. It outlives the task, so that its holder can be told what happened."""

    class State(models.TextChoices):
        HELD = "held"
        RELEASED = "released"
        COMPLETED = "completed"
        EXPIRED = "expired"
        WITHDRAWN = "withdrawn"

    class Cause(models.TextChoices):
        """Why a lease was withdrawn."""

        REVOKED = "revoked", "it was revoked"
        FINISHED = "finished", "its work was finished or closed"
        REASSIGNED = "reassigned", "its work was reassigned"
        DELETED = "deleted", "its work was deleted"
        PROJECT_CLOSED = "project_closed", "its project was closed"
        TAKEN_OVER = "taken_over", "its issue was taken over"
        AGENT_DISABLED = "agent_disabled", "its agent was disabled"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    task_id = models.CharField(max_length=64)
    slot = models.CharField(max_length=64, help_text="Tasks that are the same work share a slot.")
    generation = models.PositiveBigIntegerField()
    resumed_from = models.PositiveBigIntegerField(
        null=True, blank=True, help_text="The first of the expired generations that it carries on."
    )
    issue = models.ForeignKey(Issue, models.SET_NULL, null=True, related_name="leases")
    case = models.ForeignKey(Case, models.SET_NULL, null=True, related_name="leases")
    title = models.CharField(max_length=1000)
    ttl_seconds = models.PositiveIntegerField()
    granted_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    recorded_state = models.CharField(max_length=16, choices=State, default=State.HELD)
    cause = models.CharField(max_length=16, choices=Cause, blank=True)
    reason = models.TextField(blank=True, help_text="What the person who revoked it said.")
    note = models.TextField(blank=True)
    links = models.JSONField(default=list, blank=True)
    failed = models.BooleanField(default=False)
    question = models.TextField(blank=True)
    answer = models.TextField(blank=True, help_text="A person's word to the next holder.")
    last_failure_id = models.BigIntegerField(
        null=True, blank=True, help_text="Triage under this lease covers results up to this one."
    )

    objects = LeaseQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint("workspace", "task_id", "generation", name="one_grant"),
            models.UniqueConstraint(
                fields=["workspace", "slot"], condition=Q(ended_at=None), name="one_open_lease"
            ),
            models.CheckConstraint(
                condition=Q(ended_at=None, recorded_state="held")
                | (Q(ended_at__isnull=False) & ~Q(recorded_state="held")),
                name="lease_ends_with_a_state",
            ),
        ]
        indexes = [
            models.Index(fields=["agent", "session_id", "ended_at"], name="lease_by_holder"),
            models.Index(fields=["agent"], condition=Q(ended_at=None), name="lease_open_by_agent"),
            models.Index(
                fields=["agent", "ended_at", "id"],
                condition=Q(ended_at__isnull=False),
                name="lease_ended_by_agent",
            ),
            models.Index(
                fields=["agent", "ended_at"], condition=Q(cause="revoked"), name="lease_revoked"
            ),
            models.Index(
                F("workspace"),
                F("ended_at").desc(),
                condition=Q(ended_at__isnull=False),
                name="lease_ended",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.task_id} #{self.generation}"

    @property
    def ref(self) -> str:
        return self.task_id.partition(":")[2]

    def is_live(self, now: datetime) -> bool:
        return self.ended_at is None and now < self.expires_at

    def state_at(self, now: datetime) -> str:
        """A lease is expired from its deadline on, whether or not that was recorded yet."""
        if self.ended_at is None and now >= self.expires_at:
            return self.State.EXPIRED
        return self.recorded_state
