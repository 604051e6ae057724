"""Each dialog about a member or a key says what will happen, and then that happens."""

import pytest
from playwright.sync_api import expect

from tests.pages.looking import refresh, text_of
from tests.support.factories import MemberFactory
from tests.support.installation import PASSWORD
from workspaces import membership


def ask(page, person, action):
    page.get_by_role("button", name=f"Actions for {person}").click()
    page.get_by_role("button", name=action, exact=True).click()
    return page.get_by_role("dialog")


@pytest.mark.slow
def test_removing_a_member_says_where_their_work_goes(team, boss, alpha):
    boss.pool_issue(assignee="user:dev")
    ana, eve = team.open("/settings/members", "ana"), team.open("/issues?assignee=none", "eve")
    alpha.claim_task(task_id=boss.pool_issue(assignee="agent:alpha"))
    refresh(ana)
    dialog = ask(ana, "dev", "Remove")
    expect(dialog).to_contain_text("1 hold will end.")
    expect(dialog).to_contain_text("1 issue assigned to dev will be unassigned.")
    expect(dialog).to_contain_text("1 issue assigned to those agents will go to Any agent.")
    dialog.get_by_role("button", name="Remove").click()
    expect(eve.get_by_label("Select WEB-1")).to_be_visible()
    assert boss.inbox() == ["bug:WEB-2"]


@pytest.mark.slow
@pytest.mark.parametrize("path", ["/settings/keys?q=alpha", "/agents/alpha"])
def test_revoking_an_only_key_says_that_its_holds_end(team, boss, alpha, path):
    alpha.claim_task(task_id=boss.pool_issue())
    dev, eve = team.open(path, "dev"), team.open("/inbox", "eve")
    dev.locator("[action*='/keys/']").get_by_role("button", name="Revoke").click()
    expect(dev.get_by_role("dialog")).to_contain_text("1 hold will end")
    dev.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(eve.get_by_role("link", name="A fault")).to_be_visible()


def test_only_a_demotion_warns_of_invitations(ana):
    admin = MemberFactory(role="admin", user__username="bo")
    membership.invite(admin.workspace, "qa", admin)
    (row,) = ana.get("/settings/members?q=bo").context["listing"].rows
    warned = [role for role, follows in row.role_changes if "1 open invitation" in follows]
    assert warned == ["developer", "qa"]


@pytest.mark.parametrize("reads_it", [True, False])
def test_you_have_left_is_said_to_nobody_else(boss, alpha, signed_in, reads_it):
    browser = signed_in("dev")
    left = browser.post("/settings/members/remove", {"username": "dev"}, follow=reads_it)
    if reads_it:
        assert "You have left Default." in text_of(left)
    else:
        del browser.cookies["dibs_session"]
    board = browser.post("/login", {"username": "ana", "password": PASSWORD}, follow=True)
    assert (board.wsgi_request.path, "You have left" in board.text) == ("/board", False)
