import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tracker", "0001_initial"),
        ("workspaces", "0002_rate_limit"),
    ]

    operations = [
        migrations.CreateModel(
            name="Sweep",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ran_at", models.DateTimeField()),
                (
                    "recorded",
                    models.PositiveIntegerField(help_text="Lapsed claims that it recorded."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("session_id", models.CharField(max_length=200)),
                ("client", models.CharField(blank=True, max_length=200)),
                ("project_key", models.CharField(max_length=10)),
                ("branch", models.CharField(blank=True, max_length=255)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                ("target", models.CharField(max_length=32)),
                ("resume_token", models.CharField(max_length=64)),
                ("phases", models.JSONField(blank=True, default=list)),
                ("stage", models.CharField(blank=True, max_length=200)),
                ("started_at", models.DateTimeField()),
                ("last_activity_at", models.DateTimeField()),
                (
                    "abandon_at",
                    models.DateTimeField(
                        help_text="Stored, so that a longer idle time revives none."
                    ),
                ),
                ("merging", models.BooleanField(default=False)),
                (
                    "failure",
                    models.TextField(
                        blank=True, help_text="Why recovery is required, while it is."
                    ),
                ),
                ("release_requested_at", models.DateTimeField(blank=True, null=True)),
                ("release_requested_by", models.CharField(blank=True, max_length=200)),
                ("release_reason", models.TextField(blank=True)),
                (
                    "end_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("merged", "Merged"),
                            ("stopped", "Stopped"),
                            ("closed", "Closed"),
                            ("taken_over", "Taken over"),
                            ("abandoned", "Abandoned"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "lapsed_as",
                    models.CharField(
                        blank=True, help_text="The state it lapsed in.", max_length=24
                    ),
                ),
                ("commit", models.CharField(blank=True, max_length=64)),
                (
                    "superseded",
                    models.BooleanField(
                        default=False, help_text="Its target has had a newer hold."
                    ),
                ),
                ("dismissed", models.BooleanField(default=False)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="workspaces.agent",
                    ),
                ),
                (
                    "issue",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="claims",
                        to="tracker.issue",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="claims",
                        to="tracker.project",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workspaces.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ClaimUpdate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("action", models.CharField(max_length=16)),
                ("stage", models.CharField(blank=True, max_length=200)),
                ("note", models.TextField(blank=True)),
                (
                    "claim",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="updates",
                        to="claims.claim",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddIndex(
            model_name="claim",
            index=models.Index(
                condition=models.Q(("ended_at", None)),
                fields=["workspace", "project_key"],
                name="claim_open",
            ),
        ),
        migrations.AddIndex(
            model_name="claim",
            index=models.Index(fields=["workspace", "ended_at"], name="claim_ended"),
        ),
        migrations.AddIndex(
            model_name="claim",
            index=models.Index(
                condition=models.Q(
                    models.Q(
                        ("ended_at", None),
                        models.Q(("lapsed_as", ""), _negated=True),
                        _connector="OR",
                    ),
                    ("dismissed", False),
                    ("superseded", False),
                ),
                fields=["workspace"],
                name="claim_drawn",
            ),
        ),
        migrations.AddConstraint(
            model_name="claim",
            constraint=models.UniqueConstraint(
                condition=models.Q(("superseded", False)),
                fields=("workspace", "target"),
                name="one_latest_claim",
            ),
        ),
        migrations.AddConstraint(
            model_name="claim",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("superseded", False), ("ended_at__isnull", False), _connector="OR"
                ),
                name="open_claim_is_the_latest",
            ),
        ),
        migrations.AddConstraint(
            model_name="claim",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("issue__isnull", False), ("project", None)),
                    models.Q(("issue", None), ("project__isnull", False)),
                    _connector="OR",
                ),
                name="claim_has_one_target",
            ),
        ),
        migrations.AddConstraint(
            model_name="claim",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("end_reason", ""), ("ended_at", None)),
                    models.Q(
                        ("ended_at__isnull", False), models.Q(("end_reason", ""), _negated=True)
                    ),
                    _connector="OR",
                ),
                name="claim_ends_with_a_reason",
            ),
        ),
    ]
