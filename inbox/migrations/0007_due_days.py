from datetime import UTC, time, timedelta
from typing import Any

from django.db import migrations
from django.db.models import Exists, F, OuterRef
from django.db.models.functions import TruncTime
from django.utils.timezone import now


def tell_times_from_days(apps: Any, schema_editor: Any) -> None:
    """Midnight in UTC now means a whole day, but what a person typed was always a time.

    It gains the second that the form now gives it.
    """
    entries = apps.get_model("workspaces", "LogEntry").objects.filter(
        workspace=OuterRef("workspace"), actor__startswith="user:"
    )
    filed = Exists(entries.filter(action="issue.created", target=OuterRef("ref")))
    assigned = Exists(entries.filter(action="case.assigned", target=OuterRef("case__ref")))
    issues = _at_midnight(apps, "tracker.Issue").filter(filed, origins=None)
    assignments = _at_midnight(apps, "tracker.Assignment").filter(assigned, case__origins=None)
    tasks = _at_midnight(apps, "inbox.Task")
    # Each is overdue later than it was, so it is scored again.
    unfinished = tasks.exclude(absence__in=("finished", "reassigned", "deleted"))
    unfinished.filter(due_at__gt=now() - timedelta(days=2)).update(recheck_at=now())
    for name, rows in (("issue", issues), ("assignment", assignments)):
        tasks.filter(**{f"{name}__in": rows}).update(due_at=F("due_at") + timedelta(seconds=1))
        rows.update(due_at=F("due_at") + timedelta(seconds=1))


def _at_midnight(apps: Any, model: str) -> Any:
    due = apps.get_model(model).objects.exclude(due_at=None)
    return due.alias(time=TruncTime("due_at", tzinfo=UTC)).filter(time=time())


class Migration(migrations.Migration):
    dependencies = [("inbox", "0006_reviews"), ("intake", "0004_github_sync")]

    operations = [migrations.RunPython(tell_times_from_days, migrations.RunPython.noop)]
