import django.db.models.deletion
from django.db import migrations, models

import operations.db


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tracker", "0001_initial"),
        ("workspaces", "0002_rate_limit"),
    ]

    operations = [
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("task_id", operations.db.BytewiseCharField(max_length=64)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("bug", "Bug"),
                            ("assignment", "Assignment"),
                            ("spec_gap", "Spec gap"),
                            ("failure_triage", "Failure triage"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "slot",
                    models.CharField(
                        help_text="Tasks that are the same work share a slot.", max_length=64
                    ),
                ),
                ("project_key", models.CharField(max_length=10)),
                (
                    "absence",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("finished", "Finished"),
                            ("reassigned", "Reassigned"),
                            ("deleted", "Deleted"),
                            ("blocked", "Blocked"),
                            ("stood_in", "An assignment stands in for it"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "project_absence",
                    models.CharField(
                        blank=True,
                        choices=[("paused", "Paused"), ("project_closed", "Closed")],
                        max_length=16,
                    ),
                ),
                ("title", models.CharField(max_length=1000)),
                ("priority", models.CharField(blank=True, max_length=8)),
                ("labels", models.JSONField(default=list)),
                ("due_at", models.DateTimeField(null=True)),
                ("has_repro", models.BooleanField(default=False)),
                ("has_trace", models.BooleanField(default=False)),
                ("blocks_others", models.BooleanField(default=False)),
                ("source_updated_at", models.DateTimeField()),
                (
                    "count",
                    models.PositiveIntegerField(
                        default=0, help_text="Its failures, or a group's cases."
                    ),
                ),
                ("signature", models.CharField(blank=True, max_length=32)),
                ("last_failure_id", models.BigIntegerField(null=True)),
                (
                    "leaves_at",
                    models.DateTimeField(
                        help_text="When its last failure gets too old.", null=True
                    ),
                ),
                ("was_claimed", models.BooleanField(default=False)),
                (
                    "claimed_until",
                    models.DateTimeField(help_text="Set until a newer hold follows.", null=True),
                ),
                ("since", models.DateTimeField(help_text="Its age counts from here.")),
                ("score", models.PositiveSmallIntegerField(default=0)),
                (
                    "rescore_at",
                    models.DateTimeField(help_text="It gains a point of age.", null=True),
                ),
                (
                    "recheck_at",
                    models.DateTimeField(
                        help_text="It falls due, or a failure ages out.", null=True
                    ),
                ),
                ("generation", models.PositiveIntegerField(default=0)),
                (
                    "held_until",
                    models.DateTimeField(
                        help_text="Set until the lease's end is recorded.", null=True
                    ),
                ),
                ("failed_releases", models.PositiveSmallIntegerField(default=0)),
                ("expiries", models.PositiveIntegerField(default=0)),
                ("cooling_until", models.DateTimeField(null=True)),
                (
                    "parked",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("failures", "It failed three times"),
                            ("question", "An agent asked a question"),
                            ("expiries", "Its leases keep expiring"),
                        ],
                        max_length=16,
                    ),
                ),
                ("parked_at", models.DateTimeField(null=True)),
                ("pinned", models.BooleanField(default=False)),
                ("snoozed_until", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="workspaces.agent",
                    ),
                ),
                (
                    "assignment",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tracker.assignment",
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tracker.case",
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="members",
                        to="inbox.task",
                    ),
                ),
                (
                    "issue",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tracker.issue",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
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
            name="TaskLabel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(help_text="Case-folded.", max_length=600)),
                ("pinned", models.BooleanField()),
                ("score", models.PositiveSmallIntegerField()),
                ("source_updated_at", models.DateTimeField()),
                ("task_key", operations.db.BytewiseCharField(max_length=64)),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="label_rows",
                        to="inbox.task",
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
            name="PoolSample",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                (
                    "counts",
                    models.JSONField(
                        help_text="By project key, then by ready, held, deferred and parked."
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
            options={
                "indexes": [models.Index(fields=["workspace", "at"], name="pool_sample_by_time")],
            },
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(
                    ("absence", ""),
                    ("group", None),
                    ("parked", ""),
                    ("project_absence", ""),
                    ("agent", None),
                ),
                fields=["workspace", "-pinned", "-score", "source_updated_at", "task_id"],
                name="task_rank",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(
                    ("absence", ""),
                    ("group", None),
                    ("parked", ""),
                    ("project_absence", ""),
                    ("agent", None),
                ),
                fields=["project", "-pinned", "-score", "source_updated_at", "task_id"],
                name="task_rank_by_project",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(
                    ("absence", ""),
                    ("group", None),
                    ("parked", ""),
                    ("project_absence", ""),
                    ("agent", None),
                ),
                fields=["workspace", "source", "-pinned", "-score", "source_updated_at", "task_id"],
                name="task_rank_by_source",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("agent__isnull", False)),
                fields=["agent", "-pinned", "-score", "source_updated_at", "task_id"],
                name="task_by_agent",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("issue__isnull", False)), fields=["issue"], name="task_by_issue"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("case__isnull", False)), fields=["case"], name="task_by_case"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("assignment__isnull", False)),
                fields=["assignment"],
                name="task_by_assignment",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("group__isnull", False)), fields=["group"], name="task_by_group"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("rescore_at__isnull", False)),
                fields=["workspace", "rescore_at"],
                name="task_by_rescore_at",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("recheck_at__isnull", False)),
                fields=["workspace", "recheck_at"],
                name="task_by_recheck_at",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("parked_at__isnull", False)),
                fields=["workspace", "parked_at"],
                name="task_by_parked_at",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("cooling_until__isnull", False)),
                fields=["workspace", "cooling_until"],
                name="task_by_cooling_until",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("snoozed_until__isnull", False)),
                fields=["workspace", "snoozed_until"],
                name="task_by_snoozed_until",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("absence", "blocked")),
                fields=["workspace", "-pinned", "-score", "source_updated_at", "task_id"],
                name="task_blocked",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("absence", ""), ("group", None), ("source", "failure_triage")),
                fields=["workspace", "score", "id"],
                name="task_to_triage",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("absence", ""), ("source", "failure_triage")),
                fields=["project", "signature"],
                name="task_by_signature",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(
                models.F("workspace"), models.F("task_id"), name="one_row_per_task"
            ),
        ),
        migrations.AddIndex(
            model_name="tasklabel",
            index=models.Index(
                fields=["workspace", "name", "-pinned", "-score", "source_updated_at", "task_key"],
                name="label_rank",
            ),
        ),
    ]
