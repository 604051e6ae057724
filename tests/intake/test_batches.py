"""Crashes, twins and progress, with real commits."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection

from intake import progress
from intake.imports import blockers
from tests.intake.files import beads, many_issues, many_tests
from tracker.models import Case, Issue, Result

pytestmark = pytest.mark.django_db(transaction=True)

UPLOADS = [
    pytest.param("upload_report", many_tests(260), Result, id="report"),
    pytest.param("import_issues", many_issues(260), Issue, id="issues"),
]


def after_the_first_batch(monkeypatch, act):
    advance = progress.Meter.advance

    def interrupted(meter, records=1):
        advance(meter, records)
        if Result.objects.exists() or Issue.objects.exists():
            monkeypatch.setattr(progress.Meter, "advance", advance)
            act()

    monkeypatch.setattr(progress.Meter, "advance", interrupted)


def lose_the_database(*_):
    raise OperationalError("gone")


@pytest.mark.parametrize(("operation", "file", "model"), UPLOADS)
def test_a_repeat_after_a_crash_finishes_the_job(alpha, monkeypatch, operation, file, model):
    after_the_first_batch(monkeypatch, lose_the_database)
    alpha.refused("busy").call(operation, project="WEB", file=file)
    assert 0 < model.objects.count() < 260
    assert not alpha.call(operation, project="WEB", file=file).get("duplicate")
    assert model.objects.count() == 260


def test_nothing_blocked_is_offered_before_its_blockers_are_linked(alpha, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(blockers.BlockerLinker, "store", lose_the_database)
        alpha.refused("busy").import_issues(project="WEB", file=beads(a="b", b=""), pool=True)
    assert alpha.inbox() == ["bug:WEB-2"]
    alpha.import_issues(project="WEB", file=beads(a="b", b=""), pool=True)
    alpha.update_issue(ref="WEB-2", status="done")
    assert alpha.inbox() == ["bug:WEB-1"]


@pytest.mark.parametrize(("operation", "file", "model"), UPLOADS)
def test_one_file_sent_several_times_at_once_is_stored_once(alpha, operation, file, model):
    together = threading.Barrier(3)

    def send(_):
        together.wait()
        try:
            return alpha.call(operation, project="WEB", file=file)
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(send, range(3)))
    assert model.objects.count() == 260
    if model is Result:
        assert sorted(reply["duplicate"] for reply in replies) == [False, True, True]
        assert Case.objects.count() == 260
    else:
        assert sum(reply["created"] for reply in replies) == 260


@pytest.mark.parametrize(("operation", "file", "model"), UPLOADS)
def test_the_project_is_deleted_meanwhile(boss, monkeypatch, operation, file, model):
    after_the_first_batch(monkeypatch, lambda: boss.delete_project(project="WEB"))
    boss.refused("not_found").call(operation, project="WEB", file=file, progress="mine")
    assert not model.objects.exists()


@pytest.mark.parametrize(("operation", "file", "model"), UPLOADS)
def test_progress(alpha, monkeypatch, operation, file, model):
    def look(name="mine"):
        found = alpha.get_progress(project="WEB", progress=name)
        return found["stage"], found["done"], found["total"]

    seen = []
    monkeypatch.setattr(progress, "EVERY_SECONDS", 0)
    after_the_first_batch(monkeypatch, lambda: seen.append(look()))
    alpha.refused("not_found").get_progress(project="WEB", progress="mine")
    alpha.call(operation, project="WEB", file=file, progress="mine")
    assert (seen[0][0], 0 < seen[0][1] < 260) == ("storing", True)
    assert look() == ("done", 260, 260)
    alpha.refused("unreadable_file").call(operation, project="WEB", file=file[:-3], progress="bad")
    assert look("bad")[0] == "failed"
