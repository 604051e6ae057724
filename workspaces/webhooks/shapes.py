"""The arguments and replies of the webhook operations."""

from typing import Any

from rest_framework import serializers

from operations.fields import MAX_INTEGER, Input, Items, Link, Name, OrNull, Strings, Time
from operations.paging import Paged
from workspaces.webhooks import addresses, messages
from workspaces.webhooks.events import EVENTS
from workspaces.webhooks.models import Delivery, Webhook


class Destination(Link):
    def to_internal_value(self, data: Any) -> str:
        url = super().to_internal_value(data)
        try:
            addresses.check_url(url)
        except addresses.BadDestination as problem:
            raise serializers.ValidationError(str(problem)) from None
        return url


class WebhookId(Input):
    webhook_id = serializers.IntegerField(min_value=1, max_value=MAX_INTEGER)


class NewWebhook(Input):
    url = Destination(help_text="A public address, or one that the operator allows.")
    description = Name(required=False, allow_blank=True)
    format = serializers.ChoiceField(
        Webhook.Format.values, required=False, help_text="standard unless given."
    )
    events = Items(
        serializers.ChoiceField(list(EVENTS)),
        allow_empty=False,
        help_text="All unless given; for Slack, those that need a person.",
    )
    enabled = serializers.BooleanField(required=False)


class WebhookEdit(WebhookId, NewWebhook):
    url = Destination(required=False)
    rotate_secret = serializers.BooleanField(required=False, help_text="Sign with a new secret.")


class DeliveryQuery(WebhookId, Paged):
    state = serializers.ChoiceField(Delivery.State.values, required=False)


class DeliveryId(WebhookId):
    delivery_id = serializers.IntegerField(min_value=1, max_value=2**63 - 1)


class WebhookReply(serializers.Serializer):
    id = serializers.IntegerField()
    url = serializers.CharField()
    description = serializers.CharField()
    format = serializers.ChoiceField(Webhook.Format.values)
    events = Strings()
    enabled = serializers.BooleanField()
    created_at = Time()


class WebhookWithSecretReply(WebhookReply):
    secret = OrNull(source="new_secret", help_text="Shown once: when it is made or rotated.")


class DeliveryReply(serializers.Serializer):
    id = serializers.IntegerField()
    webhook_id = serializers.IntegerField()
    message_id = serializers.CharField(help_text="The webhook-id header.")
    event = serializers.CharField()
    target = serializers.CharField(source="entry.target")
    state = serializers.ChoiceField(Delivery.State.values)
    attempts = serializers.IntegerField()
    status = serializers.IntegerField(allow_null=True, help_text="Of the last HTTP answer.")
    error = OrNull()
    created_at = Time()
    last_attempt_at = Time(allow_null=True)
    next_attempt_at = Time(allow_null=True)
    payload = serializers.SerializerMethodField()

    def get_payload(self, delivery: Delivery) -> dict[str, Any]:
        return messages.payload(delivery)
