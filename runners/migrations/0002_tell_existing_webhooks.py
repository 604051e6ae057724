"""A webhook that has every event that needs a person gets those of runners too."""

from typing import Any

from django.db import migrations

EARLIER = {
    "task.parked",
    "task.question",
    "task.cooling",
    "issue.in_review",
    "claim.recovery_required",
}
ADDED = ["runner.stuck", "runner.gone"]


def add_events(apps: Any, schema_editor: Any) -> None:
    for webhook in apps.get_model("webhooks", "Webhook").objects.all():
        names = webhook.event_names.split()
        if EARLIER.issubset(names):
            webhook.event_names = " ".join(dict.fromkeys(names + ADDED))
            webhook.save(update_fields=["event_names"])


class Migration(migrations.Migration):
    dependencies = [("runners", "0001_initial"), ("webhooks", "0002_wait_until")]
    operations = [migrations.RunPython(add_events, migrations.RunPython.noop)]
