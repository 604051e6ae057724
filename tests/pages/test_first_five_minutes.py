"""Whole journeys in Chromium: a new server to a finished task, and what each role is offered."""

import pytest
from playwright.sync_api import expect

from dibs import Client
from tests.support.factories import MemberFactory
from tests.support.installation import PASSWORD
from workspaces.membership import first_owner_token


def join(browse, link, username):
    page = browse(link, username=None)
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Agent work board")
    return page


def click(page, name, role="link"):
    page.get_by_role(role, name=name).first.click()


def test_from_an_empty_server_to_a_finished_task(browse, live_url):
    page = join(browse, f"/join/{first_owner_token()}", "ana")
    click(page, "New project")
    page.get_by_label("Key", exact=True).fill("WEB")
    page.get_by_label("Name", exact=True).fill("Web shop")
    page.keyboard.press("Enter")
    page.wait_for_url("**/projects/WEB")
    click(page, "Board")
    click(page, "File an issue")
    page.get_by_label("Title").fill("The cart is empty")
    page.keyboard.press("Enter")
    page.wait_for_url("**/issues/WEB-1")

    click(page, "Agents")
    click(page, "Make a key")
    page.get_by_label("Agent's name").fill("builder")
    click(page, "Make key", "button")
    expect(page.locator("#first-call")).to_contain_text("Waiting")
    with Client(live_url, page.locator("#secret").inner_text()) as agent:
        lease = agent.claim_next_task()["lease"]
        expect(page.locator("#first-call")).to_contain_text("builder is connected")
        expect(page.locator("#secret")).to_be_visible()
        click(page, "Board")
        expect(page.locator("#leases")).to_contain_text("The cart is empty")
        agent.update_task_lease(lease, "complete", note="Fixed")
        click(page, "Accept", "button")
        expect(page.locator("#needs-you")).to_be_hidden()
        assert agent.call("get_issue", ref="WEB-1")["status"] == "done"


@pytest.mark.only_on("sqlite")
def test_an_invited_person_joins_and_is_removed_after_a_question(browse, boss):
    page = browse("/settings/members")
    page.get_by_label("Invite as").select_option("qa")
    click(page, "Invite by link", "button")
    join(browse, page.locator("#invitation-link").inner_text(), "kim").close()
    click(page, "Actions for kim", "button")
    click(page, "Remove", "button")
    expect(page.get_by_role("dialog")).to_contain_text("Remove kim?")
    assert boss.list_members()["items"][1]["role"] == "qa"
    click(page.get_by_role("dialog"), "Remove", "button")
    expect(page.get_by_text("Member removed.")).to_be_visible()
    assert len(boss.list_members()["items"]) == 1


@pytest.mark.only_on("sqlite")
def test_cases_are_ticked_and_assigned_to_any_agent(browse, boss):
    for title in ("Pays", "Refunds", "Searches"):
        boss.create_case(project="WEB", title=title)
    page = browse("/cases")
    page.get_by_label("Select all").check()
    page.get_by_label("Select WEB-T2").uncheck()
    click(page, "Assign", "button")
    expect(page.get_by_text("Assigned: 2 of 2.")).to_be_visible()
    assert len(boss.inbox()) == 2


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(
    ("role", "administers", "manages_owners", "builds"),
    [("owner", 1, 1, 1), ("admin", 1, 0, 1), ("developer", 0, 0, 1), ("qa", 0, 0, 0)],
)
@pytest.mark.slow
def test_each_role_is_offered_what_it_may_do(
    browse, alpha, role, administers, manages_owners, builds
):
    MemberFactory(role=role, user__username="kim")
    page = browse("/settings", "kim", tolerate=["403"])

    def offered(path, name, role="button"):
        page.goto(path)
        return page.get_by_role(role, name=name, exact=True).count()

    assert offered("/settings", "Save") == offered("/settings", "Logs", "link") == administers
    assert offered("/settings/members", "Invite by link") == administers
    assert offered("/settings/members", "Actions for ana") == manages_owners
    assert offered("/agents/alpha", "Disable") == administers
    assert offered("/agents/boss", "Disable") == offered("/agents/boss", "Revoke") == manages_owners
    assert offered("/projects", "New project", "link") == builds
    assert (
        offered("/settings/keys", "New key", "link") == offered("/cases", "New case", "link") == 1
    )
    assert page.goto("/settings/logs").status == (200 if administers else 403)
