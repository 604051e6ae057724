"""A project's repository, and what its webhook has delivered."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from tracker.models import Project

PUBLIC_API = "https://api.github.com"


class GitHubConnection(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, related_name="github")
    repository = models.CharField(max_length=200)
    repository_id = models.BigIntegerField(null=True, blank=True, help_text="GitHub's own.")
    names = models.JSONField(
        default=list, blank=True, help_text="All that the repository with that id has had."
    )
    site = models.CharField(max_length=300, default="https://github.com")
    default_branch = models.CharField(max_length=255, blank=True)
    pool_label = models.CharField(max_length=200, default="agent")
    url_token = models.CharField(
        max_length=64, unique=True, help_text="The end of its webhook's URL."
    )
    secret = models.CharField(max_length=64, editable=False)
    api_url = models.CharField(max_length=2_000, default=PUBLIC_API)
    sealed_token = models.TextField(blank=True, editable=False)
    token_digest = models.CharField(
        max_length=64, blank=True, editable=False, help_text="Shows who shares a token's limits."
    )
    write_back = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "GitHub connection"

    def __str__(self) -> str:
        return f"{self.repository} to {self.project}"

    @property
    def has_token(self) -> bool:
        return bool(self.sealed_token)

    @property
    def web_url(self) -> str:
        return f"{self.site}/{self.repository}"

    @property
    def is_identified(self) -> bool:
        """Whether GitHub has said that `repository` is the one with `repository_id`."""
        return self.repository_id is not None and self.repository.lower() in self.names

    @property
    def known_names(self) -> list[str]:
        """In lower case, the present one first."""
        former = self.names if self.repository.lower() in self.names else []
        return list(dict.fromkeys([self.repository.lower(), *former]))


class GitHubDelivery(models.Model):
    """Written in the transaction of its effects, so a delivery that failed can be sent again."""

    class Outcome(models.TextChoices):
        APPLIED = "applied"
        IGNORED = "ignored"
        REFUSED = "refused"

    connection = models.ForeignKey(GitHubConnection, models.CASCADE, related_name="deliveries")
    delivery_id = models.CharField(max_length=100)
    event = models.CharField(max_length=100)
    action = models.CharField(max_length=100, blank=True)
    subject = models.CharField(
        max_length=64, blank=True, help_text="Names a deploy, which must count once."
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


class GitHubFact(models.Model):
    """A review, a commit or a deletion that has had its effect, by webhook or by sync.

    It is the project's, so that connecting again repeats none.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=100)

    class Meta:
        verbose_name = "GitHub fact"
        constraints = [models.UniqueConstraint("project", "name", name="one_github_fact")]

    def __str__(self) -> str:
        return self.name
