import json

import pytest

from tests.support.factories import make_api
from tests.support.receiver import send_due
from workspaces.webhooks.api import MAX_WEBHOOKS
from workspaces.webhooks.events import EVENTS, NEEDS_A_PERSON
from workspaces.webhooks.models import Delivery


def test_a_webhook_is_made_read_changed_and_deleted(boss, hook):
    named = {"webhook_id": hook["id"]}
    assert (hook["format"], hook["events"], hook["enabled"]) == ("standard", list(EVENTS), True)
    changed = boss.update_webhook(**named, events=["task.parked"], description="Night")
    assert (changed.pop("secret"), changed["events"]) == (None, ["task.parked"])
    assert boss.list_webhooks()["items"] == [boss.get_webhook(**named)] == [changed]
    boss.ping_webhook(**named)
    boss.delete_webhook(**named)
    boss.refused("not_found").get_webhook(**named)
    assert not Delivery.objects.exists()


def test_slack_gets_only_what_needs_a_person_unless_told(boss, receiver):
    assert boss.create_webhook(url=receiver.url, format="slack")["events"] == list(NEEDS_A_PERSON)


def test_logs_show_each_change_but_no_secret_or_path(boss, hook):
    rotated = boss.update_webhook(webhook_id=hook["id"], rotate_secret=True)["secret"]
    boss.update_webhook(webhook_id=hook["id"], enabled=True)
    boss.delete_webhook(webhook_id=hook["id"])
    entries = boss.list_log(action="webhook")["items"]
    assert [e["action"] for e in entries] == [
        f"webhook.{a}" for a in ("deleted", "changed", "created")
    ]
    assert rotated != hook["secret"]
    assert not [word for word in (rotated, hook["secret"], "team=") if word in json.dumps(entries)]


@pytest.mark.parametrize(
    "bad",
    [{"url": "not a url"}, {"events": []}, {"events": ["task.danced"]}, {"format": "xml"}],
)
def test_bad_input_names_its_field_and_changes_nothing(boss, hook, bad):
    before = boss.list_webhooks()
    refused = boss.refused("invalid")
    assert refused.create_webhook(**{"url": hook["url"]} | bad)["errors"].keys() == bad.keys()
    assert refused.update_webhook(webhook_id=hook["id"], **bad)["errors"].keys() == bad.keys()
    assert boss.list_webhooks() == before


def test_loopback_is_refused_unless_the_operator_allows_it(settings, boss, receiver, hook):
    settings.DIBS_WEBHOOK_NETWORKS = []
    refused = boss.refused("invalid")
    assert "DIBS_WEBHOOK_NETWORKS" in refused.create_webhook(url=receiver.url)["detail"]
    refused.update_webhook(webhook_id=hook["id"], url=receiver.url)


def test_webhooks_are_for_their_own_workspaces_admins(boss, alpha, receiver, hook):
    named = {"webhook_id": hook["id"]}
    delivery = boss.ping_webhook(**named)
    stranger = make_api("manage", member__role="owner", member__workspace__slug="other")
    for api in (alpha.refused("forbidden"), stranger.refused("not_found")):
        for name in ("get", "update", "delete", "ping"):
            api.call(f"{name}_webhook", **named)
        api.list_deliveries(**named)
        api.resend_delivery(**named, delivery_id=delivery["id"])
    alpha.refused("forbidden").create_webhook(url=receiver.url)
    alpha.refused("forbidden").list_webhooks()
    own = stranger.create_webhook(url=receiver.url)
    stranger.refused("not_found").resend_delivery(webhook_id=own["id"], delivery_id=delivery["id"])
    alpha.start_work(target="WEB")
    assert stranger.list_deliveries(webhook_id=own["id"])["items"] == []


def test_their_number_is_limited(boss, receiver):
    for _ in range(MAX_WEBHOOKS):
        boss.create_webhook(url=receiver.url)
    boss.refused("conflict").create_webhook(url=receiver.url)


def test_a_disabled_webhook_collects_nothing_and_keeps_what_was_pending(boss, receiver, hook):
    named = {"webhook_id": hook["id"]}
    boss.ping_webhook(**named)
    boss.update_webhook(**named, enabled=False)
    boss.start_work(target="WEB")
    boss.refused("conflict").ping_webhook(**named)
    send_due()
    assert receiver.received == []
    boss.update_webhook(**named, enabled=True)
    send_due()
    assert [event["type"] for event in receiver.events()] == ["ping"]
