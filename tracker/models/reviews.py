from django.db import models

from tracker.models.issues import Issue
from tracker.models.projects import Project
from workspaces.models import Agent


class Submitter(models.Model):
    """An agent that sent an issue to review by an edit, and so may have no hold to show for it."""

    issue = models.ForeignKey(Issue, models.CASCADE, related_name="submitters", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint("issue", "agent", name="one_submitter")]

    def __str__(self) -> str:
        return f"{self.agent} submitted {self.issue}"


class LandingAlert(models.Model):
    """Trouble in the merge queue that a person must see, and that no task's holder can mend."""

    class Problem(models.TextChoices):
        DEFAULT_BRANCH_RED = "default_branch_red", "The default branch fails its check by itself"
        PUSH_REFUSED = "push_refused", "The repository refuses pushes to the default branch"
        LANDED_LATE = "landed_late", "Its code reached the default branch after its approval ended"

    project = models.ForeignKey(Project, models.CASCADE, related_name="landing_alerts")
    issue = models.ForeignKey(Issue, models.CASCADE, null=True, blank=True, related_name="+")
    problem = models.CharField(max_length=24, choices=Problem)
    note = models.TextField(blank=True)
    raised_by = models.CharField(max_length=200)
    raised_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "problem"],
                condition=models.Q(issue=None),
                name="one_alert_per_problem",
            )
        ]

    def __str__(self) -> str:
        return f"{self.issue or self.project}: {self.problem}"
