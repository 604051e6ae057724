from typing import Any

from django.db import models

from intake.models.github import GitHubConnection
from tracker.models import Issue


class PullRequest(models.Model):
    class State(models.TextChoices):
        OPEN = "open"
        CLOSED = "closed"
        MERGED = "merged"

    connection = models.ForeignKey(
        GitHubConnection, models.CASCADE, related_name="pulls", db_index=False
    )
    number = models.BigIntegerField()
    title = models.CharField(max_length=1000, blank=True)
    url = models.CharField(max_length=2000, blank=True)
    state = models.CharField(max_length=8, choices=State)
    draft = models.BooleanField(default=False)
    branch = models.CharField(max_length=255, blank=True)
    from_fork = models.BooleanField(default=False)
    commit = models.CharField(max_length=64, blank=True)
    base = models.CharField(max_length=255, blank=True)
    fixed_refs = models.JSONField(default=list, blank=True)
    fixed_numbers = models.JSONField(default=list, blank=True)
    body_digest = models.CharField(max_length=64, blank=True)
    updated_at = models.DateTimeField(null=True, blank=True, help_text="By GitHub's clock.")
    results = models.JSONField(default=dict, blank=True, help_text="Of `commit`, by kind and name.")
    etags = models.JSONField(default=dict, blank=True)
    looked_at = models.DateTimeField(null=True, blank=True, help_text="Its reviews and checks.")
    issues: "models.ManyToManyField[Issue, PullLink]" = models.ManyToManyField(
        Issue, through="PullLink", related_name="pull_requests"
    )

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint("connection", "number", name="one_pull_request")]

    def __str__(self) -> str:
        return f"#{self.number}"

    @property
    def checks(self) -> list[dict[str, Any]]:
        found = [
            {"name": name, **each} for kind in self.results.values() for name, each in kind.items()
        ]
        return sorted(found, key=lambda check: check["name"].casefold())


class PullLink(models.Model):
    pull = models.ForeignKey(PullRequest, models.CASCADE, related_name="links", db_index=False)
    issue = models.ForeignKey(Issue, models.CASCADE, related_name="pull_links")
    by_branch = models.BooleanField(default=False, help_text="Otherwise by a keyword alone.")
    merge_counted = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint("pull", "issue", name="one_pull_link")]

    def __str__(self) -> str:
        return f"{self.pull} for {self.issue}"
