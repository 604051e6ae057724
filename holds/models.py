from datetime import datetime, timedelta
from typing import ClassVar, Self, TypeVar

from django.db import models
from django.db.models import F, Q

from holds.holder import Holder
from operations.db import only_where_set
from tracker.models import Case, Issue, Project
from workspaces.models import Agent, Workspace

Held = TypeVar("Held", bound="Hold")

STOP_GRACE = timedelta(seconds=60)
"""How long a claim stays in force once its holder has been asked to stop."""
MESSAGES_KEPT = timedelta(days=7)
"""After their hold has ended, since an expired lease may be resumed."""
WITH_HOLDER = "agent__member__user"
FINISHING = ("merged", "complete")
"""The updates by which a claim's own holder ends it with its work done."""

IS_LEASE, IS_CLAIM, IS_OPEN = Q(kind="lease"), Q(kind="claim"), Q(ended_at=None)
VISIBLE_CLAIM = Q(IS_CLAIM, IS_OPEN | ~Q(lapsed_as=""), superseded=False, dismissed=False)
"""Those that pages and replies show: the claims in force, and lapsed ones."""


class Outcome(models.TextChoices):
    # Of a lease.
    RELEASED = "released"
    COMPLETED = "completed"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"
    # Of a claim.
    MERGED = "merged"
    STOPPED = "stopped"
    CLOSED = "closed"
    TAKEN_OVER = "taken_over", "Taken over"
    ABANDONED = "abandoned"


class Cause(models.TextChoices):
    """Why a lease was withdrawn."""

    REVOKED = "revoked", "it was revoked"
    FINISHED = "finished", "its work was finished or closed"
    REASSIGNED = "reassigned", "its work was reassigned"
    DELETED = "deleted", "its work was deleted"
    PROJECT_CLOSED = "project_closed", "its project was closed"
    TAKEN_OVER = "taken_over", "its issue was taken over"
    AGENT_DISABLED = "agent_disabled", "its agent was disabled"


class Asked(models.TextChoices):
    """How an agent wants its lease to end, once its runner has seen to the work."""

    COMPLETE = "complete"
    RELEASE = "release"
    FAIL = "fail"


class HoldQuerySet(models.QuerySet[Held]):
    def in_force(self, now: datetime) -> Self:
        """`Hold.is_in_force`, as a filter."""
        not_stopped = Q(release_requested_at=None) | Q(release_requested_at__gt=now - STOP_GRACE)
        return self.filter(IS_OPEN, not_stopped, expires_at__gt=now)


class HoldManager(models.Manager[Held]):
    def __init__(self, *only: Q) -> None:
        super().__init__()
        self.only_these = only

    def get_queryset(self) -> HoldQuerySet[Held]:
        return HoldQuerySet(self.model).filter(*self.only_these)

    def in_force(self, now: datetime) -> HoldQuerySet[Held]:
        return self.get_queryset().in_force(now)

    def reserving(self, now: datetime) -> HoldQuerySet[Held]:
        return self.in_force(now).filter(reserves=True)

    def visible(self) -> HoldQuerySet[Held]:
        return self.get_queryset().filter(VISIBLE_CLAIM)


class LeaseColumns(models.Model):
    work_key = models.CharField(max_length=64, blank=True, help_text="As on its task.")
    generation = models.PositiveBigIntegerField(default=0)
    resumed_from = models.PositiveBigIntegerField(
        null=True, blank=True, help_text="The first of the expired generations that it carries on."
    )
    ttl_seconds = models.PositiveIntegerField(default=0)
    cause = models.CharField(max_length=16, choices=Cause, blank=True)
    note = models.TextField(blank=True)
    last_note = models.TextField(blank=True, help_text="The latest of those that `note` adds up.")
    links = models.JSONField(default=list, blank=True)
    failed = models.BooleanField(default=False)
    question = models.TextField(blank=True)
    answer = models.TextField(blank=True, help_text="A person's word to the next holder.")
    last_failure_id = models.BigIntegerField(
        null=True, blank=True, help_text="Triage under this lease covers results up to this one."
    )

    class Meta:
        abstract = True


class RunnerColumns(models.Model):
    """Of a lease that a runner sees through."""

    runner_token = models.CharField(max_length=64, blank=True)
    awaits_runner = models.BooleanField(default=False, help_text="Its record is not yet final.")
    asked = models.CharField(max_length=16, choices=Asked, blank=True)
    diffstat = models.TextField(blank=True)
    check_command = models.TextField(blank=True)
    check_passed = models.BooleanField(null=True, blank=True, help_text="Unknown until it has run.")
    check_output = models.TextField(blank=True)

    class Meta:
        abstract = True


class ClaimColumns(models.Model):
    resume_token = models.CharField(max_length=64, blank=True)
    reserves = models.BooleanField(default=False, help_text="Its project's tasks are for it alone.")
    phases = models.JSONField(default=list, blank=True)
    stage = models.CharField(max_length=200, blank=True)
    merging = models.BooleanField(default=False)
    failure = models.TextField(blank=True, help_text="Why recovery is required, while it is.")
    release_requested_at = models.DateTimeField(null=True, blank=True)
    release_requested_by = models.CharField(max_length=200, blank=True)
    lapsed_as = models.CharField(max_length=24, blank=True, help_text="The state it lapsed in.")
    superseded = models.BooleanField(default=False, help_text="Its target has had a newer hold.")
    target_was_closed = models.BooleanField(
        default=False, help_text="If it is open again, someone overruled this claim's late calls."
    )
    dismissed = models.BooleanField(default=False)
    merged_late_at = models.DateTimeField(
        null=True, blank=True, help_text="When its holder merged, if it had ended unfinished."
    )

    class Meta:
        abstract = True


class Hold(LeaseColumns, RunnerColumns, ClaimColumns):
    """One lease or one claim. It outlives its work, so that its holder can be told what happened.

    Both kinds are rows of this one table, and `Lease` and `Claim` are proxies. Each change is an
    update filtered on its precondition, which is atomic only if that lies in the same row.
    """

    class Kind(models.TextChoices):
        LEASE = "lease"
        CLAIM = "claim"

    kind = models.CharField(max_length=8, choices=Kind)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    session_id = models.CharField(max_length=200)
    client = models.CharField(max_length=200, blank=True)

    target = models.CharField(max_length=64, help_text="A task's id, an issue's ref or a project.")
    title = models.CharField(max_length=1000, help_text="Its target's, when it started.")
    project_key = models.CharField(max_length=10)
    project = models.ForeignKey(Project, models.SET_NULL, "holds", null=True, db_index=False)
    issue = models.ForeignKey(Issue, models.SET_NULL, "holds", null=True, db_index=False)
    case = models.ForeignKey(Case, models.SET_NULL, "holds", null=True, db_index=False)
    branch = models.CharField(max_length=255, blank=True)
    commit = models.CharField(max_length=64, blank=True)

    started_at = models.DateTimeField()
    last_activity_at = models.DateTimeField()
    expires_at = models.DateTimeField(help_text="When it lapses, unless its holder is heard from.")
    ended_at = models.DateTimeField(null=True, blank=True)
    outcome = models.CharField(max_length=16, choices=Outcome, blank=True)
    reason = models.TextField(blank=True, help_text="What whoever revoked or stopped it said.")
    unheard = models.IntegerField(
        default=0, help_text="Its messages. Counted here, so that a heartbeat need not look."
    )

    objects: ClassVar[HoldManager[Self]] = HoldManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "target", "generation"],
                condition=IS_LEASE,
                name="hold_one_grant",
            ),
            models.UniqueConstraint(
                fields=["workspace", "work_key"],
                condition=IS_LEASE & IS_OPEN,
                name="hold_one_open_lease",
            ),
            models.UniqueConstraint(
                fields=["workspace", "target"],
                condition=IS_CLAIM & Q(superseded=False),
                name="hold_one_latest_claim",
            ),
            models.CheckConstraint(
                condition=Q(superseded=False) | ~IS_OPEN, name="open_hold_is_the_latest"
            ),
            models.CheckConstraint(
                condition=(IS_OPEN & Q(outcome="")) | (~IS_OPEN & ~Q(outcome="")),
                name="hold_ends_with_an_outcome",
            ),
        ]
        indexes = [
            only_where_set("hold", "project"),
            only_where_set("hold", "issue"),
            only_where_set("hold", "case"),
            only_where_set("hold", "merged_late_at", within="workspace"),
            models.Index(fields=["agent"], condition=IS_OPEN, name="hold_open_by_agent"),
            models.Index(
                fields=["agent", "kind", "ended_at", "id"],
                condition=Q(ended_at__isnull=False),
                name="hold_ended_by_agent",
            ),
            models.Index(
                F("workspace"),
                F("kind"),
                F("ended_at").desc(),
                condition=Q(ended_at__isnull=False),
                name="hold_ended",
            ),
            models.Index(
                fields=["agent", "session_id", "ended_at"],
                condition=Q(outcome="released"),
                name="hold_released",
            ),
            models.Index(
                fields=["agent", "ended_at"], condition=Q(cause="revoked"), name="hold_revoked"
            ),
            models.Index(
                fields=["workspace", "project_key"],
                condition=IS_CLAIM & IS_OPEN,
                name="hold_open_claim",
            ),
            models.Index(fields=["workspace"], condition=VISIBLE_CLAIM, name="hold_visible_claim"),
            models.Index(
                fields=["project"], condition=Q(IS_OPEN, reserves=True), name="hold_reserving"
            ),
        ]

    def __str__(self) -> str:
        if self.is_lease:
            return f"{self.target} #{self.generation}"
        return f"Claim {self.pk} on {self.target}"

    @property
    def is_lease(self) -> bool:
        return self.kind == self.Kind.LEASE

    @property
    def ends_at(self) -> datetime:
        """When it stopped being in force, or will if nothing more happens."""
        if self.ended_at is None and self.release_requested_at:
            return self.release_requested_at + STOP_GRACE
        return self.ended_at or self.expires_at

    def is_in_force(self, now: datetime) -> bool:
        return self.ended_at is None and now < self.ends_at

    def outcome_at(self, now: datetime) -> str:
        """Empty while it is in force. It lapses at its deadline, recorded or not."""
        if self.ended_at or self.is_in_force(now):
            return self.outcome
        if self.is_lease:
            return Outcome.EXPIRED
        return Outcome.STOPPED if self.release_requested_at else Outcome.ABANDONED

    def is_held_by(self, holder: Holder) -> bool:
        return (self.agent_id, self.session_id) == (holder.agent.pk, holder.session_id)


class Update(models.Model):
    """Something that a claim's holder published, kept for people and for the next holder."""

    hold = models.ForeignKey(Hold, models.CASCADE, related_name="updates")
    at = models.DateTimeField()
    action = models.CharField(max_length=16)
    stage = models.CharField(max_length=200, blank=True)
    note = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["at"], condition=Q(action="failure"), name="update_failed")]

    def __str__(self) -> str:
        return f"{self.action} on {self.hold}"


class Message(models.Model):
    """News that a holder has yet to acknowledge. Only `holds.messages` writes these."""

    class Kind(models.TextChoices):
        COMMENT = "comment"
        QUESTION = "question"
        EDIT = "edit"
        OVERLAP = "overlap"
        LANDED = "landed"

    id = models.BigAutoField(primary_key=True)
    hold = models.ForeignKey(Hold, models.CASCADE, related_name="messages")
    kind = models.CharField(max_length=24)
    target = models.CharField(max_length=64)
    author = models.CharField(max_length=200)
    text = models.TextField()
    comment_id = models.BigIntegerField(null=True, blank=True)
    created_at = models.DateTimeField()
    size = models.PositiveIntegerField(help_text="The bytes that it takes in a reply.")
    times_sent = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"Message {self.pk} for {self.hold}"
