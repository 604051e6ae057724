"""The planner must hear of a filling table before autovacuum gets round to it."""

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from intake import spool
from operations.postgresql import planner
from tests.intake.files import many_issues, many_tests
from tracker.locks import enter_intake
from tracker.models import Issue, Project, Result

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.only_on("postgresql")]

UPLOADS = [
    pytest.param("upload_report", many_tests, Result, id="report"),
    pytest.param("import_issues", many_issues, Issue, id="issues"),
]


@pytest.fixture(autouse=True)
def _batches_of_a_hundred(monkeypatch):
    monkeypatch.setattr(spool, "LARGEST_BATCH", 100)
    monkeypatch.setattr(planner, "FEWEST_NEW_PAGES", 1)


def analyse(model):
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE {model._meta.db_table}")


def rows_the_planner_knows(model):
    with connection.cursor() as cursor:
        cursor.execute("SELECT reltuples FROM pg_class WHERE relname = %s", [model._meta.db_table])
        return cursor.fetchone()[0]


@pytest.mark.parametrize(("operation", "file", "model"), UPLOADS)
def test_a_table_is_analysed_as_it_doubles(alpha, operation, file, model):
    analyse(model)
    alpha.call(operation, project="WEB", file=file(900))
    assert rows_the_planner_knows(model) >= 400


@pytest.mark.parametrize(("operation", "file", "model"), UPLOADS)
def test_a_table_that_was_large_is_analysed_during_a_long_upload(
    boss, monkeypatch, operation, file, model
):
    boss.create_project(key="OLD", name="Old")
    boss.call(operation, project="OLD", file=file(900))
    analyse(model)
    monkeypatch.setattr(planner, "FIRST_MILESTONE", 200)
    boss.call(operation, project="WEB", file=file(300))
    assert rows_the_planner_knows(model) >= 1_100


@pytest.mark.parametrize(("count", "dry_run"), [(100, False), (300, True)])
def test_a_small_upload_or_a_dry_run_leaves_statistics_alone(alpha, count, dry_run):
    with CaptureQueriesContext(connection) as queries:
        alpha.import_issues(project="WEB", file=many_issues(count), dry_run=dry_run)
    assert queries
    assert not [query for query in queries if "relpages" in query["sql"]]


def test_indexes_are_preferred_inside_a_batch_only(alpha):
    def price_of_a_look_up():
        with connection.cursor() as cursor:
            cursor.execute("SHOW random_page_cost")
            return float(cursor.fetchone()[0])

    usual = price_of_a_look_up()
    with transaction.atomic():
        enter_intake(Project.objects.get(key="WEB"))
        assert price_of_a_look_up() < usual
    assert price_of_a_look_up() == usual
