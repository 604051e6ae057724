from tests.pages.busy_day import attempt, park
from tests.pages.looking import text_of


def test_only_what_the_reader_can_act_on_waits_for_them(clock, signed_in, boss, alpha, beta):
    park(boss, alpha, clock)
    attempt(alpha, boss.pool_issue(), "release", question="Which?")
    attempt(alpha, boss.pool_issue(), "complete")
    alpha.work(alpha.start_work(target="WEB")["claim"], "failure", note="The merge broke")
    alpha.report_usage(task_id="bug:WEB-3", generation=1, cost_usd=2)
    boss.update_project(project="WEB", daily_budget_usd=1)

    def counts(name):
        needs = signed_in(name).get("/board").context["needs"]
        return needs.yours.count, needs.others.count

    assert [counts(name) for name in ("ana", "dev", "eve")] == [(5, 0), (2, 3), (1, 4)]
    board = text_of(signed_in("eve").get("/board"))
    assert "1 waiting for you" in board and "Which?" in board.partition("4 waiting for someone")[2]
    boss.update_project(project="WEB", lead="eve")
    assert counts("eve") == (5, 0)


def test_what_the_board_leaves_out_has_a_page(ana, boss, alpha):
    for number in range(6):
        attempt(alpha, boss.pool_issue(), "release", question=f"Question {number}?")
    board, whole = text_of(ana.get("/board")), text_of(ana.get("/needs-you"))
    assert (board.count("alpha asks"), "2 more" in board, whole.count("alpha asks")) == (4, True, 6)


def test_a_review_shows_the_last_note(ana, boss, alpha):
    lease = alpha.claim_task(task_id=boss.pool_issue())["lease"]
    alpha.update(lease, "heartbeat", note="Reading the code. " * 20)
    alpha.update(lease, "complete", note="Fixed, with a test")
    board = text_of(ana.get("/board"))
    assert "alpha: Fixed, with a test" in board and "Reading" not in board


def test_an_empty_inbox_says_what_is_kept_out(clock, ana, boss):
    assert "Kept out" not in text_of(ana.get("/inbox"))
    boss.update_task(task_id=boss.pool_issue(), snoozed_until="2031-01-01T00:00:00Z")
    boss.pool_issue(blocked_by=["WEB-1"])
    assert "1 snoozed or cooling down , 1 blocked" in text_of(ana.get("/inbox"))


def test_a_finished_issue_is_the_known_bug_only_if_that_is_meant(ana, boss):
    boss.pool_issue(status="done")
    boss.record_test_result(
        ref=boss.create_case(project="WEB", title="Pays")["ref"], status="failed"
    )
    in_bulk = ana.post("/triage/bulk", {"selected": "WEB-T1", "bug": "WEB-1"}, follow=True)
    asked = ana.post("/triage/WEB-T1", {"bug": "WEB-1"})
    assert all("WEB-1 is done, so nobody would fix" in page.text for page in (in_bulk, asked))
    assert "WEB-1 is the cause all the same" in asked.text
    assert boss.list_results(ref="WEB-T1")["items"][0]["bug"] is None
    ana.post("/triage/WEB-T1", {"bug": "WEB-1", "finished_bug": "WEB-1"})
    assert boss.list_results(ref="WEB-T1")["items"][0]["bug"] == "WEB-1"


def test_a_mangled_sight_changes_nothing(ana, boss, alpha):
    attempt(alpha, boss.pool_issue(), "complete")
    for seen in ("x", "odd WEB-1 0", "version WEB-9 0", "version \0 0", "version WEB-1 "):
        assert ana.post("/issues/WEB-1/accept", {"seen": seen}).status_code == 302
    assert boss.get_issue(ref="WEB-1")["status"] == "in_review"
