from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("leases", "0001_initial"),
        ("tracker", "0003_page_indexes"),
        ("workspaces", "0001_initial"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="lease",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", False)),
                fields=["agent", "ended_at", "id"],
                name="lease_ended_by_agent",
            ),
        ),
    ]
