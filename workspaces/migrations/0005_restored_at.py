from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workspaces", "0004_end_lapsed_rights"),
    ]

    operations = [
        migrations.AddField(
            model_name="workspace",
            name="restored_at",
            field=models.DateTimeField(editable=False, help_text="From a backup.", null=True),
        ),
    ]
