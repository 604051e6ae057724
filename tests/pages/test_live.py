"""Polling disturbs nothing, and copes with a hidden tab, a lost server and an ended sign-in."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from tests.pages.busy_day import attempt
from tests.pages.looking import refresh
from tests.support.installation import PASSWORD

pytestmark = pytest.mark.only_on("sqlite")


def test_what_the_reader_is_doing_survives_as_rows_move(boss, alpha, browse):
    for number in range(30):
        boss.create_issue(project="WEB", title=f"Fault {number}")
    alpha.start_work(target="WEB-15")
    page = browse("/issues", viewport={"width": 1200, "height": 500})
    page.get_by_label("Select WEB-14").check()
    page.get_by_role("button", name="In execution").click()
    page.get_by_role("button", name="Request release").focus()
    page.evaluate("""() => {
        getSelection().selectAllChildren(document.querySelector(".card:popover-open .mono"));
        window.dots = document.querySelector(".dots circle").getAnimations()[0];
    }""")

    boss.update_issue(ref="WEB-15", title="Renamed, so it moves to the top")
    boss.update_issue(ref="WEB-2", title="So does this")
    refresh(page)

    expect(page.locator("tbody tr").nth(1)).to_contain_text("Renamed")
    expect(page.get_by_role("button", name="Request release")).to_be_focused()
    expect(page.get_by_label("Select WEB-14")).to_be_checked()
    assert page.evaluate("getSelection().toString()") == "s1"
    assert page.evaluate("dots === document.querySelector('.dots circle').getAnimations()[0]")


def test_a_half_typed_answer_and_the_scroll_position_survive(boss, alpha, browse):
    attempt(alpha, boss.pool_issue(), "release", question="Which?")
    page = browse("/board", viewport={"width": 1200, "height": 300})
    page.get_by_label("Answer for WEB-1").press_sequentially("The sec")
    page.evaluate("scrollTo(0, 120)")
    attempt(alpha, boss.pool_issue(), "release", question="And this?")
    refresh(page)
    expect(page.locator("#needs-you li")).to_have_count(2)
    assert page.evaluate("scrollY") == 120
    page.keyboard.type("ond")
    expect(page.get_by_label("Answer for WEB-1")).to_have_value("The second")


def test_a_hidden_tab_stops_polling_and_catches_up_when_shown(boss, browse):
    page = browse("/healthz", tolerate=["404"])
    page.clock.install()
    page.goto("/board")
    set_hidden = """(value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    page.evaluate(set_hidden, True)
    page.evaluate("window.polls = 0; addEventListener('htmx:beforeSend', () => polls++)")
    boss.pool_issue(title="Filed meanwhile")
    page.clock.run_for(20_000)
    assert page.evaluate("polls") == 0
    page.evaluate(set_hidden, False)
    expect(page.locator("#up-next")).to_contain_text("Filed meanwhile")


def test_an_ended_sign_in_leads_to_the_sign_in_page_and_back(boss, browse):
    page = browse("/inbox?view=parked")
    Session.objects.all().delete()
    page.get_by_label("Username").fill("ana")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing is parked")).to_be_visible()


def test_buttons_still_work_after_a_new_sign_in_elsewhere(boss, alpha, browse):
    attempt(alpha, boss.pool_issue(), "complete")
    page = browse("/board")
    page.context.clear_cookies(name="csrftoken")
    refresh(page)
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("Accepted WEB-1.")).to_be_visible()


def test_a_page_says_when_its_issue_is_deleted(boss, browse):
    boss.pool_issue()
    page = browse("/issues/WEB-1", tolerate=["404"])
    boss.delete_issue(ref="WEB-1")
    expect(page.get_by_text("There is no issue WEB-1.")).to_be_visible()


@pytest.mark.slow
def test_the_board_says_that_the_server_is_gone_and_catches_up(installation, browse):
    key = installation.owner_key()
    server = installation.serve()
    page = browse(f"{installation.url}/board", None, tolerate=["ERR_", "htmx:"])
    page.get_by_label("Username").fill("ana")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{installation.url}/board")
    page.evaluate("window.loadedOnce = true")

    server.terminate()
    server.wait()
    expect(page.get_by_role("alert")).to_contain_text("Lost the server")

    installation.serve()
    installation.request("POST", "/api/v1/projects", key, {"key": "WEB", "name": "Web"})
    issue = {"title": "Filed meanwhile", "assignee": "any_agent"}
    installation.request("POST", "/api/v1/projects/WEB/issues", key, issue)
    expect(page.locator("#up-next")).to_contain_text("Filed meanwhile")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert page.evaluate("window.loadedOnce")
