import gzip
import io
import json
import shutil
import stat

import pytest
from django.apps import apps
from django.db import connection

from hosting.backup import writing
from tests.admin.test_every_model import MODELS, fill
from tests.support.installation import Installation
from tests.support.races import together
from tracker.models import Issue

pytestmark = pytest.mark.unmigrated

AWKWARD = 'Ünïcode 日本語 🎉 "quoted" \\ %s\r\nline\u2028end'


def lines(packed):
    return [json.loads(line) for line in gzip.decompress(packed).splitlines()]


def packed(values):
    return gzip.compress("".join(f"{json.dumps(value)}\n" for value in values).encode())


def restored(content):
    """A backup's tables, without the marks that a restore leaves so as to reuse no number."""
    values, columns = lines(content)[1:], []
    for line in values:
        if isinstance(line, dict):
            columns = line.get("columns", [])
            # The sweep's one row has a fixed id, which only SQLite counts.
            if line.get("table") in ("holds_hold", "holds_message", "claims_sweep"):
                del line["last_id"]
        elif "restored_at" in columns:
            line[columns.index("restored_at")] = line[columns.index("earlier_restores")] = None
    return values


def backup_of_this_database():
    file = io.BytesIO()
    writing.write(file)
    return file.getvalue()


def backup_of(site):
    site.run("backup", "copy.gz")
    return (site.folder / "copy.gz").read_bytes()


def restore(site, content, check=True):
    (site.folder / "given.gz").write_bytes(content)
    return site.run("restore", "given.gz", check=check)


@pytest.fixture
def work(transactional_db, clock, boss, alpha):
    clock.advance(microseconds=123_457)
    task = alpha.pool_issue(description=AWKWARD, labels=["ü", "null"])
    alpha.claim_task(task_id=task, request_id="first")
    alpha.create_case(project="WEB", title="Checkout")
    alpha.record_test_result(ref="WEB-T1", status="failed", trace=AWKWARD)
    alpha.pool_issue(blocked_by=["WEB-1"])
    alpha.pool_issue()
    claim = alpha.start_work(target="WEB-3")["claim"]
    alpha.work(claim, "release")
    boss.delete_issue(ref="WEB-3")
    return claim


@pytest.mark.only_on("postgresql")
@pytest.mark.slow
def test_everything_returns_exactly_from_postgresql_through_sqlite(
    work, boss, alpha, installation, tmp_path_factory
):
    fill(boss, "AA")
    assert [model for model in MODELS if not model.objects.exists()] == []
    original = backup_of_this_database()
    tables = {line["table"] for line in lines(original) if "table" in line}
    assert tables == {m._meta.db_table for m in apps.get_models(include_auto_created=True)}
    assert b".123457+00:00" in gzip.decompress(original)

    on_sqlite = Installation(tmp_path_factory.mktemp("sqlite"))
    restore(on_sqlite, original)
    restore(installation, backup_of(on_sqlite))
    assert restored(backup_of(installation)) == restored(original)
    assert stat.S_IMODE((installation.folder / "copy.gz").stat().st_mode) == 0o600

    for site in (on_sqlite, installation):
        site.run("verify")

    installation.serve()
    issue = installation.request("GET", "/api/v1/issues/WEB-1", alpha.key)[1]
    assert issue["description"] == AWKWARD
    start = {"target": "WEB", "session_id": "s"}
    claim = installation.request("POST", "/api/v1/claims", alpha.key, start)[1]["claim"]
    assert claim["claim_id"] > work["claim_id"], "a deleted row's id was given out again"
    assert "in use" in restore(installation, original, check=False).stderr


def test_writes_go_on_during_a_backup_and_none_shows_in_it(work, alpha, monkeypatch):
    before, last_id, written = backup_of_this_database(), writing.schema.last_id, []

    def write_meanwhile(table):
        if not written:
            written.extend(together([alpha.pool_issue]))
        return last_id(table)

    def rows(content):
        return [line for line in lines(content) if isinstance(line, list)]

    monkeypatch.setattr(writing.schema, "last_id", write_meanwhile)
    assert rows(backup_of_this_database()) == rows(before)
    assert written == ["bug:WEB-4"]
    assert Issue.objects.filter(ref="WEB-4").exists()


@pytest.mark.only_on("sqlite")
@pytest.mark.slow
def test_a_backup_of_an_older_schema_is_brought_up_to_date(installation):
    installation.run("manage", "migrate", "workspaces", "0001")
    old = backup_of(installation)
    assert ["workspaces", "0002_rate_limit"] not in lines(old)[0]["migrations"]
    content = lines(old)
    at = next(i for i, line in enumerate(content) if "workspaces_workspace" in str(line)[:40])
    row = {"id": 7, "slug": "old", "name": "Old", "created_at": "2026-01-01T00:00:00+00:00"}
    content.insert(at + 1, [row.get(column, 24) for column in content[at]["columns"]])
    content[-1]["rows"] += 1
    restore(installation, packed(content))  # migrated but unused, it counts as empty
    now = lines(backup_of(installation))
    assert ["workspaces", "0002_rate_limit"] in now[0]["migrations"]
    assert any(line[:3] == [7, "old", "Old"] for line in now if isinstance(line, list))


@pytest.mark.slow
def test_a_broken_file_leaves_the_database_empty(installation, tmp_path_factory):
    small = Installation(tmp_path_factory.mktemp("small"))
    small.run("manage", "migrate", "auth")
    whole = backup_of(small)
    header, *rest = lines(whole)
    parent = next(i for i, line in enumerate(rest) if "'django_content_type'" in str(line)) + 1
    later = header | {"migrations": [*header["migrations"], ["inbox", "9999_later"]]}
    orphans = [*rest[:parent], *rest[parent + 1 : -1], {"rows": rest[-1]["rows"] - 1}]
    broken = {
        b"SQLite format 3": "not a file that",
        whole[:-20]: "cut short",
        whole[:-8] + bytes(4) + whole[-4:]: "CRC check failed",
        packed([header, *orphans]): "damaged",
        packed([later, *rest]): "later version",
    }
    for content, cause in broken.items():
        done = restore(installation, content, check=False)
        assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
        assert cause in done.stderr
    assert "database is empty" in installation.run("backup", "no.gz", check=False).stderr
    assert not list(installation.folder.glob("*no.gz*"))


@pytest.mark.only_on("sqlite")
def test_a_backup_replaces_no_other_file(installation, db):
    database = shutil.copy(connection.settings_dict["NAME"], installation.folder / "dibs.sqlite3")
    before = database.read_bytes()
    assert "not a backup" in installation.run("backup", database.name, check=False).stderr
    assert database.read_bytes() == before


@pytest.mark.slow
def test_no_sign_in_goes_into_a_backup_or_comes_out_of_an_old_one(
    transactional_db, boss, client, installation, monkeypatch
):
    client.post("/login", {"username": "a password in the wrong box", "password": "x"})
    client.force_login(boss.agent.member.user, "django.contrib.auth.backends.ModelBackend")
    secrets = [client.cookies["dibs_session"].value.encode(), b"in the wrong box"]

    def held_in(backup):
        return [secret for secret in secrets if secret in gzip.decompress(backup)]

    assert held_in(backup_of_this_database()) == []
    monkeypatch.setattr(writing, "LEFT_EMPTY", ())
    old = backup_of_this_database()
    assert held_in(old) == secrets
    restore(installation, old)
    count = "print(Session.objects.count(), AccessAttempt.objects.count(), User.objects.count())"
    assert installation.run("manage", "shell", "-v0", "-c", count).stdout.split() == ["0", "0", "1"]
