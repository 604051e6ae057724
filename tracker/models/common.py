from django.db import models
from django.utils import timezone

from tracker.models.projects import Project
from workspaces.models import Agent, Member, Workspace

ANY_AGENT = "any_agent"
ASSIGNEE_COLUMNS = ("any_agent", "assignee_agent", "assignee_member")
WITH_ASSIGNEE = ("assignee_agent", "assignee_member__user")


def assignee_name(any_agent: bool, agent: Agent | None, member: Member | None) -> str | None:
    if any_agent:
        return ANY_AGENT
    if agent:
        return f"agent:{agent}"
    return f"user:{member}" if member else None


class Priority(models.TextChoices):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Numbered(models.Model):
    """Something in a project with a ref, such as WEB-12."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="%(class)ss")
    ref = models.CharField(max_length=32)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint("workspace", "ref", name="one_%(class)s_per_ref")]

    def __str__(self) -> str:
        return self.ref


class Assignable(models.Model):
    """Assigned to nobody, a person, a named agent, or Any agent."""

    any_agent = models.BooleanField(default=False)
    assignee_agent = models.ForeignKey(
        Agent, models.PROTECT, null=True, blank=True, related_name="+"
    )
    assignee_member = models.ForeignKey(
        Member, models.PROTECT, null=True, blank=True, related_name="+"
    )
    due_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True

    @property
    def assignee(self) -> str | None:
        return assignee_name(self.any_agent, self.assignee_agent, self.assignee_member)

    @property
    def is_for_agents(self) -> bool:
        return self.any_agent or self.assignee_agent_id is not None
