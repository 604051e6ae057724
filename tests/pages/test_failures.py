"""What the pages say of fixed failures, filed bugs and errors that a report leaves out."""

from tests.failures.runs import REPORTS, fails, run, upload
from tests.pages.looking import text_of

RED, GREEN = {"test_a": fails("no tax")}, {"test_a": ""}


def test_a_held_task_shows_as_fixed_until_its_lease_ends(ana, alpha):
    run(alpha, "c1", RED)
    lease = alpha.claim_next_task()["lease"]
    run(alpha, "c2", GREEN)
    assert "Held by alpha no tax Fixed" in text_of(ana.get("/triage"))
    assert "so this is fixed" in text_of(ana.get("/triage/WEB-T1"))
    case = text_of(ana.get("/cases/WEB-T1"))
    assert "Cause: Fixed · It passed at c2." in case and "Triage them" not in case
    alpha.update(lease, "release")
    assert "No failures to triage" in text_of(ana.get("/triage"))


def test_a_late_failure_is_not_its_cases_last_result(ana, alpha):
    for commit, tests in (("c1", GREEN), ("c2", GREEN), ("c1", RED)):
        run(alpha, commit, tests)
    assert "WEB-T1" in text_of(ana.get("/cases?last=passed"))


def test_settling_as_a_product_bug_files_one(ana, alpha):
    run(alpha, "c1", RED)
    page = ana.post("/triage/WEB-T1", {"failure_kind": "product_bug"}, follow=True)
    assert "Filed WEB-1 for Any agent" in text_of(page)
    assert alpha.inbox() == ["bug:WEB-1"]


def test_a_report_that_leaves_out_an_error_is_not_green(ana, alpha):
    upload(alpha, (REPORTS / "junit-declared-errors.xml").read_text())
    page = text_of(ana.get("/projects/WEB/upload"))
    assert "1 error declared, not shown" in page and "None failed" not in page
