"""The main path in Firefox, and by keyboard alone."""

import os
import shutil

import pytest
from playwright.sync_api import expect

from dibs import Client
from tests.conftest import skip_without
from tests.pages.firefox import ENTER, started
from tests.support.installation import PASSWORD
from tests.support.services import eventually
from tracker.models import Comment
from workspaces.membership import first_owner_token

pytestmark = [pytest.mark.slow, pytest.mark.only_on("sqlite")]
MOST_TABS = 80
HAS_FOCUS = "(element) => element === document.activeElement"
SHOWS_FOCUS = "(element) => getComputedStyle(element).outlineStyle !== 'none'"


@pytest.fixture
def firefox(tmp_path):
    names = (os.environ.get("DIBS_TEST_FIREFOX", ""), "firefox-esr", "firefox")
    program = next(filter(None, map(shutil.which, names)), None) or skip_without("Firefox")
    with started(program, tmp_path) as browser:
        yield browser


def test_the_main_path_in_firefox(live_url, boss, alpha, firefox):
    def press(name, within=""):
        firefox.click(f"{within}//button[normalize-space() = '{name}']")

    def see(text, within="//main"):
        firefox.find(f"{within}[contains(., '{text}')]")

    firefox.go(f"{live_url}/issues/new")
    firefox.type("username", "ana")
    firefox.type("password", PASSWORD + ENTER)
    firefox.type("title", "The cart is empty" + ENTER)
    see("The cart is empty", "//h1")

    firefox.go(f"{live_url}/issues")
    firefox.click("//*[@aria-label = 'Select WEB-1']")
    firefox.send("Refresh")
    see("1 selected")
    press("Assignee")
    press("Any agent")
    press("Any agent", "//dialog")
    see("Changed: 1 of 1.")

    firefox.go(f"{live_url}/board")
    lease = alpha.claim_next_task()["lease"]
    see("The cart is empty", "//*[@id = 'leases']")
    alpha.update(lease, "complete", note="Fixed")
    press("Accept")
    see("Accepted WEB-1.")

    firefox.go(f"{live_url}/issues/WEB-1")
    firefox.type("text", "Half a thought")
    firefox.send("DeleteAllCookies")
    see("Your sign-in has ended")
    press("Comment")
    firefox.type("username", "ana")
    firefox.type("password", PASSWORD + ENTER)
    press("Send it now")
    eventually(lambda: Comment.objects.filter(text="Half a thought").exists(), what="the comment")
    assert boss.get_issue(ref="WEB-1")["status"] == "done"


def tab_to(page, target):
    """Press Tab until it has the focus, which must show."""
    expect(target).to_be_visible()
    for _ in range(MOST_TABS):
        if target.evaluate(HAS_FOCUS):
            assert target.evaluate(SHOWS_FOCUS)
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {target}")


def test_the_main_path_by_keyboard_alone(browse, live_url):
    page = browse(f"/join/{first_owner_token()}", username=None)

    def fill(label, text):
        tab_to(page, page.get_by_label(label, exact=True))
        page.keyboard.type(text)

    def go(keys, path):
        page.keyboard.type(keys)
        page.wait_for_url(f"**{path}")

    def press(name, within=page):
        tab_to(page, within.get_by_role("button", name=name).first)
        page.keyboard.press("Enter")

    fill("Username", "ana")
    fill("Password", PASSWORD)
    fill("Password again", PASSWORD)
    go("\n", "/board")
    go("gp", "/projects")
    go("c", "/projects/new")
    fill("Key", "WEB")
    fill("Name", "Web shop")
    go("\n", "/projects/WEB")
    go("gi", "/issues")
    go("c", "/issues/new")
    fill("Title", "The cart is empty")
    fill("Assignee", "Any")
    press("Create")
    page.wait_for_url("**/issues/WEB-1")
    go("gs", "/settings")
    tab_to(page, page.get_by_role("link", name="Keys"))
    go("\n", "/settings/keys")
    go("c", "/settings/keys/new")
    fill("Agent's name", "builder\n")

    with Client(live_url, page.locator("#secret").inner_text()) as agent:
        page.wait_for_load_state()
        go("gb", "/board")
        agent.update_task_lease(agent.claim_next_task()["lease"], "release", question="Which cart?")
        fill("Answer for WEB-1", "The guest's")
        page.keyboard.press("Control+Enter")
        expect(page.get_by_label("Answer for WEB-1")).to_be_hidden()
        page.wait_for_load_state()
        lease = agent.claim_task("bug:WEB-1")["lease"]
        agent.update_task_lease(lease, "complete", note="Fixed")
        press("Accept")
        expect(page.get_by_text("Accepted WEB-1.")).to_be_visible()
        assert agent.call("get_issue", ref="WEB-1")["status"] == "done"
