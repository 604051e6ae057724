"""These models belong to `intake`, which has adopted their tables."""

from django.db import migrations

MODELS = ["githubdelivery", "githubconnection", "issueorigin", "caseorigin", "report", "progress"]


class Migration(migrations.Migration):
    dependencies = [("tracker", "0001_initial"), ("intake", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[migrations.DeleteModel(name) for name in MODELS]
        )
    ]
