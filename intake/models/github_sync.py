"""How far polling has come, and what is still to be read or written."""

from django.db import models
from django.utils import timezone

from intake.models.github import GitHubConnection
from tracker.models import Issue


class GitHubSync(models.Model):
    """A connection has one while it has a token."""

    connection = models.OneToOneField(GitHubConnection, models.CASCADE, related_name="sync")
    marks = models.JSONField(default=dict, blank=True, help_text="Places and ETags, by list.")

    next_at = models.DateTimeField(default=timezone.now)
    turn = models.CharField(max_length=32, blank=True, help_text="Names the run that has it.")
    busy_until = models.DateTimeField(default=timezone.now, help_text="When that turn lapses.")
    is_outdated = models.BooleanField(default=False, help_text="That run has old settings.")
    wait_until = models.DateTimeField(
        null=True, blank=True, help_text="GitHub has asked for nothing before then."
    )
    failures = models.PositiveIntegerField(default=0, help_text="In a row.")

    tried_at = models.DateTimeField(null=True, blank=True)
    synced_at = models.DateTimeField(null=True, blank=True, help_text="The last to run to its end.")
    did = models.JSONField(default=dict, blank=True)
    limit_left = models.IntegerField(null=True, blank=True)
    limit_resets_at = models.DateTimeField(null=True, blank=True)
    problem = models.TextField(blank=True)
    troubled_since = models.DateTimeField(null=True, blank=True)
    needs_a_person = models.BooleanField(default=False)

    class Meta:
        verbose_name = "GitHub sync"

    def __str__(self) -> str:
        return f"Sync of {self.connection}"

    def others_with_its_token(self) -> models.QuerySet["GitHubSync"]:
        """GitHub's limits hold for these and this one together."""
        others = GitHubSync.objects.exclude(pk=self.pk)
        return others.filter(connection__token_digest=self.connection.token_digest)


class GitHubPage(models.Model):
    """A page of all issues or all comments, as it was last read."""

    sync = models.ForeignKey(GitHubSync, models.CASCADE, related_name="pages", db_index=False)
    listing = models.CharField(max_length=16)
    position = models.PositiveIntegerField()
    query = models.TextField()
    next_query = models.TextField(blank=True)
    etag = models.TextField(blank=True)
    ids = models.JSONField(default=list, blank=True)

    class Meta:
        verbose_name = "GitHub page"
        constraints = [models.UniqueConstraint("sync", "listing", "position", name="one_page")]

    def __str__(self) -> str:
        return f"{self.listing} {self.position}"


class GitHubReread(models.Model):
    """An issue whose links are still to be read, or of which the webhook's news is in doubt."""

    sync = models.ForeignKey(GitHubSync, models.CASCADE, related_name="rereads", db_index=False)
    number = models.BigIntegerField()
    item = models.JSONField(null=True, blank=True, help_text="Null if it must be read too.")

    class Meta:
        verbose_name = "GitHub reread"
        constraints = [models.UniqueConstraint("sync", "number", name="one_reread")]

    def __str__(self) -> str:
        return f"#{self.number}"


class GitHubPerson(models.Model):
    sync = models.ForeignKey(GitHubSync, models.CASCADE, related_name="people", db_index=False)
    login = models.CharField(max_length=200)
    may_write = models.BooleanField()
    asked_at = models.DateTimeField()

    class Meta:
        verbose_name = "GitHub person"
        verbose_name_plural = "GitHub people"
        constraints = [models.UniqueConstraint("sync", "login", name="one_github_person")]

    def __str__(self) -> str:
        return self.login


class GitHubWrite(models.Model):
    """An issue's place in the outbox: what GitHub has been told of it, and what it refused."""

    connection = models.ForeignKey(GitHubConnection, models.CASCADE, related_name="writes")
    issue = models.OneToOneField(Issue, models.CASCADE, related_name="github_write")
    comment_id = models.BigIntegerField(null=True, blank=True)
    comments_lost = models.PositiveIntegerField(default=0, help_text="Deleted on GitHub.")
    sent = models.JSONField(default=dict, blank=True, help_text="A digest for each kind of write.")
    refused = models.JSONField(default=dict, blank=True, help_text="By kind: what, why and when.")
    is_settled = models.BooleanField(default=False, help_text="Finished, and GitHub knows.")

    class Meta:
        verbose_name = "GitHub write"

    def __str__(self) -> str:
        return f"Writes for {self.issue}"
