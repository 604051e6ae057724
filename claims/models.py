from datetime import datetime

from django.db import models
from django.db.models import Q

from claims import states
from tracker.models import Issue, Project
from workspaces.holders import Hold
from workspaces.models import Workspace

DRAWN = Q(Q(ended_at=None) | ~Q(lapsed_as=""), superseded=False, dismissed=False)


class ClaimQuerySet(models.QuerySet["Claim"]):
    def in_force(self, now: datetime) -> "ClaimQuerySet":
        """The claims that block a start: `states.blocks_until`, as a filter."""
        return self.filter(
            Q(release_requested_at=None) | Q(release_requested_at__gt=now - states.STOP_GRACE),
            ended_at=None,
            abandon_at__gt=now,
        )

    def drawn(self) -> "ClaimQuerySet":
        """The claims that pages and replies show: those in force, and lapsed ones."""
        return self.filter(DRAWN)


class Claim(Hold):
    class EndReason(models.TextChoices):
        MERGED = "merged"
        STOPPED = "stopped"
        CLOSED = "closed"
        TAKEN_OVER = "taken_over", "Taken over"
        ABANDONED = "abandoned"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="claims")
    issue = models.ForeignKey(Issue, models.CASCADE, null=True, related_name="claims")
    target = models.CharField(max_length=32)
    resume_token = models.CharField(max_length=64)
    phases = models.JSONField(default=list, blank=True)
    stage = models.CharField(max_length=200, blank=True)
    started_at = models.DateTimeField()
    last_activity_at = models.DateTimeField()
    abandon_at = models.DateTimeField(help_text="Stored, so that a longer idle time revives none.")
    merging = models.BooleanField(default=False)
    failure = models.TextField(blank=True, help_text="Why recovery is required, while it is.")
    release_requested_at = models.DateTimeField(null=True, blank=True)
    release_requested_by = models.CharField(max_length=200, blank=True)
    release_reason = models.TextField(blank=True)
    end_reason = models.CharField(max_length=16, choices=EndReason, blank=True)
    lapsed_as = models.CharField(max_length=24, blank=True, help_text="The state it lapsed in.")
    commit = models.CharField(max_length=64, blank=True)
    superseded = models.BooleanField(default=False, help_text="Its target has had a newer hold.")
    dismissed = models.BooleanField(default=False)

    objects = ClaimQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "target"],
                condition=Q(superseded=False),
                name="one_latest_claim",
            ),
            models.CheckConstraint(
                condition=Q(superseded=False) | Q(ended_at__isnull=False),
                name="open_claim_is_the_latest",
            ),
            models.CheckConstraint(
                condition=Q(project=None, issue__isnull=False)
                | Q(issue=None, project__isnull=False),
                name="claim_has_one_target",
            ),
            models.CheckConstraint(
                condition=Q(ended_at=None, end_reason="")
                | (Q(ended_at__isnull=False) & ~Q(end_reason="")),
                name="claim_ends_with_a_reason",
            ),
        ]
        indexes = [
            models.Index(
                fields=["workspace", "project_key"], condition=Q(ended_at=None), name="claim_open"
            ),
            models.Index(fields=["workspace", "ended_at"], name="claim_ended"),
            models.Index(fields=["workspace"], condition=DRAWN, name="claim_drawn"),
        ]

    def __str__(self) -> str:
        return f"Claim {self.pk} on {self.target}"

    def state_at(self, now: datetime) -> states.State:
        return states.state_of(self, now)

    def is_in_force(self, now: datetime) -> bool:
        return self.state_at(now) in states.BLOCKING

    def end_reason_at(self, now: datetime) -> str:
        """The ending, also of a lapse that nothing has recorded yet."""
        return self.end_reason or states.END_REASON_OF_LAPSE.get(self.state_at(now), "")


class ClaimUpdate(models.Model):
    """Something that the holder published, kept for people and for the next holder."""

    claim = models.ForeignKey(Claim, models.CASCADE, related_name="updates")
    at = models.DateTimeField()
    action = models.CharField(max_length=16)
    stage = models.CharField(max_length=200, blank=True)
    note = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.action} on {self.claim}"


class Sweep(models.Model):
    """One row: when the abandonment sweep last ran."""

    ran_at = models.DateTimeField()
    recorded = models.PositiveIntegerField(help_text="Lapsed claims that it recorded.")

    def __str__(self) -> str:
        return f"Sweep at {self.ran_at:%Y-%m-%d %H:%M} UTC"
