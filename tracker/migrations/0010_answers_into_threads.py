"""Answers and send-back notes join their threads. Only the Logs know who wrote them, and when."""

from typing import Any

from django.db import migrations

SAID_IN = {"task.parked": "question", "task.requeued": "answer", "issue.sent_back": "note"}


def copy_from_logs(apps: Any, schema_editor: Any) -> None:
    issues, cases, assignments, comments = (
        apps.get_model("tracker", name).objects
        for name in ("Issue", "Case", "Assignment", "Comment")
    )
    entries = apps.get_model("workspaces", "LogEntry").objects.filter(action__in=SAID_IN)
    for entry in entries.order_by("pk"):
        if not (text := entry.details.get(SAID_IN[entry.action])):
            continue
        named = {"workspace": entry.workspace_id, "ref": entry.target.rpartition(":")[2]}
        assignment = assignments.filter(**named).first()
        issue = issues.filter(**named).first()
        case = assignment.case if assignment else cases.filter(**named).first()
        if work := issue or case:
            comments.create(
                project_id=work.project_id,
                issue=issue,
                case=case,
                author=entry.actor,
                text=text,
                question=entry.action == "task.parked",
                created_at=entry.at,
            )


class Migration(migrations.Migration):
    dependencies = [("tracker", "0009_questions"), ("workspaces", "0006_budgets")]
    operations = [migrations.RunPython(copy_from_logs, migrations.RunPython.noop)]
