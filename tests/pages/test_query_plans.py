"""SQLite plans a small table as it would a large one, so a missing index shows here."""

import pytest
from django.db import connection

# Each holds every row of its workspace, in an order that no page wants.
WHOLE_WORKSPACE = [
    f"INDEX {name} (workspace_id=?)"
    for name in ("one_row_per_task", "one_issue_per_ref", "hold_one_grant", "hold_one_latest_claim")
]
WHOLE_HISTORY_OF_AN_AGENT = "INDEX hold_ended_by_agent (agent_id=?)"
VIEWS = ("", "all", "assigned", "waiting", "blocked", "on_hold", "parents", "parked")


@pytest.mark.only_on("sqlite")
def test_no_list_reads_a_whole_workspace(ana, boss):
    boss.pool_issue()
    queries = []

    def record(execute, sql, parameters, *rest):
        queries.append((sql, parameters))
        return execute(sql, parameters, *rest)

    paths = ["/board", "/issues", "/projects/WEB", *(f"/inbox?view={view}" for view in VIEWS)]
    with connection.execute_wrapper(record):
        assert {ana.get(path).status_code for path in paths} == {200}
    with connection.cursor() as cursor:
        for sql, parameters in queries:
            plan = str(cursor.execute(f"EXPLAIN QUERY PLAN {sql}", parameters).fetchall())
            assert not any(scan in plan for scan in WHOLE_WORKSPACE), sql
            assert WHOLE_HISTORY_OF_AN_AGENT not in plan, sql
