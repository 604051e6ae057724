from datetime import datetime
from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models import Q
from django.utils import timezone

from operations.money import DollarsField


class User(AbstractUser):
    """A person who signs in. Staff are the server's operators."""


class Role(models.TextChoices):
    OWNER = "owner"
    ADMIN = "admin"
    DEVELOPER = "developer"
    QA = "qa", "QA"


class Scope(models.TextChoices):
    """Each scope includes the ones before it."""

    READ = "read"
    WORK = "work"
    MANAGE = "manage"


class IdleTime(models.IntegerChoices):
    HALF_DAY = 12, "12 hours"
    DAY = 24, "24 hours"
    TWO_DAYS = 48, "48 hours"
    THREE_DAYS = 72, "72 hours"
    WEEK = 168, "7 days"


class Budgeted(models.Model):
    daily_budget_usd = DollarsField(null=True, blank=True)
    daily_budget_tokens = models.PositiveBigIntegerField(null=True, blank=True)

    class Meta:
        abstract = True

    @property
    def has_budget(self) -> bool:
        return self.daily_budget_usd is not None or self.daily_budget_tokens is not None


def floor_after(restored_at: datetime | None) -> int:
    return int(restored_at.timestamp() * 1000) if restored_at else 0


class Workspace(Budgeted):
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=200)
    abandon_after_hours = models.PositiveSmallIntegerField(
        choices=IdleTime, default=IdleTime.TWO_DAYS
    )
    max_leases_per_agent = models.PositiveIntegerField(default=20)
    max_expiries = models.PositiveIntegerField(
        null=True, blank=True, help_text="Park a task once this many of its leases have expired."
    )
    # It comes with the caller's key, and so spares each grant a look for spent budgets.
    over_budget_until = models.DateTimeField(
        null=True, editable=False, help_text="Some budget in it is spent until then."
    )
    # Likewise: planning the look for reservations would cost every claim-next a little.
    has_reserved = models.BooleanField(
        default=False, editable=False, help_text="A claim in it has reserved a project, ever."
    )
    restored_at = models.DateTimeField(null=True, editable=False, help_text="From a backup.")
    earlier_restores = models.TextField(
        blank=True, editable=False, help_text="Their times, oldest first, with spaces between."
    )
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.slug

    def lease_cap_of(self, agent: "Agent") -> int:
        return self.max_leases_per_agent if agent.max_leases is None else agent.max_leases

    @property
    def serial_floor(self) -> int:
        """Generations and claim ids start above this, so none that a restore lost comes again.

        It counts milliseconds, and nothing is granted a thousand times a second.
        """
        return floor_after(self.restored_at)

    @property
    def restores(self) -> list[datetime]:
        """Those that led to this database, oldest first."""
        earlier = map(datetime.fromisoformat, self.earlier_restores.split())
        return [*earlier, *filter(None, [self.restored_at])]


class Member(models.Model):
    """A person's place in a workspace. It outlives removal, since history points to it."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)
    created_at = models.DateTimeField(default=timezone.now)
    removed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "user", name="one_membership")]

    def __str__(self) -> str:
        return self.user.username


class Agent(Budgeted):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="agents")
    member = models.ForeignKey(Member, models.PROTECT, related_name="agents")
    name = models.CharField(max_length=64)
    # SQLite folds the case of ASCII letters only, so the folding is done here.
    folded_name = models.CharField(max_length=200, editable=False)
    max_leases = models.PositiveIntegerField(
        null=True, blank=True, help_text="Overrides the workspace's cap on live leases."
    )
    created_at = models.DateTimeField(default=timezone.now)
    disabled_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "folded_name", name="one_agent_name")]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.folded_name = self.name.casefold()
        super().save(*args, **kwargs)


class Key(models.Model):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="keys")
    prefix = models.CharField(max_length=16, help_text="The key's start, to recognise it by.")
    digest = models.CharField(max_length=64, unique=True)
    scope = models.CharField(max_length=8, choices=Scope, default=Scope.WORK)
    project_key = models.CharField(max_length=10, blank=True)
    made_by = models.ForeignKey(
        Member, models.PROTECT, null=True, blank=True, related_name="+", help_text="Who saw it."
    )
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    # The rate limit's present minute, and the requests that processes have drawn from it.
    window_ends_at = models.DateTimeField(null=True, editable=False)
    window_requests = models.PositiveBigIntegerField(default=0, editable=False)

    def __str__(self) -> str:
        return f"{self.prefix}…"


class Invitation(models.Model):
    """A one-time link that makes whoever opens it a member."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="invitations")
    digest = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=16, choices=Role)
    invited_by = models.ForeignKey(
        Member, models.CASCADE, null=True, blank=True, help_text="Empty for the first Owner's link."
    )
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Invitation as {self.role}"


class LogEntry(models.Model):
    """Names its actor and target in plain text, so that it outlives them."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="log", db_index=False)
    at = models.DateTimeField()
    action = models.CharField(max_length=40)
    actor = models.CharField(max_length=200)
    target = models.CharField(max_length=200)
    details = models.JSONField(default=dict)

    class Meta:
        verbose_name_plural = "log entries"
        indexes = [
            models.Index(fields=["workspace", "-id"], name="log_newest"),
            models.Index(fields=["workspace", "target"], name="log_by_target"),
        ]

    def __str__(self) -> str:
        return f"{self.action} {self.target}"


CURRENT_MEMBER = Q(removed_at=None)
