from django.db import models
from django.db.models import Q

from operations.db import only_where_set
from tracker.models.common import Assignable, Numbered, Priority
from tracker.models.projects import Feature

LONGEST_CHAIN = 3
"""Of issues that agents file, each during the work on the last, before a person must look."""


class Issue(Numbered, Assignable):
    class Kind(models.TextChoices):
        BUG = "bug"
        STORY = "story"
        CHORE = "chore"

    class Status(models.TextChoices):
        OPEN = "open"
        IN_REVIEW = "in_review", "In review"
        DONE = "done"
        CANCELLED = "cancelled"

    UNFINISHED = (Status.OPEN, Status.IN_REVIEW)

    similar: list["Issue"]
    """Set on one that has just been filed."""

    title = models.CharField(max_length=1000)
    description = models.TextField(blank=True)
    kind = models.CharField(max_length=8, choices=Kind, default=Kind.BUG)
    priority = models.CharField(max_length=8, choices=Priority, blank=True)
    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    labels = models.JSONField(default=list, blank=True)
    feature = models.ForeignKey(
        Feature, models.SET_NULL, null=True, blank=True, related_name="issues"
    )
    repro_command = models.TextField(blank=True, help_text="Stored, never run.")
    repro_steps = models.TextField(blank=True)
    repro_links = models.JSONField(default=list, blank=True)
    source_url = models.CharField(
        max_length=2000, blank=True, help_text="The link back, for an imported issue."
    )
    parent = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="children", db_index=False
    )
    on_hold = models.TextField(blank=True, help_text="Why it is kept out of the inbox.")
    on_hold_until = models.DateTimeField(null=True, blank=True, help_text="When its hold ends.")
    holds_children = models.BooleanField(default=True, help_text="Whether they wait for its hold.")
    duplicate_of = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="duplicates", db_index=False
    )
    discovered_from = models.CharField(
        max_length=64, blank=True, help_text="The ref of the work during which it was found."
    )
    place_in_chain = models.PositiveSmallIntegerField(
        default=0, help_text="Among issues that agents filed, each during the work on the last."
    )
    source_id = models.CharField(
        max_length=300, blank=True, help_text="What an imported issue's source calls it."
    )

    # The work that was handed in, and how far it has come.
    branch = models.CharField(max_length=255, blank=True)
    commit = models.CharField(max_length=64, blank=True)
    approved_at = models.DateTimeField(null=True, blank=True, help_text="For `commit` alone.")
    approved_by = models.CharField(max_length=200, blank=True)
    merged_commit = models.CharField(max_length=64, blank=True)
    merged_at = models.DateTimeField(null=True, blank=True)
    merge_default_branch = models.BooleanField(
        default=False, help_text="Its next holder must merge the default branch in."
    )
    setbacks = models.JSONField(
        default=dict, blank=True, help_text="By cause, its returns since a person was last asked."
    )

    class Meta(Numbered.Meta):
        indexes = [
            models.Index(
                fields=["workspace", "status", "updated_at"],
                condition=Q(status="in_review"),
                name="issue_in_review",
            ),
            models.Index(fields=["workspace", "updated_at", "id"], name="issue_by_update"),
            models.Index(fields=["project", "updated_at", "id"], name="issue_by_project_update"),
            only_where_set("issue", "parent", "status"),
            only_where_set("issue", "duplicate_of"),
            only_where_set("issue", "merged_at", within="workspace"),
            only_where_set("issue", "on_hold_until", within="workspace"),
            models.Index(
                fields=["workspace", "discovered_from"],
                condition=Q(discovered_from__gt=""),
                name="issue_by_discovery",
            ),
            models.Index(
                fields=["workspace", "created_at"],
                condition=Q(place_in_chain__gt=LONGEST_CHAIN),
                name="issue_ending_a_chain",
            ),
        ]

    @property
    def is_closed(self) -> bool:
        return self.status not in self.UNFINISHED

    @property
    def approved(self) -> bool:
        return self.approved_at is not None

    @property
    def approved_commit(self) -> str:
        return self.commit if self.approved else ""

    @property
    def blocked_by(self) -> list[str]:
        return [block.blocker.ref for block in self.blocks.all()]


class Block(models.Model):
    """`issue` waits for `blocker`."""

    issue = models.ForeignKey(Issue, models.CASCADE, related_name="blocks", db_index=False)
    blocker = models.ForeignKey(Issue, models.CASCADE, related_name="blocking")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint("issue", "blocker", name="one_block")]

    def __str__(self) -> str:
        return f"{self.issue} waits for {self.blocker}"
