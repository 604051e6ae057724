from datetime import UTC, date, datetime

from django.db import models

from holds.models import Hold
from operations.money import DollarsField
from tracker.models import Project
from workspaces.models import Agent, Workspace

TOKENS = ("input_tokens", "cached_tokens", "output_tokens")
AMOUNTS = ("cost_usd", *TOKENS)


def day_of(moment: datetime) -> date:
    return moment.astimezone(UTC).date()


def all_tokens(amounts: object) -> int | None:
    known = [count for name in TOKENS if (count := getattr(amounts, name)) is not None]
    return sum(known) if known else None


class Amounts(models.Model):
    """Null is unknown, which is not zero."""

    cost_usd = DollarsField(null=True, blank=True)
    input_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    cached_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    output_tokens = models.PositiveBigIntegerField(null=True, blank=True)

    class Meta:
        abstract = True

    @property
    def tokens(self) -> int | None:
        return all_tokens(self)


class Usage(Amounts):
    """An attempt's running totals. A resumed lease's are with the lease that it carries on."""

    hold = models.OneToOneField(Hold, models.CASCADE, related_name="usage")
    model = models.CharField(max_length=200, blank=True)
    reported_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Usage of {self.hold}"


class Spending(Amounts):
    """By how much an attempt's totals rose in one day."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    hold = models.ForeignKey(Hold, models.CASCADE, related_name="spending", db_index=False)
    day = models.DateField(help_text="In UTC.")

    class Meta:
        constraints = [models.UniqueConstraint("hold", "day", name="one_spending_a_day")]
        indexes = [models.Index(fields=["workspace", "day"], name="spending_by_day")]

    def __str__(self) -> str:
        return f"{self.hold} on {self.day}"


class Overrun(models.Model):
    """A spent budget: its project's, its agent's, or with neither the workspace's."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    project = models.OneToOneField(Project, models.CASCADE, null=True, related_name="+")
    agent = models.OneToOneField(Agent, models.CASCADE, null=True, related_name="+")
    reason = models.CharField(max_length=200)
    since = models.DateTimeField()
    until = models.DateTimeField()

    def __str__(self) -> str:
        name = self.project or self.agent
        return f"The {self.scope}{f' {name}' if name else ''} is over its daily budget"

    @property
    def scope(self) -> str:
        return "project" if self.project_id else "agent" if self.agent_id else "workspace"

    @property
    def target(self) -> str:
        """As the Logs name it."""
        return f"agent:{self.agent}" if self.agent else str(self.project or self.workspace)
