"""Ticks stay while the list changes under them, and can reach every row that matches."""

import pytest
from playwright.sync_api import expect

from tests.pages.looking import accessibility_faults, refresh, scrolls_sideways
from tracker.models import Issue

pytestmark = pytest.mark.slow


@pytest.fixture
def sixty(boss):
    rows = "".join(f"Fault {number},low\n" for number in range(1, 61))
    boss.import_issues(project="WEB", file=f"title,priority\n{rows}Other,high\n".encode())


def choose(page, menu, item):
    page.locator("#bulk").get_by_role("button", name=menu).click()
    page.get_by_role("button", name=item, exact=True).click()


def test_all_that_match_are_those_that_matched_at_the_click(team, sixty, boss):
    ana = team.open("/issues?priority=low", "ana")
    expect(ana.get_by_text("1–50 of 60")).to_be_visible()
    ana.get_by_label("Select all").check()
    ana.get_by_role("button", name="Select all 60 that match").click()
    expect(ana.locator("#bulk output")).to_have_text("60 selected, 10 on other pages")
    assert (accessibility_faults(ana), scrolls_sideways(ana)) == ([], False)

    dev = team.open("/issues?priority=high", "dev")
    dev.get_by_label("Select WEB-61").check()
    choose(dev, "Priority", "Low")
    expect(ana.get_by_text("1–50 of 61")).to_be_visible()
    choose(ana, "Priority", "Critical")
    expect(ana.get_by_text("Changed: 60 of 60.")).to_be_visible()
    assert [issue.ref for issue in Issue.objects.exclude(priority="critical")] == ["WEB-61"]
    expect(ana.locator("#bulk")).to_be_hidden()


def test_ticks_survive_polls_reloads_and_paging_but_not_their_rows(team, sixty, boss):
    ana, dev = team.open("/issues?sort=-created", "ana"), team.open("/issues/new", "dev")
    for ref in ("WEB-12", "WEB-30", "WEB-40"):
        ana.get_by_label(f"Select {ref}").check()
    dev.get_by_label("Title").fill("Pushes WEB-12 to the next page")
    dev.keyboard.press("Enter")
    dev.wait_for_url("**/issues/WEB-62")
    expect(ana.locator("#bulk output")).to_have_text("3 selected, 1 on other pages")
    boss.update_issue(ref="WEB-30", status="done")
    refresh(ana)
    expect(ana.locator("#bulk output")).to_have_text("2 selected")

    ana.reload()
    expect(ana.get_by_label("Select WEB-40")).to_be_checked()
    ana.get_by_role("link", name="Next", exact=True).click()
    ana.get_by_label("Select WEB-1", exact=True).check()
    choose(ana, "Priority", "Critical")
    expect(ana.get_by_text("Changed: 3 of 3.")).to_be_visible()
    changed = {issue.ref for issue in Issue.objects.filter(priority="critical")}
    assert changed == {"WEB-1", "WEB-12", "WEB-40"}
    expect(ana.locator("#bulk")).to_be_hidden()


def test_a_status_is_not_given_to_rows_that_were_taken_or_handed_in_unseen(
    team, sixty, boss, alpha
):
    ana = team.open("/issues?sort=-created", "ana")
    ana.get_by_label("Select all").check()
    ana.get_by_role("button", name="Select all 61 that match").click()
    expect(ana.locator("#bulk output")).to_have_text("61 selected, 11 on other pages")
    alpha.start_work(target="WEB-1")
    boss.update_issue(ref="WEB-2", status="in_review")
    alpha.start_work(target="WEB-61")
    expect(ana.get_by_role("row", name="WEB-61")).to_contain_text("In execution")

    choose(ana, "Status", "Cancelled")
    ana.get_by_role("dialog").get_by_role("button", name="Cancelled").click()
    expect(ana.get_by_text("Changed: 59 of 61.")).to_be_visible()
    expect(ana.get_by_role("alert")).to_contain_text("WEB-1 has other holders than you were shown")
    expect(ana.get_by_role("alert")).to_contain_text("WEB-2 is in review now")
    assert {issue.ref for issue in Issue.objects.exclude(status="cancelled")} == {"WEB-1", "WEB-2"}


def test_another_filter_keeps_no_tick_that_it_hides(team, sixty):
    page = team.open("/issues")
    page.get_by_label("Select WEB-61").check()
    page.get_by_label("Select WEB-60").check()
    page.get_by_label("Priority", exact=True).select_option("low")
    expect(page.locator("#bulk output")).to_have_text("1 selected")
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_label("Select WEB-60")).not_to_be_checked()


@pytest.mark.only_on("sqlite")
def test_at_1024_px_status_stays_and_an_empty_column_goes(team, boss, alpha):
    boss.pool_issue()
    page = team.open("/issues", viewport={"width": 1024, "height": 700})
    headings = page.get_by_role("columnheader")
    expect(headings).to_have_text(["", "Ref", "Title", "Priority", "Status", "Assignee"])
    alpha.claim_next_task()
    expect(headings).to_have_text(["", "Ref", "Title", "Execution", "Priority", "Status"])
