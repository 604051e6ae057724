from typing import Any

from django.db import migrations, models


def date_late_merges(apps: Any, schema_editor: Any) -> None:
    """Until now only the Logs knew of them."""
    entries = apps.get_model("workspaces", "LogEntry").objects.filter(action="claim.merged_late")
    undated = apps.get_model("holds", "Hold").objects.filter(kind="claim", merged_late_at=None)
    unfinished = undated.exclude(updates__action__in=("merged", "complete"))
    for entry in entries.order_by("pk"):
        claim = unfinished.filter(workspace=entry.workspace_id, pk=entry.details.get("claim_id"))
        claim.update(merged_late_at=entry.at)


class Migration(migrations.Migration):
    dependencies = [
        ("holds", "0005_messages"),
        ("tracker", "0014_footprints_setting"),
        ("workspaces", "0007_has_reserved"),
    ]

    operations = [
        migrations.AddField(
            model_name="hold",
            name="merged_late_at",
            field=models.DateTimeField(
                blank=True,
                help_text="When its holder merged, if it had ended unfinished.",
                null=True,
            ),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(
                condition=models.Q(("merged_late_at__isnull", False)),
                fields=["workspace", "merged_late_at"],
                name="hold_by_merged_late_at",
            ),
        ),
        migrations.AddIndex(
            model_name="update",
            index=models.Index(
                condition=models.Q(("action", "failure")), fields=["at"], name="update_failed"
            ),
        ),
        migrations.RunPython(date_late_merges, migrations.RunPython.noop),
    ]
