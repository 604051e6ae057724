import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import OuterRef, Subquery

import tracker.models.terms
from tracker.search.indexing import terms_of

BATCH = 500
ADD = "INSERT INTO issue_search (rowid, terms) VALUES (new.issue_id, new.terms);"
REMOVE = (
    "INSERT INTO issue_search (issue_search, rowid, terms)"
    " VALUES ('delete', old.issue_id, old.terms);"
)
INDEX = {
    "sqlite": [
        "DROP TABLE IF EXISTS issue_search",  # A restore drops only the models' tables.
        """CREATE VIRTUAL TABLE issue_search USING fts5(
            terms, content=tracker_issueterms, content_rowid=issue_id, columnsize=0,
            detail=none, tokenize="ascii tokenchars '_'"
        )""",
        f"CREATE TRIGGER terms_added AFTER INSERT ON tracker_issueterms BEGIN {ADD} END",
        f"CREATE TRIGGER terms_removed AFTER DELETE ON tracker_issueterms BEGIN {REMOVE} END",
        f"CREATE TRIGGER terms_changed AFTER UPDATE ON tracker_issueterms BEGIN {REMOVE} {ADD} END",
    ],
    # Every search reads all entries that wait to be merged, so few may wait.
    "postgresql": [
        "CREATE INDEX issue_search ON tracker_issueterms USING gin (terms)"
        " WITH (gin_pending_list_limit = 256)"
    ],
}


def name_imported_issues(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    origins = apps.get_model("intake", "IssueOrigin").objects.exclude(key__startswith="title:")
    latest = origins.filter(row=OuterRef("pk")).order_by("-pk").values("key")[:1]
    imported = apps.get_model("tracker", "Issue").objects.filter(pk__in=origins.values("row"))
    imported.update(source_id=Subquery(latest))


def index_issues(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in INDEX[editor.connection.vendor]:
        editor.execute(statement)
    terms = apps.get_model("tracker", "IssueTerms")
    issues = apps.get_model("tracker", "Issue").objects.order_by("pk")
    texts, last = issues.values_list("pk", "ref", "source_id", "title", "description"), 0
    while batch := list(texts.filter(pk__gt=last)[:BATCH]):
        terms.objects.bulk_create(terms(issue_id=pk, terms=terms_of(*text)) for pk, *text in batch)
        last = batch[-1][0]


class Migration(migrations.Migration):
    dependencies = [
        ("intake", "0002_own_names"),
        ("tracker", "0004_comments"),
    ]

    operations = [
        migrations.AddField(
            model_name="issue",
            name="source_id",
            field=models.CharField(
                blank=True, help_text="What an imported issue's source calls it.", max_length=300
            ),
        ),
        migrations.CreateModel(
            name="IssueTerms",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("terms", tracker.models.terms.TermsField()),
                (
                    "issue",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tracker.issue",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "issue terms",
            },
        ),
        migrations.RunPython(name_imported_issues),
        migrations.RunPython(index_issues),
    ]
