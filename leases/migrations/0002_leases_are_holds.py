from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("holds", "0002_copy_leases_and_claims"), ("leases", "0001_initial")]

    operations = [
        migrations.DeleteModel("Lease"),
        migrations.CreateModel(
            name="Lease",
            fields=[],
            options={"proxy": True, "indexes": [], "constraints": []},
            bases=("holds.hold",),
        ),
    ]
