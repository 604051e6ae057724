from typing import Any

from django.db import migrations, models


def find_last_notes(apps: Any, schema_editor: Any) -> None:
    """Notes were joined by blank lines, so the last paragraph is all that can be told apart."""
    holds = apps.get_model("holds", "Hold").objects
    holds.exclude(note="").update(last_note=models.F("note"))
    for pk in list(holds.filter(note__contains="\n\n").values_list("pk", flat=True)):
        hold = holds.filter(pk=pk)
        notes = hold.values_list("note", flat=True).get()
        hold.update(last_note=notes.strip().rpartition("\n\n")[2])


class Migration(migrations.Migration):
    dependencies = [("holds", "0006_late_merges")]

    operations = [
        migrations.AddField(
            model_name="hold",
            name="last_note",
            field=models.TextField(
                blank=True, help_text="The latest of those that `note` adds up."
            ),
        ),
        migrations.RunPython(find_last_notes, migrations.RunPython.noop),
    ]
