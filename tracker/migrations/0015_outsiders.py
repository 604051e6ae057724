from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tracker", "0014_footprints_setting"),
    ]

    operations = [
        migrations.AddField(
            model_name="comment",
            name="outsider",
            field=models.BooleanField(
                default=False,
                help_text="Its author may not write to the repository. No holder gets it.",
            ),
        ),
        migrations.AddField(
            model_name="comment",
            name="source_updated_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
    ]
