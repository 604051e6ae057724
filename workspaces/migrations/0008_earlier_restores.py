from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workspaces", "0007_has_reserved"),
    ]

    operations = [
        migrations.AddField(
            model_name="workspace",
            name="earlier_restores",
            field=models.TextField(
                blank=True,
                editable=False,
                help_text="Their times, oldest first, with spaces between.",
            ),
        ),
    ]
