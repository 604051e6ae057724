import base64
import secrets
from urllib.parse import urlsplit

from django.db import models
from django.db.models import Q
from django.utils import timezone

from workspaces.models import LogEntry, Workspace


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


class Webhook(models.Model):
    class Format(models.TextChoices):
        STANDARD = "standard", "Standard Webhooks"
        SLACK = "slack", "Slack incoming webhook"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="webhooks")
    url = models.CharField(max_length=2_000)
    description = models.CharField(max_length=200, blank=True)
    format = models.CharField(max_length=16, choices=Format, default=Format.STANDARD)
    event_names = models.TextField(help_text="Separated by spaces.")
    enabled = models.BooleanField(default=True)
    secret = models.CharField(max_length=64, default=new_secret)
    created_at = models.DateTimeField(default=timezone.now)
    busy_until = models.DateTimeField(
        default=timezone.now, help_text="Until then a sender has its turn, and no other starts."
    )
    wait_until = models.DateTimeField(
        null=True, blank=True, help_text="The receiver has asked for nothing before then."
    )

    def __str__(self) -> str:
        return f"Webhook {self.pk} to {self.host}"

    @property
    def events(self) -> list[str]:
        return self.event_names.split()

    @property
    def host(self) -> str:
        """All of the URL that Logs may show: the path of a Slack URL is its password."""
        return urlsplit(self.url).hostname or ""


class Delivery(models.Model):
    """One event for one webhook, and how sending it has gone."""

    class State(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    # With a constraint, deleting a webhook could fail the claim that is just being announced.
    webhook = models.ForeignKey(
        Webhook, models.CASCADE, related_name="deliveries", db_constraint=False
    )
    entry = models.ForeignKey(LogEntry, models.CASCADE, related_name="+")
    event = models.CharField(max_length=40)
    created_at = models.DateTimeField(db_index=True)
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    attempts = models.PositiveSmallIntegerField(default=0)
    next_attempt_at = models.DateTimeField(null=True)
    last_attempt_at = models.DateTimeField(null=True)
    status = models.PositiveSmallIntegerField(null=True, help_text="Of the last HTTP answer.")
    error = models.CharField(max_length=300, blank=True)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(
                fields=["webhook", "next_attempt_at"],
                condition=Q(next_attempt_at__isnull=False),
                name="delivery_due",
            )
        ]

    def __str__(self) -> str:
        return f"Delivery {self.pk} of {self.event}"

    @property
    def message_id(self) -> str:
        """The same on every attempt. The time keeps it unique across servers and restores."""
        return f"msg_{self.created_at:%Y%m%d%H%M%S%f}_{self.pk}"
