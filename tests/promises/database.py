"""Run this module at a release, to store a small database that every later one must open."""

import json
import os
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import time_machine

import dibs

FOLDER = Path(__file__).with_name("databases")
KEPT_WRITES = ("create_", "record_", "import_", "update_task", "update_work")
KEPT_WRITES += ("add_comment", "append_", "report_usage", "report_claim", "split_issue")
LASTING_READS = (
    "get_issue",
    "get_case",
    "list_results",
    "list_log",
    "list_members",
    "get_settings",
)


def fill(clock):
    """Something of every kind. Returns a key, and replies that time does not change."""
    from config.operations import OPERATIONS
    from tests.api.examples import HOLDER, NO_KEY, furnish
    from tests.github.traces import leave_traces_of_a_sync
    from tests.support.factories import make_api

    boss = make_api("manage", name="boss", member__role="owner", member__user__username="ana")
    boss.create_project(key="WEB", name="Web shop — 商店", phases=["Design", "Build"])
    examples, holder = furnish(boss, clock)
    boss.update_issue(ref="WEB-3", blocked_by=["WEB-4"], request_id="r1")
    boss.whats_changed_since(
        project="WEB", cursor=boss.whats_changed_since(project="WEB")["next_cursor"]
    )
    for name, (needs, arguments) in examples.items():
        if name.startswith(KEPT_WRITES) and needs != NO_KEY:
            (holder if needs == HOLDER else boss).call(name, **arguments)
    leave_traces_of_a_sync(boss, "WEB")
    replies = {
        OPERATIONS[name].path.format(**examples[name][1]): boss.call(name, **examples[name][1])
        for name in LASTING_READS
    }
    return {"key": boss.key, "replies": replies}


def main():
    from dibs.server.launcher import server

    with tempfile.TemporaryDirectory() as home:
        os.environ.update(DIBS_HOME=home, DIBS_DATABASE_URL="", DIBS_ALLOWED_HOSTS="testserver")
        with server(), time_machine.travel(datetime(2026, 1, 5, 9, tzinfo=UTC), tick=False) as trip:
            from tests.conftest import Clock

            expected = fill(Clock(trip))
        with closing(sqlite3.connect(Path(home, "dibs.sqlite3"))) as database:
            # The search index comes with its own tables, and cannot be written to as it is made.
            lines = database.iterdump()
            dump = "\n".join(x for x in lines if not x.startswith('INSERT INTO "issue_search" '))
    for suffix, text in (("sql", dump), ("json", json.dumps(expected, indent=1))):
        with (FOLDER / f"{dibs.__version__}.{suffix}").open("x", encoding="utf-8") as file:
            file.write(f"{text}\n")


if __name__ == "__main__":
    main()
