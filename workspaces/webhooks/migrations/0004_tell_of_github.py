"""A webhook that has every event that needs a person is told of a stuck GitHub sync too."""

from typing import Any

from django.db import migrations
from django.db.models import F, Q, TextField, Value
from django.db.models.functions import Concat

EARLIER = "task.parked task.question task.cooling issue.in_review claim.recovery_required"


def add_event(apps: Any, schema_editor: Any) -> None:
    webhooks = apps.get_model("webhooks", "Webhook").objects
    webhooks.filter(*(Q(event_names__contains=name) for name in EARLIER.split())).update(
        event_names=Concat(F("event_names"), Value(" github.stuck"), output_field=TextField())
    )


class Migration(migrations.Migration):
    dependencies = [("webhooks", "0003_tell_of_questions")]
    operations = [migrations.RunPython(add_event, migrations.RunPython.noop)]
