import pytest

from intake.models import Report
from tests.intake.files import junit
from tests.readers.samples import CTRF, JUNIT
from tracker.models import Case, Result

FAILS = '<failure message="no"/>'


def upload(api, file, **options):
    return api.upload_report(project="WEB", file=file, **options)


@pytest.mark.parametrize("text", [JUNIT, CTRF], ids=["junit", "ctrf"])
def test_new_tests_become_cases_and_a_failure_a_task(alpha, text):
    reply = upload(alpha, text.encode(), commit="abc", branch="main")
    assert [reply[name] for name in ("tests", "passed", "failed", "skipped")] == [3, 1, 1, 1]
    assert reply["duplicate"] is False
    case = alpha.get_case(ref="WEB-T2")
    assert (case["status"], case["automation"]) == ("accepted", "automated")
    assert "totals" in case["spec"]
    assert alpha.inbox() == ["failure_triage:WEB-T2"]
    failure = Result.objects.get(status="failed")
    assert (failure.message, failure.commit, failure.actor) == ("1 != 2", "abc", "agent:alpha")


def test_a_report_from_another_commit_or_run_is_new(alpha):
    file = junit(("a", FAILS))
    first, again = upload(alpha, file, commit="1"), upload(alpha, file, commit="1")
    assert (first["duplicate"], again["duplicate"], again["failed"]) == (False, True, 1)
    assert not upload(alpha, file, commit="2")["duplicate"]
    assert not upload(alpha, file, commit="2", run="retry")["duplicate"]
    assert (Case.objects.count(), Result.objects.count()) == (1, 3)
    listed = alpha.list_reports(project="WEB")["items"]
    assert [(row["commit"], row["run"]) for row in listed] == [
        ("2", "retry"),
        ("2", None),
        ("1", None),
    ]


@pytest.mark.parametrize("entries", [("", FAILS, "<skipped/>"), (FAILS, "", "")])
def test_repeats_never_hide_a_failure(alpha, entries):
    reply = upload(alpha, junit(*(("a", entry) for entry in entries)))
    assert (reply["tests"], reply["failed"]) == (3, 1)
    assert Result.objects.get().status == "failed"


def test_retries_and_flaky_marks_are_kept(alpha):
    upload(alpha, junit(("a", ""), ("a", '<flakyFailure message="slow"/><flakyError/>')))
    result = Result.objects.get()
    assert (result.status, result.flaky, result.retries) == ("passed", True, 2)
    assert alpha.inbox() == []


def test_a_later_report_leaves_edits_to_the_case(alpha):
    upload(alpha, junit(("a", "")))
    alpha.update_case(ref="WEB-T1", title="Mine", spec="tests/a.py")
    upload(alpha, junit(("a", FAILS)))
    case = Case.objects.get()
    assert (case.title, case.spec, case.results.count()) == ("Mine", "tests/a.py", 2)


def test_a_large_report_groups_its_failures_by_error(alpha):
    errors = ['<failure message="no database"/>', '<failure message="no network"/>', *[""] * 8]
    upload(alpha, junit(*((f"t{n}", errors[n % 10]) for n in range(1100))))
    titles = sorted(task["title"] for task in alpha.list_agent_inbox()["tasks"])
    assert titles == ["110 cases fail with: no database", "110 cases fail with: no network"]
    assert Result.objects.count() == 1100


def test_a_report_without_tests(alpha):
    assert [upload(alpha, junit())["duplicate"] for _ in range(2)] == [False, True]


def test_a_dry_run_stores_nothing(alpha):
    reply = upload(alpha, junit(("a", FAILS)), dry_run=True)
    assert reply["failures"] == [{"title": "shop › a", "message": "no"}]
    assert not Case.objects.exists()
    assert not upload(alpha, junit(("a", FAILS)))["duplicate"]


def test_a_file_that_breaks_at_its_end_stores_nothing(alpha):
    file = junit(*((f"t{n}", "") for n in range(300)))[:-5]
    problem = upload(alpha.refused("unreadable_file"), file)
    assert (problem["line"], "cut off" in problem["detail"]) == (1, True)
    assert not Case.objects.exists()
    assert not Report.objects.exists()


def test_a_report_seen_on_a_branch_still_counts_on_the_default_one(alpha):
    file = junit(("a", FAILS))
    upload(alpha, file, commit="1", branch="topic")
    assert alpha.inbox() == []
    assert not upload(alpha, file, commit="1", branch="main")["duplicate"]
    assert alpha.inbox() == ["failure_triage:WEB-T1"]
    assert upload(alpha, file, commit="1", branch="refs/heads/main")["duplicate"]


@pytest.mark.parametrize("charset", ["utf-16", "iso-8859-1"])
def test_the_files_charset_does_not_apply_to_the_query(alpha, charset):
    path = "/api/v1/projects/WEB/reports?branch=caf%C3%A9&commit=abc"
    headers = {"Content-Type": f"text/xml; charset={charset}"}
    assert alpha.raw("POST", path, junit(("a", "")), **headers).status_code == 200
    assert (Result.objects.get().branch, Result.objects.get().commit) == ("café", "abc")
