"""Issues already in review get the branch and commit that were handed in, and webhooks the events."""

from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Subquery, Value
from django.db.models.functions import Coalesce

NEEDED_A_PERSON = {"task.parked", "task.question", "task.cooling", "issue.in_review"}
ADDED = ["issue.landed_late", "landing.stuck"]


def copy_work(apps: Any, schema_editor: Any) -> None:
    last = apps.get_model("holds", "Hold").objects.filter(issue=OuterRef("pk")).order_by("-pk")
    work = {
        name: Coalesce(Subquery(last.values(name)[:1]), Value("")) for name in ("branch", "commit")
    }
    apps.get_model("tracker", "Issue").objects.filter(status="in_review").update(**work)


def add_events(apps: Any, schema_editor: Any) -> None:
    for webhook in apps.get_model("webhooks", "Webhook").objects.all():
        names = webhook.event_names.split()
        if NEEDED_A_PERSON.issubset(names):
            webhook.event_names = " ".join(dict.fromkeys(names + ADDED))
            webhook.save(update_fields=["event_names"])


class Migration(migrations.Migration):
    dependencies = [
        ("tracker", "0011_reviews"),
        ("holds", "0002_copy_leases_and_claims"),
        ("webhooks", "0002_wait_until"),
    ]
    operations = [
        migrations.RunPython(copy_work, migrations.RunPython.noop),
        migrations.RunPython(add_events, migrations.RunPython.noop),
    ]
