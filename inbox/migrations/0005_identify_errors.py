"""Stored failures get the identity that their repeats will have, so that verdicts still pass on.

It calls the code that identifies new failures, and not a copy, because the two must agree.
"""

from collections.abc import Iterator
from typing import Any

from django.db import migrations
from django.db.models import Min, OuterRef, Subquery
from django.utils import timezone

from tracker.branches import branch_name
from tracker.signatures import identify
from tracker.variants import variant_of

BATCH = 500


def in_batches(rows: Any) -> Iterator[list[Any]]:
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[:BATCH]):
        yield batch
        last = batch[-1].pk


def identify_failures(apps: Any, schema_editor: Any) -> None:
    Result = apps.get_model("tracker", "Result")
    for batch in in_batches(Result.objects.filter(status="failed").only("message", "trace")):
        for failure in batch:
            failure.signature, failure.place = identify(failure.message, failure.trace)
        Result.objects.bulk_update(batch, ["signature", "place"])


def mark_tasks(apps: Any, schema_editor: Any) -> None:
    """The next read derives and regroups the tasks that are due for a check."""
    Result, Task = apps.get_model("tracker", "Result"), apps.get_model("inbox", "Task")
    newest = Result.objects.filter(pk=OuterRef("last_failure_id"))
    tasks = Task.objects.filter(source="failure_triage", absence="").annotate(
        error=Subquery(newest.values("signature")), place=Subquery(newest.values("place"))
    )
    for batch in in_batches(tasks.select_related("case")):
        for task in batch:
            signature = task.error or ""
            test = variant_of(task.case.spec, task.place or "") if task.case else ""
            if task.case and (test or task.group_id or signature != task.signature):
                task.recheck_at = timezone.now()
            task.signature, task.variant_of = signature, test
        Task.objects.bulk_update(batch, ["signature", "variant_of", "recheck_at"])


def note_commits(apps: Any, schema_editor: Any) -> None:
    Commit, Result, Sighting = (
        apps.get_model("tracker", name) for name in ("Commit", "Result", "Sighting")
    )
    tested = Result.objects.exclude(commit="").values_list("case__project", "commit", "branch")
    heard = [
        *Commit.objects.values_list("project", "sha", "branch", "at", "pk"),
        *tested.annotate(Min("received_at"), Min("pk")),
    ]
    heard.sort(key=lambda row: row[3:])
    firsts = dict.fromkeys((row[0], row[1].lower(), branch_name(row[2])) for row in heard)
    Sighting.objects.bulk_create(
        (
            Sighting(project_id=project, sha=sha, stem=sha[:7], branch=branch)
            for project, sha, branch in firsts
        ),
        BATCH,
    )


class Migration(migrations.Migration):
    dependencies = [("inbox", "0004_variants"), ("tracker", "0006_errors_and_fixes")]

    operations = [
        migrations.RunPython(identify_failures, migrations.RunPython.noop),
        migrations.RunPython(mark_tasks, migrations.RunPython.noop),
        migrations.RunPython(note_commits, migrations.RunPython.noop),
    ]
