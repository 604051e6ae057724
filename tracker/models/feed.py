from django.db import models
from django.utils import timezone

from tracker.models.projects import Project
from workspaces.models import Agent

SHORTEST_SHA = 7


class Commit(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="commits", db_index=False)
    sha = models.CharField(max_length=64)
    message = models.TextField(blank=True)
    branch = models.CharField(max_length=255, blank=True)
    author = models.CharField(max_length=200, blank=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint("project", "sha", name="one_commit")]

    def __str__(self) -> str:
        return self.sha


class Sighting(models.Model):
    """Dibs heard of a commit on a branch, from any source. Ids give the order of that.

    Nothing keeps these unique, so that no writer waits for another: the first counts.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="sightings")
    sha = models.CharField(max_length=64)
    stem = models.CharField(max_length=SHORTEST_SHA, help_text="Finds it by a shortened SHA.")
    branch = models.CharField(max_length=255, blank=True)
    committed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["project", "stem"], name="sighting_by_stem")]

    def __str__(self) -> str:
        return self.sha


class Deploy(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="deploys")
    sha = models.CharField(max_length=64)
    environment = models.CharField(max_length=200)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.sha} to {self.environment}"


class Change(models.Model):
    """A line of a project's feed. Numbers come from its counter, so they are in commit order."""

    class Kind(models.TextChoices):
        COMMIT = "commit"
        DEPLOY = "deploy"
        NEW_BUG = "new_bug"
        CASE_EDITED = "case_edited"
        NEW_FAILURE = "new_failure"

    project = models.ForeignKey(Project, models.CASCADE, related_name="changes", db_index=False)
    number = models.BigIntegerField()
    kind = models.CharField(max_length=16, choices=Kind)
    ref = models.CharField(max_length=64)
    actor = models.CharField(max_length=200)
    at = models.DateTimeField()
    summary = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint("project", "number", name="one_change_number")]

    def __str__(self) -> str:
        return f"{self.kind} {self.ref}"


class FeedCursor(models.Model):
    """How far an agent has acknowledged a project's feed."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    consumer = models.CharField(max_length=200, blank=True)
    number = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint("project", "agent", "consumer", name="one_cursor")]

    def __str__(self) -> str:
        return f"{self.agent} at {self.number}"
