from operations import receipts
from tracker.models import Issue


def test_a_repeat_gets_the_first_reply_and_has_no_second_effect(boss):
    calls = [
        ("create_issue", {"project": "WEB", "title": "x", "assignee": "any_agent"}),
        ("create_case", {"project": "WEB", "title": "x"}),
        ("record_test_result", {"ref": "WEB-T1", "status": "passed"}),
        ("record_deploy", {"project": "WEB", "sha": "abc", "environment": "staging"}),
        ("claim_next_task", {}),
        ("update_task_lease", {"task_id": "bug:WEB-1", "generation": 1, "action": "heartbeat"}),
        ("delete_issue", {"ref": "WEB-1"}),
    ]
    for name, arguments in calls:
        first = boss.response(name, request_id=name, **arguments)
        again = boss.response(name, request_id=name, **arguments)
        assert first.status_code < 300
        assert (again.status_code, again.content) == (first.status_code, first.content)
    assert len(boss.list_results(ref="WEB-T1")["items"]) == 1


def test_the_header_is_the_same_as_the_argument(boss):
    boss.raw("POST", "/api/v1/projects/WEB/issues", '{"title": "x"}', **{"Idempotency-Key": "r"})
    assert boss.create_issue(project="WEB", title="x", request_id="r")["ref"] == "WEB-1"


def test_a_script_that_is_run_again_files_its_issue_once(boss):
    runs = [boss.session(name) for name in ("first", "second")]
    filed = [run.create_issue(project="WEB", title="x", request_id="r")["ref"] for run in runs]
    assert filed == ["WEB-1", "WEB-1"]


def test_an_id_is_one_callers_for_one_request(clock, alpha, beta):
    alpha.create_issue(project="WEB", title="x", request_id="r")
    alpha.refused("conflict").create_issue(project="WEB", title="y", request_id="r")
    beta.create_issue(project="WEB", title="x", request_id="r")
    clock.advance(days=7, seconds=1)
    receipts.forget_old(clock.now)
    alpha.create_issue(project="WEB", title="y", request_id="r")
    assert Issue.objects.count() == 3


def test_a_refusal_or_an_empty_answer_is_not_kept(alpha):
    alpha.refused("not_found").claim_task(task_id="bug:WEB-1", request_id="a")
    assert alpha.claim_next_task(request_id="b")["lease"] is None
    alpha.pool_issue(), alpha.pool_issue()
    assert alpha.claim_task(task_id="bug:WEB-1", request_id="a")["lease"]
    assert alpha.claim_next_task(request_id="b")["lease"]
