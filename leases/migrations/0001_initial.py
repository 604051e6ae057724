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
            name="Lease",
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
                ("task_id", models.CharField(max_length=64)),
                (
                    "slot",
                    models.CharField(
                        help_text="Tasks that are the same work share a slot.", max_length=64
                    ),
                ),
                ("generation", models.PositiveIntegerField()),
                ("title", models.CharField(max_length=1000)),
                ("ttl_seconds", models.PositiveIntegerField()),
                ("granted_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                (
                    "recorded_state",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("released", "Released"),
                            ("completed", "Completed"),
                            ("expired", "Expired"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="held",
                        max_length=16,
                    ),
                ),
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
                (
                    "reason",
                    models.TextField(blank=True, help_text="What the person who revoked it said."),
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
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="leases",
                        to="tracker.case",
                    ),
                ),
                (
                    "issue",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="leases",
                        to="tracker.issue",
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
                "indexes": [
                    models.Index(
                        fields=["agent", "session_id", "ended_at"], name="lease_by_holder"
                    ),
                    models.Index(
                        condition=models.Q(("ended_at", None)),
                        fields=["agent"],
                        name="lease_open_by_agent",
                    ),
                    models.Index(
                        condition=models.Q(("ended_at__isnull", False)),
                        fields=["agent", "ended_at", "id"],
                        name="lease_ended_by_agent",
                    ),
                    models.Index(
                        models.F("workspace"),
                        models.OrderBy(models.F("ended_at"), descending=True),
                        condition=models.Q(("ended_at__isnull", False)),
                        name="lease_ended",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("workspace"),
                        models.F("task_id"),
                        models.F("generation"),
                        name="one_grant",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("ended_at", None)),
                        fields=("workspace", "slot"),
                        name="one_open_lease",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("ended_at", None), ("recorded_state", "held")),
                            models.Q(
                                ("ended_at__isnull", False),
                                models.Q(("recorded_state", "held"), _negated=True),
                            ),
                            _connector="OR",
                        ),
                        name="lease_ends_with_a_state",
                    ),
                ],
            },
        ),
    ]
