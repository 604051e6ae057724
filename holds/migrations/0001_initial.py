import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tracker", "0001_initial"),
        ("workspaces", "0005_restored_at"),
    ]

    operations = [
        migrations.CreateModel(
            name="Hold",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "work_key",
                    models.CharField(blank=True, help_text="As on its task.", max_length=64),
                ),
                ("generation", models.PositiveBigIntegerField(default=0)),
                (
                    "resumed_from",
                    models.PositiveBigIntegerField(
                        blank=True,
                        help_text="The first of the expired generations that it carries on.",
                        null=True,
                    ),
                ),
                ("ttl_seconds", models.PositiveIntegerField(default=0)),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("revoked", "it was revoked"),
                            ("finished", "its work was finished or closed"),
                            ("reassigned", "its work was reassigned"),
                            ("deleted", "its work was deleted"),
                            ("project_closed", "its project was closed"),
                            ("taken_over", "its issue was taken over"),
                            ("agent_disabled", "its agent was disabled"),
                        ],
                        max_length=16,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("links", models.JSONField(blank=True, default=list)),
                ("failed", models.BooleanField(default=False)),
                ("question", models.TextField(blank=True)),
                (
                    "answer",
                    models.TextField(blank=True, help_text="A person's word to the next holder."),
                ),
                (
                    "last_failure_id",
                    models.BigIntegerField(
                        blank=True,
                        help_text="Triage under this lease covers results up to this one.",
                        null=True,
                    ),
                ),
                ("resume_token", models.CharField(blank=True, max_length=64)),
                ("phases", models.JSONField(blank=True, default=list)),
                ("stage", models.CharField(blank=True, max_length=200)),
                ("merging", models.BooleanField(default=False)),
                (
                    "failure",
                    models.TextField(
                        blank=True, help_text="Why recovery is required, while it is."
                    ),
                ),
                ("release_requested_at", models.DateTimeField(blank=True, null=True)),
                ("release_requested_by", models.CharField(blank=True, max_length=200)),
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
                (
                    "target_was_closed",
                    models.BooleanField(
                        default=False,
                        help_text="If it is open again, someone overruled this claim's late calls.",
                    ),
                ),
                ("dismissed", models.BooleanField(default=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("lease", "Lease"), ("claim", "Claim")], max_length=8
                    ),
                ),
                ("session_id", models.CharField(max_length=200)),
                ("client", models.CharField(blank=True, max_length=200)),
                (
                    "target",
                    models.CharField(
                        help_text="A task's id, an issue's ref or a project.", max_length=64
                    ),
                ),
                (
                    "title",
                    models.CharField(help_text="Its target's, when it started.", max_length=1000),
                ),
                ("project_key", models.CharField(max_length=10)),
                ("branch", models.CharField(blank=True, max_length=255)),
                ("started_at", models.DateTimeField()),
                ("last_activity_at", models.DateTimeField()),
                (
                    "expires_at",
                    models.DateTimeField(
                        help_text="When it lapses, unless its holder is heard from."
                    ),
                ),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("released", "Released"),
                            ("completed", "Completed"),
                            ("expired", "Expired"),
                            ("withdrawn", "Withdrawn"),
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
                    "reason",
                    models.TextField(
                        blank=True, help_text="What whoever revoked or stopped it said."
                    ),
                ),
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
                    "case",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="holds",
                        to="tracker.case",
                    ),
                ),
                (
                    "issue",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="holds",
                        to="tracker.issue",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="holds",
                        to="tracker.project",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workspaces.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Update",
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
                    "hold",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="updates",
                        to="holds.hold",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(
                condition=models.Q(("project__isnull", False)),
                fields=["project"],
                name="hold_by_project",
            ),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(
                condition=models.Q(("issue__isnull", False)), fields=["issue"], name="hold_by_issue"
            ),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(
                condition=models.Q(("case__isnull", False)), fields=["case"], name="hold_by_case"
            ),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(
                condition=models.Q(("ended_at", None)), fields=["agent"], name="hold_open_by_agent"
            ),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", False)),
                fields=["agent", "kind", "ended_at", "id"],
                name="hold_ended_by_agent",
            ),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(
                models.F("workspace"),
                models.F("kind"),
                models.OrderBy(models.F("ended_at"), descending=True),
                condition=models.Q(("ended_at__isnull", False)),
                name="hold_ended",
            ),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(
                condition=models.Q(("outcome", "released")),
                fields=["agent", "session_id", "ended_at"],
                name="hold_released",
            ),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(
                condition=models.Q(("cause", "revoked")),
                fields=["agent", "ended_at"],
                name="hold_revoked",
            ),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(
                condition=models.Q(("kind", "claim"), ("ended_at", None)),
                fields=["workspace", "project_key"],
                name="hold_open_claim",
            ),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(
                condition=models.Q(
                    models.Q(("kind", "claim")),
                    models.Q(
                        ("ended_at", None),
                        models.Q(("lapsed_as", ""), _negated=True),
                        _connector="OR",
                    ),
                    ("dismissed", False),
                    ("superseded", False),
                ),
                fields=["workspace"],
                name="hold_visible_claim",
            ),
        ),
        migrations.AddConstraint(
            model_name="hold",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "lease")),
                fields=("workspace", "target", "generation"),
                name="hold_one_grant",
            ),
        ),
        migrations.AddConstraint(
            model_name="hold",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "lease"), ("ended_at", None)),
                fields=("workspace", "work_key"),
                name="hold_one_open_lease",
            ),
        ),
        migrations.AddConstraint(
            model_name="hold",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "claim"), ("superseded", False)),
                fields=("workspace", "target"),
                name="hold_one_latest_claim",
            ),
        ),
        migrations.AddConstraint(
            model_name="hold",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("superseded", False),
                    models.Q(("ended_at", None), _negated=True),
                    _connector="OR",
                ),
                name="open_hold_is_the_latest",
            ),
        ),
        migrations.AddConstraint(
            model_name="hold",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("ended_at", None), ("outcome", "")),
                    models.Q(
                        models.Q(("ended_at", None), _negated=True),
                        models.Q(("outcome", ""), _negated=True),
                    ),
                    _connector="OR",
                ),
                name="hold_ends_with_an_outcome",
            ),
        ),
    ]
