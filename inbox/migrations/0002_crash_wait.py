from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inbox", "0001_initial"),
        ("tracker", "0001_initial"),
        ("workspaces", "0002_rate_limit"),
    ]

    operations = [
        migrations.RenameField("task", "slot", "work_key"),
        migrations.AlterField(
            model_name="task",
            name="work_key",
            field=models.CharField(
                help_text="The same for tasks that are one work.", max_length=64
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="crash_wait_until",
            field=models.DateTimeField(
                help_text="How long it cools down if its latest lease expires.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="task",
            name="generation",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("crash_wait_until__isnull", False)),
                fields=["workspace", "crash_wait_until"],
                name="task_by_crash_wait_until",
            ),
        ),
    ]
