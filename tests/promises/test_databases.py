import json
import sqlite3
from contextlib import closing

import pytest

import dibs
from tests.promises.database import FOLDER

BECAME_HOLDS = {
    "leases_lease": (
        "lease",
        {
            "task_id": "target",
            "slot": "work_key",
            "granted_at": "started_at",
            "recorded_state": "outcome",
        },
    ),
    "claims_claim": (
        "claim",
        {"abandon_at": "expires_at", "end_reason": "outcome", "release_reason": "reason"},
    ),
}
INTAKE = ("issueorigin", "caseorigin", "report", "progress", "githubconnection", "githubdelivery")


def as_hold(row, kind, renamed):
    hold = {renamed.get(name, name): value for name, value in row.items()}
    if kind == "lease":
        del hold["id"]
    return hold | {"outcome": hold["outcome"].replace("held", "")}


def line_up_with_the_first_release(before, after):
    """Its tables and columns that have since moved or been renamed."""
    for table, (kind, renamed) in BECAME_HOLDS.items():
        before[table] = [as_hold(row, kind, renamed) for row in before[table]]
        after[table] = [row for row in after["holds_hold"] if row["kind"] == kind]
    after["claims_claimupdate"] = [{**u, "claim_id": u["hold_id"]} for u in after["holds_update"]]
    after["inbox_task"] = [{**task, "slot": task["work_key"]} for task in after["inbox_task"]]
    after |= {f"tracker_{name}": after[f"intake_{name}"] for name in INTAKE}
    for connection in after["tracker_githubconnection"]:
        connection["token"] = connection["url_token"]
    for origin in after["tracker_issueorigin"] + after["tracker_caseorigin"]:
        origin |= {"said": origin["remembered"], "said_at": origin["source_updated_at"]}


def rows_by_table(database):
    database.row_factory = sqlite3.Row
    names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    return {
        name: [dict(row) for row in database.execute(f'SELECT * FROM "{name}" ORDER BY rowid')]
        for (name,) in names
        if not name.startswith(("sqlite_", "django_", "auth_", "issue_search"))
    }


def contains(new, old):
    """Later releases may add fields, but what was there stays."""
    if isinstance(old, dict):
        return all(name in new and contains(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains, new, old))
    return new == old


def test_this_version_has_a_stored_database():
    assert (FOLDER / f"{dibs.__version__}.sql").exists()


@pytest.mark.unmigrated
@pytest.mark.parametrize("dump", sorted(FOLDER.glob("*.sql")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_a_stored_database_opens_whole(installation, redis_server, dump):
    """On PostgreSQL it arrives by backup and restore, as a team's would."""
    path = installation.folder / "home" / "dibs.sqlite3"
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as database:
        database.executescript(dump.read_text(encoding="utf-8"))
        before = rows_by_table(database)
        installation.run("backup", "copy.dibs", DIBS_DATABASE_URL="")
        installation.run("verify", DIBS_DATABASE_URL="")
        after = rows_by_table(database)
    if dump.stem == "0.1.0":
        line_up_with_the_first_release(before, after)
    assert [table for table, rows in before.items() if not contains(after[table], rows)] == []
    if installation.env["DIBS_DATABASE_URL"]:
        installation.run("restore", "copy.dibs")
        installation.run("verify")

    # With Redis named, the server runs no background job that could add to Logs, or send anything.
    installation.env["DIBS_REDIS_URL"] = redis_server.url
    installation.serve()
    expected = json.loads(dump.with_suffix(".json").read_text(encoding="utf-8"))
    for route, old in expected["replies"].items():
        _, new = installation.request("GET", f"/api/v1{route}", expected["key"])
        assert contains(new, old), (route, new)
