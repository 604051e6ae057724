"""Every lease and claim becomes a hold. A claim keeps its id, which its holder quotes."""

from typing import Any

from django.db import migrations

SHARED = "workspace_id, agent_id, session_id, client, project_key, issue_id, branch, ended_at"
OF_A_LEASE = "generation, ttl_seconds, cause, note, links, failed, question, answer, last_failure_id, case_id"
OF_A_CLAIM = """resume_token, phases, stage, merging, failure, release_requested_at, release_requested_by,
    lapsed_as, "commit", superseded, dismissed, project_id"""
INSERT = f"""
    INSERT INTO holds_hold (
        id, kind, target, work_key, title, started_at, last_activity_at, expires_at, outcome, reason,
        target_was_closed, {SHARED}, {OF_A_LEASE}, {OF_A_CLAIM}
    )
"""
COPY_CLAIMS = f"""{INSERT}
    SELECT id, 'claim', target, '',
        coalesce(
            (SELECT title FROM tracker_issue WHERE id = claim.issue_id),
            (SELECT name FROM tracker_project WHERE id = claim.project_id)
        ),
        started_at, last_activity_at, abandon_at, end_reason, release_reason,
        FALSE, {SHARED}, 0, 0, '', '', '[]', FALSE, '', '', NULL, NULL, {OF_A_CLAIM}
    FROM claims_claim claim
"""
COPY_LEASES = f"""{INSERT}
    SELECT id + %s, 'lease', task_id, slot, title, granted_at, granted_at, expires_at,
        CASE recorded_state WHEN 'held' THEN '' ELSE recorded_state END, reason,
        FALSE, {SHARED}, {OF_A_LEASE}, '', '[]', '', FALSE, '', NULL, '', '', '', FALSE, FALSE, NULL
    FROM leases_lease
"""
COPY_UPDATES = """
    INSERT INTO holds_update (hold_id, at, action, stage, note)
    SELECT claim_id, at, action, stage, note FROM claims_claimupdate ORDER BY id
"""
CLOSED = {"done", "cancelled", "completed", "archived"}


def copy(apps: Any, schema_editor: Any) -> None:
    with schema_editor.connection.cursor() as cursor:
        is_postgresql = schema_editor.connection.vendor == "postgresql"
        # The counter may be ahead of the rows, and a deleted claim's id must not come again.
        cursor.execute(
            "SELECT pg_sequence_last_value(pg_get_serial_sequence('claims_claim', 'id'))"
            if is_postgresql
            else "SELECT max(seq) FROM sqlite_sequence WHERE name = 'claims_claim'"
        )
        last_claim_id = cursor.fetchone()[0] or 0
        cursor.execute(COPY_CLAIMS)
        cursor.execute(COPY_LEASES, [last_claim_id])
        cursor.execute(COPY_UPDATES)
        cursor.execute("SELECT coalesce(max(id), 0) FROM holds_hold")
        last_id = max(cursor.fetchone()[0], last_claim_id)
        if last_id and is_postgresql:
            cursor.execute(
                "SELECT setval(pg_get_serial_sequence('holds_hold', 'id'), %s)", [last_id]
            )
        elif last_id:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = 'holds_hold'")
            cursor.execute("INSERT INTO sqlite_sequence VALUES ('holds_hold', %s)", [last_id])
    mark_closed_targets(apps)


def mark_closed_targets(apps: Any) -> None:
    """Only the Logs say whether an open target was closed after its latest claim started."""
    log = apps.get_model("workspaces", "LogEntry").objects.order_by("-pk")
    holds = apps.get_model("holds", "Hold").objects
    ended = holds.filter(kind="claim", superseded=False).exclude(ended_at=None)
    ended.filter(issue__status__in=CLOSED).update(target_was_closed=True)
    for claim in ended.filter(target_was_closed=False):
        fresh = ["claim.started", "claim.merged_late"] if claim.issue_id else ["claim.started"]
        for entry in log.filter(workspace=claim.workspace_id, target=claim.target):
            statuses = {entry.details.get("old"), entry.details.get("new")}
            if entry.action.endswith(".status_changed") and statuses & CLOSED:
                holds.filter(pk=claim.pk).update(target_was_closed=True)
            elif entry.action not in fresh:
                continue
            break


class Migration(migrations.Migration):
    dependencies = [
        ("holds", "0001_initial"),
        ("claims", "0001_initial"),
        ("leases", "0001_initial"),
    ]

    operations = [migrations.RunPython(copy)]
