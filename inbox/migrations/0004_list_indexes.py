from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inbox", "0003_page_indexes"),
        ("tracker", "0003_page_indexes"),
        ("workspaces", "0001_initial"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("absence", ""), ("group", None), ("source", "failure_triage")),
                fields=["workspace", "score", "id"],
                name="task_to_triage",
            ),
        ),
    ]
