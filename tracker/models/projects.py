from django.db import models
from django.utils import timezone

from tracker.branches import branch_name
from workspaces.models import Budgeted, Member, Workspace


class Project(Budgeted):
    class Status(models.TextChoices):
        ACTIVE = "active"
        COMPLETED = "completed"
        CANCELLED = "cancelled"
        ARCHIVED = "archived"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="projects")
    key = models.CharField(max_length=10)
    name = models.CharField(max_length=1000)
    description = models.TextField(blank=True)
    lead = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="+")
    default_branch = models.CharField(max_length=255, blank=True)
    phases = models.JSONField(default=list, blank=True)
    current_phase = models.CharField(max_length=200, blank=True)
    status = models.CharField(max_length=16, choices=Status, default=Status.ACTIVE)
    paused = models.BooleanField(default=False, help_text="Its tasks are out of the inbox.")
    review_unblocks = models.BooleanField(
        default=False, help_text="A blocker that is in review no longer blocks its issues."
    )
    agent_review = models.BooleanField(
        default=False, help_text="Issues in review are tasks, and no `work` key finishes its own."
    )
    footprints = models.BooleanField(
        default=True, help_text="Holders send which lines they have changed, to foresee conflicts."
    )
    repository_url = models.CharField(max_length=2000, blank=True, help_text="For links to diffs.")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "key", name="one_project_per_key")]

    def __str__(self) -> str:
        return self.key

    @property
    def ref(self) -> str:
        return self.key

    @property
    def is_closed(self) -> bool:
        return self.status != self.Status.ACTIVE

    @property
    def default_branches(self) -> list[str]:
        """The branches whose results speak for the project. One that names none counts too."""
        if not self.default_branch:
            return ["", "main", "master"]
        # Stored projects and results may spell it "origin/main".
        return ["", self.default_branch, branch_name(self.default_branch)]


class Counter(models.Model):
    """The last number given out. It outlives its project, so that no key is ever reused."""

    class Kind(models.TextChoices):
        ISSUE = "issue"
        CASE = "case"
        ASSIGNMENT = "assignment"
        GROUP = "group"
        CHANGE = "change"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    project_key = models.CharField(max_length=10)
    kind = models.CharField(max_length=16, choices=Kind)
    value = models.BigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint("workspace", "project_key", "kind", name="one_counter")
        ]

    def __str__(self) -> str:
        return f"{self.project_key} {self.kind}"


class Feature(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="features")
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint("project", "name", name="one_feature_name")]

    def __str__(self) -> str:
        return self.name


class Initiative(models.Model):
    """A named, ordered group of projects."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="initiatives")
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name

    @property
    def project_keys(self) -> list[str]:
        return [step.project.key for step in self.steps.all()]


class InitiativeStep(models.Model):
    initiative = models.ForeignKey(Initiative, models.CASCADE, related_name="steps")
    project = models.ForeignKey(Project, models.CASCADE, related_name="steps")
    position = models.PositiveSmallIntegerField()

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint("initiative", "project", name="one_step")]

    def __str__(self) -> str:
        return f"{self.initiative}: {self.project}"
