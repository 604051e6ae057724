"""Real processes behind a real PgBouncer in transaction mode, given nothing but its URL."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from django.conf import settings

from hosting import migrating
from tests.conftest import skip_without
from tests.hosting.fetching import fetch
from tests.support import services
from tests.support.installation import Installation
from tests.support.services import eventually

pytestmark = [pytest.mark.only_on("postgresql"), pytest.mark.slow]

POOL = 2
ISSUES = 24
CSV = "id,title\n" + "".join(f"{n + 1},Fault {n + 1}\n" for n in range(ISSUES))
ADVISORY_LOCKS = """
    SELECT granted FROM pg_locks JOIN pg_database ON database = pg_database.oid
    WHERE locktype = 'advisory' AND datname = current_database()
"""


@contextmanager
def pooled(folder, pool_size, server_url=None):
    """An installation on an empty database, whose own time zone is not Dibs'."""
    if not services.pgbouncer_program():
        skip_without("PgBouncer")
    url = services.new_database(server_url or settings.POSTGRES_URL)
    with closing(services.PgBouncer(url, pool_size)) as pooler:
        site = Installation(folder, pooler.url)
        site.direct_url, site.pooler_url = url, pooler.url
        query(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET timezone = 'Asia/Tokyo'")
        try:
            yield site
        finally:
            site.stop()


def query(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


def call(site, path, body, method="POST"):
    status, reply = site.request(method, f"/api/v1{path}", site.key, body)
    assert status < 300, reply
    return reply


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Its server and a command start at once, and both find the database empty."""
    postgres = services.Postgres()
    with ExitStack() as running:
        running.callback(postgres.remove)
        site = running.enter_context(pooled(tmp_path_factory.mktemp("site"), POOL, postgres.url))
        site.postgres, twin = postgres, site.start("sweep")
        site.log = site.serve().log
        assert twin.wait() == 0, twin.log.read_text()
        site.key = site.owner_key()
        call(site, "/projects", {"key": "WEB", "name": "Web"})
        call(site, "/projects/WEB/imports?pool=true", CSV.encode())
        yield site


def test_more_callers_than_connections_each_get_their_own_task_at_the_right_time(site):
    def cycle(number):
        session = {"session_id": f"s{number}"}
        lease = call(site, "/leases/next", session | {"request_id": f"claim-{number}"})["lease"]
        quoted = session | {"generation": lease["generation"], "action": "complete"}
        return call(site, f"/leases/{lease['task_id']}", quoted)["lease"]

    call(site, "/agents/builder", {"max_leases": ISSUES}, "PATCH")
    with ThreadPoolExecutor(8) as threads:
        leases = list(threads.map(cycle, range(ISSUES)))
    assert len({lease["task_id"] for lease in leases}) == ISSUES
    for lease in leases:
        read_back = datetime.fromisoformat(lease["granted_at"])
        assert abs(datetime.now(UTC) - read_back) < timedelta(hours=1)
    site.run("verify")
    assert "Traceback" not in site.log.read_text()


def test_an_import_again_and_an_export_read_every_row_and_leave_nothing_in_the_sessions(site):
    call(site, "/projects/WEB/imports", CSV.encode())
    export = fetch(site.url, "/api/v1/projects/WEB/issues/export", site.key)
    assert export.text.count("Fault ") == ISSUES
    left = """
        SELECT name FROM pg_prepared_statements UNION SELECT name FROM pg_cursors
        UNION SELECT name FROM pg_settings WHERE source = 'session'
        EXCEPT SELECT unnest('{TimeZone,client_encoding}'::text[])
    """  # PgBouncer follows those two for each client
    assert [query(site.pooler_url, left) for _ in range(2 * POOL)] == [[]] * 2 * POOL


def test_a_backup_is_restored_through_a_pool_of_one(site, tmp_path):
    site.run("backup", str(tmp_path / "backup"))
    with pooled(tmp_path, 1) as other:
        other.run("restore", "backup")
        issues = "SELECT ref, title, created_at FROM tracker_issue ORDER BY id"
        assert query(other.direct_url, issues) == query(site.direct_url, issues) != []


def test_a_start_says_that_it_waits_and_a_killed_migrator_leaves_no_lock(tmp_path):
    with pooled(tmp_path, POOL) as site:
        with psycopg.connect(site.direct_url) as obstacle:
            obstacle.execute("CREATE TABLE django_content_type ()")  # the migrator waits for this
            killed = site.start("sweep")
            eventually(lambda: query(site.direct_url, ADVISORY_LOCKS), what="the lock")
            second = site.start("sweep")
            eventually(lambda: migrating.WAITING in second.log.read_text(), what="the notice")
            killed.kill()
            obstacle.rollback()
        assert second.wait(120) == 0, second.log.read_text()
        assert query(site.direct_url, ADVISORY_LOCKS) == []


def test_the_worker_and_beat_do_their_jobs(site, redis_server, tmp_path):
    background = Installation(tmp_path, site.pooler_url, DIBS_REDIS_URL=redis_server.url)
    call(site, "/projects", {"key": "OLD", "name": "Old", "request_id": "an-old-request"})
    query(site.direct_url, "UPDATE operations_receipt SET created_at = '2020-01-01'")
    try:
        processes = [background.start(name) for name in ("worker", "beat")]
        eventually(lambda: not query(site.direct_url, "SELECT 1 FROM operations_receipt"), 120)
    finally:
        background.stop()
    assert not any("Traceback" in process.log.read_text() for process in processes)


def test_while_the_database_behind_it_is_away_callers_are_told_so(site):
    site.postgres.stop()
    with ThreadPoolExecutor(8) as threads:
        try:
            calls = [threads.submit(fetch, site.url, "/api/v1/inbox", site.key) for _ in range(8)]
            assert {json.loads(each.result(40).text)["code"] for each in calls} == {"busy"}
        finally:
            site.postgres.start()
    eventually(lambda: fetch(site.url, "/api/v1/inbox", site.key).status == 200, what="service")
