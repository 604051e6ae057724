from datetime import datetime, timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

from tracker.models.common import Assignable, Numbered, Priority
from tracker.models.issues import Issue
from tracker.models.projects import Feature, Project

TRIAGE_WINDOW = timedelta(days=14)


class Case(Numbered):
    class Status(models.TextChoices):
        DRAFT = "draft"
        ACCEPTED = "accepted"
        RETIRED = "retired"

    class Automation(models.TextChoices):
        MANUAL = "manual"
        AUTOMATED = "automated"
        HYBRID = "hybrid"

    class Reverify(models.TextChoices):
        STEPS_EDITED = "steps_edited", "Its steps were edited"
        BUG_FIXED = "bug_fixed", "A linked bug was fixed"
        FLAGGED = "flagged", "Someone flagged it"

    title = models.CharField(max_length=1000)
    steps = models.TextField(blank=True)
    priority = models.CharField(max_length=8, choices=Priority, blank=True)
    feature = models.ForeignKey(
        Feature, models.SET_NULL, null=True, blank=True, related_name="cases"
    )
    status = models.CharField(max_length=16, choices=Status, default=Status.ACCEPTED)
    automation = models.CharField(max_length=16, choices=Automation, default=Automation.MANUAL)
    spec = models.CharField(max_length=2000, blank=True, help_text="Where its executable test is.")
    reverify_cause = models.CharField(max_length=16, choices=Reverify, blank=True)
    # Null, not empty, so that the many cases without one do not clash.
    identity = models.CharField(  # noqa: DJ001
        max_length=40, null=True, editable=False, help_text="Finds its test in a report."
    )

    class Meta(Numbered.Meta):
        constraints = [
            *Numbered.Meta.constraints,
            models.UniqueConstraint("project", "identity", name="one_case_per_test"),
        ]
        indexes = [models.Index(fields=["workspace", "id"], name="case_newest")]

    @property
    def needs_reverify(self) -> bool:
        return bool(self.reverify_cause)

    @property
    def lacks_spec(self) -> bool:
        automated = self.automation != self.Automation.MANUAL
        return self.status == self.Status.ACCEPTED and automated and not self.spec


class FailureKind(models.TextChoices):
    PRODUCT_BUG = "product_bug", "Product bug"
    TEST_BUG = "test_bug", "Test bug"
    FLAKY = "flaky"
    ENVIRONMENT = "environment"
    UNKNOWN = "unknown"
    FIXED = "fixed"


VERDICTS = [choice for choice in FailureKind.choices if choice[0] != FailureKind.FIXED]
"""What triage may say. Only a pass shows that a failure is fixed."""
UNTRIAGED = Q(status="failed", failure_kind="", bug=None, in_subtest=False)


class Result(models.Model):
    class Status(models.TextChoices):
        PASSED = "passed"
        FAILED = "failed"
        BLOCKED = "blocked"
        SKIPPED = "skipped"

    RAN = (Status.PASSED, Status.FAILED)

    case = models.ForeignKey(Case, models.CASCADE, related_name="results", db_index=False)
    status = models.CharField(max_length=8, choices=Status)
    message = models.TextField(blank=True)
    trace = models.TextField(blank=True)
    links = models.JSONField(default=list, blank=True)
    commit = models.CharField(max_length=64, blank=True)
    branch = models.CharField(max_length=255, blank=True)
    flaky = models.BooleanField(default=False, help_text="It passed on a retry.")
    retries = models.PositiveIntegerField(default=0)
    duration_ms = models.PositiveIntegerField(null=True, blank=True)
    actor = models.CharField(max_length=200)
    received_at = models.DateTimeField(default=timezone.now)
    signature = models.CharField(
        max_length=32, blank=True, help_text="Equal for failures with the same error."
    )
    place = models.CharField(
        max_length=32, blank=True, help_text="Equal for failures at the same lines of code."
    )
    in_subtest = models.BooleanField(
        default=False, help_text="It failed only because a subtest did, which has the task."
    )
    failure_kind = models.CharField(max_length=16, choices=FailureKind, blank=True)
    bug = models.ForeignKey(
        Issue, models.SET_NULL, null=True, blank=True, related_name="failures", db_index=False
    )
    triage_note = models.TextField(blank=True)
    triaged_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["case", "-id"], name="result_newest"),
            models.Index(fields=["case"], condition=Q(status="failed"), name="result_failed"),
            models.Index(fields=["bug"], condition=Q(bug__isnull=False), name="result_by_bug"),
        ]

    def __str__(self) -> str:
        return f"{self.case} {self.status}"


class Assignment(Numbered, Assignable):
    class Purpose(models.TextChoices):
        RUN = "run"
        WRITE_SPEC = "write_spec", "Write its spec"

    class Status(models.TextChoices):
        OPEN = "open"
        DONE = "done"
        CANCELLED = "cancelled"

    case = models.ForeignKey(Case, models.CASCADE, related_name="assignments")
    purpose = models.CharField(max_length=16, choices=Purpose, default=Purpose.RUN)
    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    # Unconstrained, so that old results can be pruned without a look at this table.
    result = models.ForeignKey(
        Result,
        models.DO_NOTHING,
        null=True,
        blank=True,
        related_name="+",
        db_constraint=False,
        db_index=False,
    )

    class Meta(Numbered.Meta):
        constraints = [
            *Numbered.Meta.constraints,
            models.UniqueConstraint(
                fields=["case", "purpose"],
                condition=Q(status="open", any_agent=True),
                name="one_open_pool_assignment",
            ),
        ]


def awaiting_triage(project: Project, now: datetime) -> models.QuerySet[Result]:
    """The failures that make triage tasks. Filter them by case."""
    return Result.objects.filter(
        UNTRIAGED, branch__in=project.default_branches, received_at__gt=now - TRIAGE_WINDOW
    )
