from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workspaces", "0002_rate_limit"),
    ]

    operations = [
        migrations.AddField(
            model_name="workspace",
            name="restored_at",
            field=models.DateTimeField(editable=False, help_text="From a backup.", null=True),
        ),
    ]
