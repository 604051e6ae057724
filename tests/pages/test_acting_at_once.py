"""Two people at their browsers: a press applies to what was seen, or says why not."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from tests.pages.busy_day import attempt, fail_together, park
from tests.pages.looking import accessibility_faults, refresh
from tests.support.factories import MemberFactory
from tests.support.installation import PASSWORD
from tracker.models import Case, Issue

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _second_manager(boss):
    MemberFactory(role="admin", user__username="bo")


def fall_behind(page):
    """No more polls, as in a hidden tab or between two of them."""
    page.evaluate("addEventListener('htmx:confirm', (event) => event.preventDefault())")
    page.wait_for_function("!document.querySelector('.htmx-request')")
    return page


def press(place, label, words=None):
    """With `words`, even empty ones, also the button of the dialog that follows."""
    place.get_by_role("button", name=label, exact=True).click()
    if words is not None:
        dialog = getattr(place, "page", place).locator("#confirm")
        if words:
            dialog.get_by_role("textbox").fill(words)
        dialog.get_by_role("button", name=label).click()


def answer(page, ref, words):
    page.get_by_label(f"Answer for {ref}").fill(words)
    page.keyboard.press("Enter")


def expect_refusal(page, why, words=None):
    expect(page.get_by_role("alert")).to_contain_text(why)
    expect(page.locator(".toast")).to_have_count(0)
    if words:
        expect(page.locator(".given-back pre")).to_have_text(words)


def answers(boss, task_id):
    return [each["answer"] for each in boss.get_task(task_id=task_id)["task"]["attempts"]]


def test_the_later_of_two_answers_is_refused_and_given_back(team, boss, alpha):
    task_id = boss.pool_issue()
    attempt(alpha, task_id, "release", question="Euros or pounds?")
    ana, bo = team.open("/board"), fall_behind(team.open("/board", "bo"))
    answer(ana, "WEB-1", "Euros")
    expect(ana.get_by_text("Requeued bug:WEB-1.")).to_be_visible()
    answer(bo, "WEB-1", "Pounds")
    expect_refusal(bo, "already been answered", "Pounds")
    assert accessibility_faults(bo) == []

    team.wait(minutes=5)
    attempt(alpha, task_id, "release", question="Shall I drop the table?")
    answer(bo, "WEB-1", "Yes")
    expect_refusal(bo, "has a new question", "Yes")
    assert answers(boss, task_id) == ["Euros", None]


def test_the_later_of_two_requeues_keeps_its_words(team, clock, boss, alpha):
    task_id = park(boss, alpha, clock)
    ana, bo = team.open("/board"), team.open("/issues/WEB-1", "bo")
    press(bo, "Requeue")
    bo.locator("#confirm-text").fill("Ask Kim for the key")
    press(ana, "Requeue", "It is in the vault")
    expect(ana.get_by_text("Requeued bug:WEB-1.")).to_be_visible()
    refresh(bo)
    press(bo.locator("#confirm"), "Requeue")
    expect_refusal(bo, "already been answered or requeued", "Ask Kim for the key")
    assert answers(boss, task_id)[-1] == "It is in the vault"


@pytest.mark.parametrize("path", ["/board", "/issues/WEB-1", "/inbox?view=parked"])
def test_a_typed_answer_stays_with_the_question_that_it_answers(team, boss, alpha, path):
    task_id = boss.pool_issue()
    attempt(alpha, task_id, "release", question="Euros or pounds?")
    ana, bo = team.open(path), team.open("/board", "bo")
    ana.get_by_label("Answer for WEB-1").fill("Pounds")
    answer(bo, "WEB-1", "Euros")
    expect(bo.get_by_text("Requeued bug:WEB-1.")).to_be_visible()
    refresh(ana)
    attempt(alpha, task_id, "release", question="Shall I drop the table?")
    team.wait(minutes=1)
    refresh(ana)

    rows = ana.locator("[data-steady]")
    old, new = rows.filter(has_text="Euros or pounds?"), rows.filter(has_text="drop the table")
    expect(old.get_by_role("textbox")).to_have_value("Pounds")
    expect(old).to_contain_text("your answer was not sent")
    expect(new.get_by_role("textbox")).to_have_value("")
    press(old, "Discard")
    refresh(ana)
    expect(rows).to_have_count(1)


def test_answering_one_question_keeps_what_is_typed_for_another(team, boss, alpha):
    for question in ("Which?", "Why?"):
        attempt(alpha, boss.pool_issue(), "release", question=question)
    ana = team.open("/board")
    ana.get_by_label("Answer for WEB-2").fill("Because")
    answer(ana, "WEB-1", "That one")
    expect(ana).to_have_title("(1) Agent work board · Dibs")
    expect(ana.get_by_label("Answer for WEB-2")).to_have_value("Because")
    expect(ana.locator(".unanswered")).to_have_count(0)


def test_no_review_button_acts_on_a_later_round(team, boss, alpha):
    task_id = boss.pool_issue()
    attempt(alpha, task_id, "complete")
    board, review = fall_behind(team.open("/board")), team.open("/issues/WEB-1/review")
    bo = team.open("/board", "bo")
    press(bo, "Send back", "It needs a test")
    expect(bo.get_by_text("Sent WEB-1 back.")).to_be_visible()
    lease = alpha.claim_task(task_id=task_id)["lease"]
    press(board, "Accept")
    expect_refusal(board, "WEB-1 is open now")

    team.wait(minutes=5)
    alpha.update(lease, "complete")
    press(board, "Accept")
    expect_refusal(board, "handed in again")
    press(board, "Send back", "Still no test")
    expect_refusal(board, "handed in again", "Still no test")
    press(review, "Approve")
    expect_refusal(review, "handed in again")
    assert boss.get_issue(ref="WEB-1")["status"] == "in_review"


def test_no_button_slides_under_the_pointer(team, boss, alpha):
    for _ in range(4):
        attempt(alpha, boss.pool_issue(), "complete")
        team.wait(seconds=1)
    ana, bo = team.open("/board"), team.open("/board", "bo")
    rows = ana.locator("#needs-you > li")
    box = rows.nth(1).get_by_role("button", name="Accept").bounding_box()
    spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    ana.mouse.move(*spot)
    press(bo.locator("#needs-you > li").first, "Accept")
    expect(bo.get_by_text("Accepted WEB-1.")).to_be_visible()
    attempt(alpha, boss.pool_issue(), "release", question="This would come first")
    ana.mouse.move(spot[0] + 1, spot[1])
    refresh(ana)
    ana.mouse.click(*spot)
    expect(rows.nth(1)).to_contain_text("No longer waiting")
    ana.mouse.click(*spot)
    refresh(ana)
    done = Issue.objects.filter(status="done").order_by("pk")
    assert [issue.ref for issue in done] == ["WEB-1", "WEB-2"]

    team.wait(seconds=11)
    expect(rows).to_have_count(3)
    expect(rows.first).to_contain_text("This would come first")


def test_the_archive_dialog_follows_who_holds_work(team, boss, alpha):
    task_id = boss.pool_issue()
    ana, bo = team.open("/projects/WEB"), fall_behind(team.open("/projects/WEB", "bo"))
    for page in (ana, bo):
        press(page, "More actions")
        press(page, "Archive project")
        expect(page.locator("#confirm")).to_contain_text("Nobody holds work in it.")
    alpha.claim_task(task_id=task_id)

    press(bo.locator("#confirm"), "Archive project")
    expect_refusal(bo, "other holders than you were shown, such as alpha")
    assert boss.get_project(project="WEB")["status"] == "active"

    expect(ana.locator("#confirm")).to_contain_text("alpha (dev): lease on WEB-1")
    press(ana.locator("#confirm"), "Archive project")
    expect(ana.get_by_text("This project is archived")).to_be_visible()


def test_an_issue_is_not_closed_over_a_holder_who_was_not_shown(team, boss, alpha):
    task_id = boss.pool_issue()
    ana = fall_behind(team.open("/issues/WEB-1"))
    lease = alpha.claim_task(task_id=task_id)["lease"]
    ana.get_by_role("button", name="Status:").click()
    press(ana, "Done")
    expect_refusal(ana, "such as alpha")
    assert alpha.update(lease, "heartbeat")["lease"]["state"] == "held"


def test_a_release_or_a_revocation_that_came_second_says_so(team, boss, alpha):
    alpha.work(alpha.start_work(target="WEB")["claim"], "failure", note="The merge broke")
    alpha.claim_task(task_id=boss.pool_issue())
    ana, dev = team.open("/board"), fall_behind(team.open("/board", "dev"))
    press(ana.locator("#needs-you"), "Request release", "Start afresh")
    expect(ana.get_by_text("Release requested.")).to_be_visible()
    press(dev.locator("#needs-you"), "Request release", "Wrong branch")
    expect_refusal(dev, "already ended, or been asked to stop", "Wrong branch")

    team.wait(hours=1)
    press(dev, "Revoke", "Too slow")
    expect_refusal(dev, "That lease had already ended", "Too slow")


def test_a_triage_that_came_second_says_so_and_keeps_its_note(team, boss):
    boss.record_test_result(
        ref=boss.create_case(project="WEB", title="Pays")["ref"], status="failed"
    )
    ana, bo = team.open("/triage/WEB-T1"), team.open("/triage/WEB-T1", "bo", tolerate=["400"])
    listed = fall_behind(team.open("/triage", "bo"))
    for page, cause in ((ana, "Flaky"), (bo, "Test bug")):
        page.get_by_label("Cause").select_option(label=cause)
        page.get_by_label("Note").fill(f"{cause}, I think")
    press(ana, "Settle")
    expect(ana.get_by_text("Failures settled: 1.")).to_be_visible()
    press(bo, "Settle")
    expect(bo.get_by_text("has been triaged already")).to_be_visible()
    expect(bo.get_by_label("Note")).to_have_value("Test bug, I think")

    listed.get_by_label("Select WEB-T1").check()
    listed.get_by_label("Cause").select_option(label="Environment")
    press(listed, "Settle")
    expect_refusal(listed, "1 left unchanged")


def test_a_new_bug_takes_the_chosen_cause_and_the_ticked_case(team, boss):
    fail_together(boss)
    ana = team.open("/triage/WEB-G1")
    ana.get_by_label("Select WEB-T2").check()
    ana.get_by_label("Cause").select_option(label="Test bug")
    press(ana, "File a new bug", "")
    expect(ana.get_by_role("heading", level=1)).to_have_text(boss.get_case(ref="WEB-T2")["title"])
    (result,) = boss.list_results(ref="WEB-T2")["items"]
    assert (result["failure_kind"], result["bug"]) == ("test_bug", "WEB-1")


def test_a_ticked_case_that_another_settles_does_not_become_all_cases(team, boss):
    fail_together(boss, cases=7)
    ana, bo = team.open("/triage/WEB-G1", tolerate=["400"]), team.open("/triage/WEB-G1", "bo")
    for page in (ana, bo):
        page.get_by_label("Select WEB-T2").check()
        page.get_by_label("Cause").select_option(label="Flaky")
    press(bo, "Settle")
    expect(bo.get_by_text("Failures settled: 1.")).to_be_visible()
    team.wait(minutes=1)
    refresh(ana)
    press(ana, "Settle")
    expect(ana.get_by_text("Not part of WEB-G1: WEB-T2.")).to_be_visible()
    assert boss.get_task(task_id="failure_triage:WEB-G1")["task"]["count"] == 6


def test_two_people_asking_for_cover_make_one_case(team, boss):
    boss.create_feature(project="WEB", name="Search")
    ana, bo = (team.open("/projects/WEB/test-next", name) for name in ("ana", "bo"))
    press(ana, "Ask Any agent to cover it")
    expect(ana.get_by_text("A new case is in the inbox.")).to_be_visible()
    press(bo, "Ask Any agent to cover it")
    expect_refusal(bo, "WEB-T1 already covers Search")
    assert Case.objects.count() == 1


def test_a_form_is_sent_once_however_slow_the_server_is(team, boss):
    boss.pool_issue()
    ana, sent = team.open("/issues/WEB-1"), []
    # A reply with no content leaves the page as one that has yet to come does.
    ana.route("**/threads/WEB-1", lambda route: (sent.append(route), route.fulfill(status=204)))
    ana.get_by_label("Comment on WEB-1").fill("Once")
    for _ in range(2):
        press(ana, "Comment")
        team.wait(seconds=5)
        refresh(ana)
    assert len(sent) == 1


def test_a_double_click_does_not_press_what_came_in_its_place(team, boss):
    task_id = boss.pool_issue()
    ana = team.open("/issues/WEB-1")
    press(ana, "Pin to the top")
    ana.get_by_role("button", name="Unpin").hover()
    ana.mouse.down(click_count=2)
    ana.mouse.up(click_count=2)
    refresh(ana)
    assert boss.get_task(task_id=task_id)["task"]["pinned"]


def test_an_answer_on_the_board_outlasts_the_sign_in(team, boss, alpha):
    task_id = boss.pool_issue()
    attempt(alpha, task_id, "release", question="Euros or pounds?")
    ana = fall_behind(team.open("/board", tolerate=["401", "403"]))
    Session.objects.all().delete()
    answer(ana, "WEB-1", "Euros")
    ana.get_by_label("Username").fill("ana")
    ana.get_by_label("Password").fill(PASSWORD)
    ana.keyboard.press("Enter")
    press(ana, "Send it now")
    expect(ana.get_by_text("Requeued bug:WEB-1.")).to_be_visible()
    assert answers(boss, task_id) == ["Euros"]


def test_each_question_is_shown_whole_and_answered_by_itself(team, clock, boss, alpha):
    failed = [park(boss, alpha, clock) for _ in range(4)]
    asked = {boss.pool_issue(): f"{'Some background. ' * 60}Is it {n}?" for n in ("one", "two")}
    for task_id, question in asked.items():
        attempt(alpha, task_id, "release", question=question)
    ana, bo = team.open("/inbox?view=parked"), team.open("/board", "bo")
    for page in (ana, bo):
        for question in asked.values():
            expect(page.get_by_text(question)).to_be_visible()

    ana.get_by_label("Select all", exact=True).check()
    press(ana, "Requeue", "Try again")
    expect(ana.get_by_role("alert")).to_contain_text("needs an answer of its own")
    assert sorted(boss.inbox()) == failed
    answer(ana, "WEB-5", "One")
    answer(bo, "WEB-6", "Two")
    expect(bo.get_by_text("Nothing needs you")).to_be_attached()
    assert [answers(boss, task_id) for task_id in asked] == [["One"], ["Two"]]


def test_a_phone_shows_who_holds_a_task(team, boss, alpha):
    alpha.claim_task(task_id=boss.pool_issue())
    ana = team.open("/inbox?view=all", viewport={"width": 360, "height": 740})
    expect(ana.get_by_text("Held by alpha").filter(visible=True)).to_have_count(1)
