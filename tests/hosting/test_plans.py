"""On a direct connection the plain SQL is prepared. test_pooler.py has the other case."""

import pytest
from django.db import DataError, connection, transaction

from operations import sql
from operations.postgresql import plans

pytestmark = [pytest.mark.django_db, pytest.mark.only_on("postgresql")]


def run(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_claims_are_prepared_and_the_orms_statements_are_not(alpha):
    alpha.pool_issue()
    alpha.update(alpha.claim_next_task()["lease"], "complete")
    prepared = [text for (text,) in run("SELECT statement FROM pg_prepared_statements")]
    assert any("SKIP LOCKED" in text for text in prepared)
    assert not any('FROM "' in text for text in prepared)


def test_a_plan_for_a_tiny_table_does_not_outlast_its_growth(monkeypatch):
    def whole_table_reads():
        count = "SELECT pg_stat_get_xact_numscans('growing'::regclass)"
        ((before,),) = run(count)
        assert sql.fetch("SELECT id FROM growing WHERE id = %(id)s", id=1) == [(1,)]
        return run(count)[0][0] - before

    monkeypatch.setattr(plans, "REPLAN_SECONDS", float("inf"))
    run("CREATE TABLE growing (id int PRIMARY KEY); INSERT INTO growing VALUES (1)")
    run("ANALYZE growing")
    for _ in range(20):
        whole_table_reads()
    run("INSERT INTO growing SELECT generate_series(2, 10000)")
    assert whole_table_reads() == 1
    monkeypatch.setattr(plans, "REPLAN_SECONDS", 0)
    assert whole_table_reads() == 0


def test_a_kept_statement_takes_other_types_and_outlives_its_own_failure():
    text = "SELECT 10 / CAST(%(by)s AS bigint)"
    assert [sql.fetch(text, by=by) for by in (2, 2**40, None)] == [[(5,)], [(0,)], [(None,)]]
    with pytest.raises(DataError), transaction.atomic():
        sql.fetch(text, by=0)
    assert sql.fetch(text, by=5) == [(2,)]


def test_rows_that_were_fetched_stay_as_they_are_when_their_statement_runs_again():
    text = "SELECT generate_series(1, CAST(%(last)s AS integer))"
    found = [sql.fetch(text, last=last) for (last,) in sql.fetch(text, last=2)]
    assert found == [[(1,)], [(1,), (2,)]]
