from django.db import models
from django.db.models import Q
from django.utils import timezone

from tracker.models.projects import Project


class GitHubConnection(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, related_name="github")
    repository = models.CharField(max_length=200)
    pool_label = models.CharField(max_length=200, default="agent")
    token = models.CharField(max_length=64, unique=True, help_text="The end of its webhook's URL.")
    secret = models.CharField(max_length=64, editable=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "GitHub connection"

    def __str__(self) -> str:
        return f"{self.repository} to {self.project}"


class GitHubDelivery(models.Model):
    """Written in the transaction of its effects, so a delivery that failed can be sent again."""

    class Outcome(models.TextChoices):
        APPLIED = "applied"
        IGNORED = "ignored"

    connection = models.ForeignKey(GitHubConnection, models.CASCADE, related_name="deliveries")
    delivery_id = models.CharField(max_length=100)
    event = models.CharField(max_length=100)
    action = models.CharField(max_length=100, blank=True)
    subject = models.CharField(
        max_length=64, blank=True, help_text="Names a merge or a deploy, which must count once."
    )
    outcome = models.CharField(max_length=8, choices=Outcome)
    summary = models.CharField(max_length=500)
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "GitHub delivery"
        verbose_name_plural = "GitHub deliveries"
        constraints = [
            models.UniqueConstraint("connection", "delivery_id", name="one_github_delivery"),
            models.UniqueConstraint(
                "connection", "subject", condition=~Q(subject=""), name="one_github_subject"
            ),
        ]
        indexes = [models.Index(fields=["connection", "received_at"], name="github_delivery_age")]

    def __str__(self) -> str:
        return f"{self.event} {self.delivery_id}"
