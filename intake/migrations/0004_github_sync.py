import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("intake", "0003_unshown_errors"),
        ("tracker", "0015_outsiders"),
    ]

    operations = [
        migrations.RenameField(
            model_name="githubconnection",
            old_name="token",
            new_name="url_token",
        ),
        migrations.AddField(
            model_name="githubconnection",
            name="api_url",
            field=models.CharField(default="https://api.github.com", max_length=2000),
        ),
        migrations.AddField(
            model_name="githubconnection",
            name="default_branch",
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.AddField(
            model_name="githubconnection",
            name="names",
            field=models.JSONField(
                blank=True, default=list, help_text="All that the repository with that id has had."
            ),
        ),
        migrations.AddField(
            model_name="githubconnection",
            name="repository_id",
            field=models.BigIntegerField(blank=True, help_text="GitHub's own.", null=True),
        ),
        migrations.AddField(
            model_name="githubconnection",
            name="sealed_token",
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name="githubconnection",
            name="site",
            field=models.CharField(default="https://github.com", max_length=300),
        ),
        migrations.AddField(
            model_name="githubconnection",
            name="token_digest",
            field=models.CharField(
                blank=True,
                editable=False,
                help_text="Shows who shares a token's limits.",
                max_length=64,
            ),
        ),
        migrations.AddField(
            model_name="githubconnection",
            name="write_back",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="githubdelivery",
            name="outcome",
            field=models.CharField(
                choices=[("applied", "Applied"), ("ignored", "Ignored"), ("refused", "Refused")],
                max_length=8,
            ),
        ),
        migrations.AlterField(
            model_name="githubdelivery",
            name="subject",
            field=models.CharField(
                blank=True, help_text="Names a deploy, which must count once.", max_length=64
            ),
        ),
        migrations.CreateModel(
            name="GitHubSync",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "marks",
                    models.JSONField(
                        blank=True, default=dict, help_text="Places and ETags, by list."
                    ),
                ),
                ("next_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "turn",
                    models.CharField(
                        blank=True, help_text="Names the run that has it.", max_length=32
                    ),
                ),
                (
                    "busy_until",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When that turn lapses."
                    ),
                ),
                (
                    "is_outdated",
                    models.BooleanField(default=False, help_text="That run has old settings."),
                ),
                (
                    "wait_until",
                    models.DateTimeField(
                        blank=True, help_text="GitHub has asked for nothing before then.", null=True
                    ),
                ),
                ("failures", models.PositiveIntegerField(default=0, help_text="In a row.")),
                ("tried_at", models.DateTimeField(blank=True, null=True)),
                (
                    "synced_at",
                    models.DateTimeField(
                        blank=True, help_text="The last to run to its end.", null=True
                    ),
                ),
                ("did", models.JSONField(blank=True, default=dict)),
                ("limit_left", models.IntegerField(blank=True, null=True)),
                ("limit_resets_at", models.DateTimeField(blank=True, null=True)),
                ("problem", models.TextField(blank=True)),
                ("troubled_since", models.DateTimeField(blank=True, null=True)),
                ("needs_a_person", models.BooleanField(default=False)),
                (
                    "connection",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sync",
                        to="intake.githubconnection",
                    ),
                ),
            ],
            options={
                "verbose_name": "GitHub sync",
            },
        ),
        migrations.CreateModel(
            name="GitHubWrite",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("comment_id", models.BigIntegerField(blank=True, null=True)),
                (
                    "comments_lost",
                    models.PositiveIntegerField(default=0, help_text="Deleted on GitHub."),
                ),
                (
                    "sent",
                    models.JSONField(
                        blank=True, default=dict, help_text="A digest for each kind of write."
                    ),
                ),
                (
                    "refused",
                    models.JSONField(
                        blank=True, default=dict, help_text="By kind: what, why and when."
                    ),
                ),
                (
                    "is_settled",
                    models.BooleanField(default=False, help_text="Finished, and GitHub knows."),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="writes",
                        to="intake.githubconnection",
                    ),
                ),
                (
                    "issue",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="github_write",
                        to="tracker.issue",
                    ),
                ),
            ],
            options={
                "verbose_name": "GitHub write",
            },
        ),
        migrations.CreateModel(
            name="PullLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "by_branch",
                    models.BooleanField(default=False, help_text="Otherwise by a keyword alone."),
                ),
                ("merge_counted", models.BooleanField(default=False)),
                (
                    "issue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pull_links",
                        to="tracker.issue",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PullRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.BigIntegerField()),
                ("title", models.CharField(blank=True, max_length=1000)),
                ("url", models.CharField(blank=True, max_length=2000)),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("closed", "Closed"), ("merged", "Merged")],
                        max_length=8,
                    ),
                ),
                ("draft", models.BooleanField(default=False)),
                ("branch", models.CharField(blank=True, max_length=255)),
                ("from_fork", models.BooleanField(default=False)),
                ("commit", models.CharField(blank=True, max_length=64)),
                ("base", models.CharField(blank=True, max_length=255)),
                ("fixed_refs", models.JSONField(blank=True, default=list)),
                ("fixed_numbers", models.JSONField(blank=True, default=list)),
                ("body_digest", models.CharField(blank=True, max_length=64)),
                (
                    "updated_at",
                    models.DateTimeField(blank=True, help_text="By GitHub's clock.", null=True),
                ),
                (
                    "results",
                    models.JSONField(
                        blank=True, default=dict, help_text="Of `commit`, by kind and name."
                    ),
                ),
                ("etags", models.JSONField(blank=True, default=dict)),
                (
                    "looked_at",
                    models.DateTimeField(
                        blank=True, help_text="Its reviews and checks.", null=True
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pulls",
                        to="intake.githubconnection",
                    ),
                ),
                (
                    "issues",
                    models.ManyToManyField(
                        related_name="pull_requests", through="intake.PullLink", to="tracker.issue"
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.AddField(
            model_name="pulllink",
            name="pull",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="links",
                to="intake.pullrequest",
            ),
        ),
        migrations.CreateModel(
            name="GitHubFact",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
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
                "verbose_name": "GitHub fact",
                "constraints": [
                    models.UniqueConstraint(
                        models.F("project"), models.F("name"), name="one_github_fact"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="GitHubReread",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.BigIntegerField()),
                (
                    "item",
                    models.JSONField(
                        blank=True, help_text="Null if it must be read too.", null=True
                    ),
                ),
                (
                    "sync",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rereads",
                        to="intake.githubsync",
                    ),
                ),
            ],
            options={
                "verbose_name": "GitHub reread",
                "constraints": [
                    models.UniqueConstraint(models.F("sync"), models.F("number"), name="one_reread")
                ],
            },
        ),
        migrations.CreateModel(
            name="GitHubPerson",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("login", models.CharField(max_length=200)),
                ("may_write", models.BooleanField()),
                ("asked_at", models.DateTimeField()),
                (
                    "sync",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="people",
                        to="intake.githubsync",
                    ),
                ),
            ],
            options={
                "verbose_name": "GitHub person",
                "verbose_name_plural": "GitHub people",
                "constraints": [
                    models.UniqueConstraint(
                        models.F("sync"), models.F("login"), name="one_github_person"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="GitHubPage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("listing", models.CharField(max_length=16)),
                ("position", models.PositiveIntegerField()),
                ("query", models.TextField()),
                ("next_query", models.TextField(blank=True)),
                ("etag", models.TextField(blank=True)),
                ("ids", models.JSONField(blank=True, default=list)),
                (
                    "sync",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pages",
                        to="intake.githubsync",
                    ),
                ),
            ],
            options={
                "verbose_name": "GitHub page",
                "constraints": [
                    models.UniqueConstraint(
                        models.F("sync"), models.F("listing"), models.F("position"), name="one_page"
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="pullrequest",
            constraint=models.UniqueConstraint(
                models.F("connection"), models.F("number"), name="one_pull_request"
            ),
        ),
        migrations.AddConstraint(
            model_name="pulllink",
            constraint=models.UniqueConstraint(
                models.F("pull"), models.F("issue"), name="one_pull_link"
            ),
        ),
    ]
