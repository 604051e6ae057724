from django.apps.registry import Apps
from django.db import migrations

MODELS = ["githubdelivery", "githubconnection", "issueorigin", "caseorigin", "report", "progress"]


def carry_permissions_over(apps: Apps, schema_editor: object) -> None:
    """Admin's permissions and history hang on the content types."""
    content_types = apps.get_model("contenttypes", "ContentType").objects
    content_types.filter(app_label="tracker", model__in=MODELS).update(app_label="intake")


class Migration(migrations.Migration):
    dependencies = [
        ("contenttypes", "0002_remove_content_type_name"),
        ("intake", "0001_initial"),
        ("tracker", "0002_intake_leaves"),
    ]

    operations = [
        *(migrations.AlterModelTable(name, None) for name in MODELS),
        migrations.RenameField("issueorigin", "said", "remembered"),
        migrations.RenameField("issueorigin", "said_at", "source_updated_at"),
        migrations.RenameField("caseorigin", "said", "remembered"),
        migrations.RenameField("caseorigin", "said_at", "source_updated_at"),
        migrations.RunPython(carry_permissions_over),
    ]
