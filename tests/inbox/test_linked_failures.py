"""Failures that were triaged to a bug, while either side changes."""

from functools import partial

import pytest

from hosting import verify
from tests.support.races import staged


def link(api, project="WEB", **failure):
    """A pooled bug in WEB, and a case in `project` whose failure it explains."""
    task, case = api.pool_issue(), api.create_case(project=project, title="A case")["ref"]
    api.record_test_result(ref=case, status="failed", message="No total", **failure)
    api.triage_failure(ref=case, bug="WEB-1")
    return task, case


def test_a_repeat_without_a_trace_is_counted_on_its_bug(boss):
    task, case = link(boss)
    boss.record_test_result(ref=case, status="failed", message="No total")
    assert boss.get_task(task_id=task)["task"]["count"] == 2
    assert list(verify.faults()) == []


def test_a_deleted_project_takes_its_traces_from_bugs_elsewhere(boss):
    boss.create_project(key="API", name="API")
    task, _ = link(boss, "API", trace="at total()")
    assert boss.get_task(task_id=task)["task"]["score"] == 24
    boss.delete_project(project="API")
    assert boss.get_task(task_id=task)["task"]["score"] == 18
    assert list(verify.faults()) == []


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("order", [1, -1], ids=["deletion first", "failure first"])
@pytest.mark.parametrize("message", ["No total", "Another error"])
def test_a_failure_that_races_its_bugs_deletion_needs_triage(boss, alpha, message, order):
    _, case = link(boss)
    calls = [
        partial(boss.delete_issue, ref="WEB-1"),
        partial(alpha.record_test_result, ref=case, status="failed", message=message),
    ]
    assert [reply.get("code") for reply in staged(*calls[::order])] == [None, None]
    (row,) = boss.list_agent_inbox()["tasks"]
    assert (row["task_id"], row["count"]) == (f"failure_triage:{case}", 2)


@pytest.mark.django_db(transaction=True)
def test_a_failure_is_not_hidden_behind_a_bug_that_is_being_closed(boss, alpha):
    _, case = link(boss)
    _, failure = staged(
        partial(boss.update_issue, ref="WEB-1", status="cancelled"),
        partial(alpha.record_test_result, ref=case, status="failed", message="No total"),
    )
    assert failure["bug"] is None
    assert boss.inbox() == [f"failure_triage:{case}"]
