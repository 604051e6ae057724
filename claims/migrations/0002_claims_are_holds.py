from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("holds", "0002_copy_leases_and_claims"), ("claims", "0001_initial")]

    operations = [
        migrations.DeleteModel("ClaimUpdate"),
        migrations.DeleteModel("Claim"),
        migrations.CreateModel(
            name="Claim",
            fields=[],
            options={"proxy": True, "indexes": [], "constraints": []},
            bases=("holds.hold",),
        ),
    ]
