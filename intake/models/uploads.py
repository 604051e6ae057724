from django.db import models
from django.utils import timezone

from tracker.models import Case, Issue, Project


class Origin(models.Model):
    """Where an imported row came from, and the values that its source last gave it.

    It outlives the row, so that a later import does not bring back what was deleted in Dibs.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    source = models.CharField(max_length=120)
    key = models.CharField(max_length=300)
    remembered = models.JSONField(default=dict, help_text="Long texts as digests.")
    source_updated_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint("project", "source", "key", name="one_%(class)s")]

    def __str__(self) -> str:
        return f"{self.source} {self.key}"


class IssueOrigin(Origin):
    row = models.ForeignKey(Issue, models.SET_NULL, null=True, blank=True, related_name="origins")


class CaseOrigin(Origin):
    row = models.ForeignKey(Case, models.SET_NULL, null=True, blank=True, related_name="origins")


class Report(models.Model):
    """An uploaded test report. `stored` lets a repeat carry on where a crash left off."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="reports", db_index=False)
    digest = models.CharField(max_length=64, help_text="Of its bytes, commit and run.")
    format = models.CharField(max_length=16)
    commit = models.CharField(max_length=64, blank=True)
    branch = models.CharField(max_length=255, blank=True)
    run = models.CharField(max_length=200, blank=True)
    actor = models.CharField(max_length=200)
    tests = models.IntegerField()
    passed = models.IntegerField()
    failed = models.IntegerField()
    skipped = models.IntegerField()
    flaky = models.IntegerField()
    unshown = models.IntegerField(default=0, help_text="Failures that it declares and omits.")
    stored = models.IntegerField(default=0, help_text="Results written so far.")
    received_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("project", "digest", name="one_report")]

    def __str__(self) -> str:
        return f"{self.project} report {self.digest[:8]}"


class Progress(models.Model):
    """How far an upload has got. It is a row, because another process may be the one asked."""

    class Stage(models.TextChoices):
        CHECKING = "checking"
        STORING = "storing"
        DONE = "done"
        FAILED = "failed"

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=100)
    stage = models.CharField(max_length=16, choices=Stage)
    done = models.IntegerField(default=0)
    total = models.IntegerField(null=True, blank=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "progress"
        constraints = [models.UniqueConstraint("project", "name", name="one_progress")]

    def __str__(self) -> str:
        return f"{self.name}: {self.stage}"
