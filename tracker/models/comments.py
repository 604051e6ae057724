from django.db import models
from django.db.models import Q
from django.utils import timezone

from operations.db import only_where_set
from tracker.models.cases import Case
from tracker.models.issues import Issue
from tracker.models.projects import Project


class Comment(models.Model):
    """What someone said about an issue, a case or, with neither, the project."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="comments")
    issue = models.ForeignKey(
        Issue, models.CASCADE, null=True, blank=True, related_name="comments", db_index=False
    )
    case = models.ForeignKey(
        Case, models.CASCADE, null=True, blank=True, related_name="comments", db_index=False
    )
    author = models.CharField(max_length=200, help_text="If imported, as its source names them.")
    text = models.TextField()
    question = models.BooleanField(default=False)
    awaits_answer = models.BooleanField(default=False, help_text="It shows under Needs you.")
    outsider = models.BooleanField(
        default=False, help_text="Its author may not write to the repository. No holder gets it."
    )
    created_at = models.DateTimeField(default=timezone.now)
    source_id = models.CharField(
        max_length=300, blank=True, help_text="Its id and time at its source, if it was imported."
    )
    source_updated_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["created_at", "pk"]
        constraints = [
            models.CheckConstraint(
                condition=Q(issue=None) | Q(case=None), name="one_comment_target"
            )
        ]
        indexes = [
            only_where_set("comment", "issue", "created_at"),
            only_where_set("comment", "case", "created_at"),
            models.Index(
                fields=["project", "created_at"],
                condition=Q(issue=None, case=None),
                name="comment_on_project",
            ),
            models.Index(
                fields=["created_at"], condition=Q(awaits_answer=True), name="comment_unanswered"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.author}, {self.created_at:%Y-%m-%d %H:%M} UTC"

    @property
    def target(self) -> str:
        work = self.issue or self.case
        return work.ref if work else self.project.key

    @property
    def title(self) -> str:
        """Its target's."""
        work = self.issue or self.case
        return work.title if work else self.project.name
