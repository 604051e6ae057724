from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("leases", "0001_initial"),
        ("tracker", "0001_initial"),
        ("workspaces", "0002_rate_limit"),
    ]

    operations = [
        migrations.AddField(
            model_name="lease",
            name="resumed_from",
            field=models.PositiveBigIntegerField(
                blank=True,
                help_text="The first of the expired generations that it carries on.",
                null=True,
            ),
        ),
        migrations.AlterField(
            model_name="lease",
            name="generation",
            field=models.PositiveBigIntegerField(),
        ),
        migrations.AddIndex(
            model_name="lease",
            index=models.Index(
                condition=models.Q(("cause", "revoked")),
                fields=["agent", "ended_at"],
                name="lease_revoked",
            ),
        ),
    ]
