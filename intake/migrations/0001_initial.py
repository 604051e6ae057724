"""Adopts the tables that `tracker` made. Nothing changes in the database."""

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

MODELS = [
    migrations.CreateModel(
        name="GitHubConnection",
        fields=[
            (
                "id",
                models.BigAutoField(
                    auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                ),
            ),
            ("repository", models.CharField(max_length=200)),
            ("pool_label", models.CharField(default="agent", max_length=200)),
            (
                "token",
                models.CharField(
                    help_text="The end of its webhook's URL.", max_length=64, unique=True
                ),
            ),
            ("secret", models.CharField(editable=False, max_length=64)),
            ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            (
                "project",
                models.OneToOneField(
                    on_delete=django.db.models.deletion.CASCADE,
                    related_name="github",
                    to="tracker.project",
                ),
            ),
        ],
        options={
            "db_table": "tracker_githubconnection",
            "verbose_name": "GitHub connection",
        },
    ),
    migrations.CreateModel(
        name="CaseOrigin",
        fields=[
            (
                "id",
                models.BigAutoField(
                    auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                ),
            ),
            ("source", models.CharField(max_length=120)),
            ("key", models.CharField(max_length=300)),
            ("said", models.JSONField(default=dict, help_text="Long texts as digests.")),
            ("said_at", models.DateTimeField(blank=True, null=True)),
            (
                "project",
                models.ForeignKey(
                    db_index=False,
                    on_delete=django.db.models.deletion.CASCADE,
                    related_name="+",
                    to="tracker.project",
                ),
            ),
            (
                "row",
                models.ForeignKey(
                    blank=True,
                    null=True,
                    on_delete=django.db.models.deletion.SET_NULL,
                    related_name="origins",
                    to="tracker.case",
                ),
            ),
        ],
        options={
            "db_table": "tracker_caseorigin",
            "abstract": False,
            "constraints": [
                models.UniqueConstraint(
                    models.F("project"), models.F("source"), models.F("key"), name="one_caseorigin"
                )
            ],
        },
    ),
    migrations.CreateModel(
        name="GitHubDelivery",
        fields=[
            (
                "id",
                models.BigAutoField(
                    auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                ),
            ),
            ("delivery_id", models.CharField(max_length=100)),
            ("event", models.CharField(max_length=100)),
            ("action", models.CharField(blank=True, max_length=100)),
            (
                "subject",
                models.CharField(
                    blank=True,
                    help_text="Names a merge or a deploy, which must count once.",
                    max_length=64,
                ),
            ),
            (
                "outcome",
                models.CharField(
                    choices=[("applied", "Applied"), ("ignored", "Ignored")], max_length=8
                ),
            ),
            ("summary", models.CharField(max_length=500)),
            ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
            (
                "connection",
                models.ForeignKey(
                    on_delete=django.db.models.deletion.CASCADE,
                    related_name="deliveries",
                    to="intake.githubconnection",
                ),
            ),
        ],
        options={
            "db_table": "tracker_githubdelivery",
            "verbose_name": "GitHub delivery",
            "verbose_name_plural": "GitHub deliveries",
            "indexes": [
                models.Index(fields=["connection", "received_at"], name="github_delivery_age")
            ],
            "constraints": [
                models.UniqueConstraint(
                    models.F("connection"), models.F("delivery_id"), name="one_github_delivery"
                ),
                models.UniqueConstraint(
                    models.F("connection"),
                    models.F("subject"),
                    condition=models.Q(("subject", ""), _negated=True),
                    name="one_github_subject",
                ),
            ],
        },
    ),
    migrations.CreateModel(
        name="IssueOrigin",
        fields=[
            (
                "id",
                models.BigAutoField(
                    auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                ),
            ),
            ("source", models.CharField(max_length=120)),
            ("key", models.CharField(max_length=300)),
            ("said", models.JSONField(default=dict, help_text="Long texts as digests.")),
            ("said_at", models.DateTimeField(blank=True, null=True)),
            (
                "project",
                models.ForeignKey(
                    db_index=False,
                    on_delete=django.db.models.deletion.CASCADE,
                    related_name="+",
                    to="tracker.project",
                ),
            ),
            (
                "row",
                models.ForeignKey(
                    blank=True,
                    null=True,
                    on_delete=django.db.models.deletion.SET_NULL,
                    related_name="origins",
                    to="tracker.issue",
                ),
            ),
        ],
        options={
            "db_table": "tracker_issueorigin",
            "abstract": False,
            "constraints": [
                models.UniqueConstraint(
                    models.F("project"), models.F("source"), models.F("key"), name="one_issueorigin"
                )
            ],
        },
    ),
    migrations.CreateModel(
        name="Progress",
        fields=[
            (
                "id",
                models.BigAutoField(
                    auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                ),
            ),
            ("name", models.CharField(max_length=100)),
            (
                "stage",
                models.CharField(
                    choices=[
                        ("checking", "Checking"),
                        ("storing", "Storing"),
                        ("done", "Done"),
                        ("failed", "Failed"),
                    ],
                    max_length=16,
                ),
            ),
            ("done", models.IntegerField(default=0)),
            ("total", models.IntegerField(blank=True, null=True)),
            ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
            (
                "project",
                models.ForeignKey(
                    db_index=False,
                    on_delete=django.db.models.deletion.CASCADE,
                    related_name="+",
                    to="tracker.project",
                ),
            ),
        ],
        options={
            "db_table": "tracker_progress",
            "verbose_name_plural": "progress",
            "constraints": [
                models.UniqueConstraint(models.F("project"), models.F("name"), name="one_progress")
            ],
        },
    ),
    migrations.CreateModel(
        name="Report",
        fields=[
            (
                "id",
                models.BigAutoField(
                    auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                ),
            ),
            ("digest", models.CharField(help_text="Of its bytes, commit and run.", max_length=64)),
            ("format", models.CharField(max_length=16)),
            ("commit", models.CharField(blank=True, max_length=64)),
            ("branch", models.CharField(blank=True, max_length=255)),
            ("run", models.CharField(blank=True, max_length=200)),
            ("actor", models.CharField(max_length=200)),
            ("tests", models.IntegerField()),
            ("passed", models.IntegerField()),
            ("failed", models.IntegerField()),
            ("skipped", models.IntegerField()),
            ("flaky", models.IntegerField()),
            ("stored", models.IntegerField(default=0, help_text="Results written so far.")),
            ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
            ("finished_at", models.DateTimeField(blank=True, null=True)),
            (
                "project",
                models.ForeignKey(
                    db_index=False,
                    on_delete=django.db.models.deletion.CASCADE,
                    related_name="reports",
                    to="tracker.project",
                ),
            ),
        ],
        options={
            "db_table": "tracker_report",
            "constraints": [
                models.UniqueConstraint(models.F("project"), models.F("digest"), name="one_report")
            ],
        },
    ),
]


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tracker", "0001_initial"),
    ]

    operations = [migrations.SeparateDatabaseAndState(state_operations=MODELS)]
