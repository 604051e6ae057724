"""What a person typed outlasts their sign-in, their token and a switch of workspace."""

import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from playwright.sync_api import expect

from tests.pages.looking import accessibility_faults, scrolls_sideways, stop_polling
from tests.support.factories import MemberFactory, make_api
from tests.support.installation import PASSWORD
from tracker.models import Comment, Issue
from workspaces.models import User

TEXT = '\nFirst line, with <b> & "quotes"\n\nДругая строка'
OURS = {"Origin": "http://testserver"}


def sign_in(page, name, password=PASSWORD):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def new_issue(team, name, text=TEXT):
    page = team.open("/issues/new", name, tolerate=["403", "400"])
    page.get_by_label("Title").fill(f"From {name}")
    page.get_by_label("Description").fill(text)
    return page


def send(page):
    page.get_by_label("Title").press("Enter")


def sign_in_beside(page, name):
    tab = page.context.new_page()
    tab.goto("/login")
    sign_in(tab, name)
    tab.wait_for_url("**/board")
    tab.close()


@pytest.mark.slow
def test_a_form_sent_after_the_sign_in_ran_out_is_kept_for_its_writer(team):
    dev, eve = new_issue(team, "dev"), new_issue(team, "eve")
    team.wait(days=15)

    send(dev)
    expect(dev.get_by_text("Your sign-in has ended")).to_be_visible()
    assert (accessibility_faults(dev), scrolls_sideways(dev)) == ([], False)
    sign_in(dev, "dev", "mistyped")
    expect(dev.get_by_text("do not match")).to_be_visible()
    sign_in(dev, "dev")
    press(dev, "Send it now")
    dev.wait_for_url("**/issues/WEB-1")

    send(eve)
    sign_in(eve, "ana")
    expect(eve.get_by_text("filled in by someone else")).to_be_visible()
    expect(eve.get_by_label("Description")).to_have_value(TEXT)
    assert list(Issue.objects.values_list("title", "description")) == [("From dev", TEXT)]


@pytest.mark.slow
def test_a_form_too_large_for_a_stranger_is_sent_by_a_reload(team):
    page = new_issue(team, "dev", "long " * 30_000)
    team.wait(days=15)
    send(page)
    expect(page.get_by_text("keep it open")).to_be_visible()
    sign_in_beside(page, "dev")
    page.reload()
    press(page, "Send it now")
    page.wait_for_url("**/issues/WEB-1")
    assert Issue.objects.get().description == "long " * 30_000


@pytest.mark.slow
def test_a_poll_leaves_only_the_page_on_which_nothing_is_typed(team, boss):
    boss.pool_issue()
    writer, reader = team.open("/issues/WEB-1", "dev"), team.open("/issues/WEB-1", "eve")
    writer.get_by_label("Comment on WEB-1").fill("Half a thought")
    team.wait(days=15)
    reader.wait_for_url("**/login?next=/issues/WEB-1")
    expect(writer.get_by_text("Your sign-in has ended")).to_be_visible()

    sign_in_beside(writer, "dev")
    expect(writer.get_by_text("Your sign-in has ended")).to_be_hidden()
    press(writer, "Comment")
    expect(writer.locator("#thread")).to_contain_text("Half a thought")


@pytest.mark.slow
def test_a_page_with_text_stays_when_another_deletes_its_issue(team, boss):
    boss.pool_issue()
    dev = team.open("/issues/WEB-1", "dev", tolerate=["404"])
    dev.get_by_label("Comment on WEB-1").fill("Half a thought")
    ana = team.open("/issues", "ana")
    boss.delete_issue(ref="WEB-1")
    expect(ana.get_by_text("No issues yet")).to_be_visible()
    expect(dev.get_by_text("so that you can copy your text")).to_be_visible()
    expect(dev.get_by_label("Comment on WEB-1")).to_have_value("Half a thought")


@pytest.mark.slow
def test_a_stale_token_keeps_the_text_and_the_way_back(team, boss):
    boss.pool_issue()
    page = team.open("/issues/WEB-1", "dev", tolerate=["403"])
    stop_polling(page)
    page.get_by_label("Comment on WEB-1").fill("Still here")
    page.context.clear_cookies(name="csrftoken")
    press(page, "Comment")
    press(page, "Send it now")
    expect(page.locator("#thread")).to_contain_text("Still here")


@pytest.mark.slow
def test_a_form_goes_only_to_the_workspace_that_it_was_written_in(team, boss):
    other = make_api("manage", member__role="owner", member__workspace__slug="side")
    other.create_project(key="WEB", name="Another web")
    for api in (boss, other):
        api.pool_issue()
    pages = {}
    for name in ("dev", "eve"):
        MemberFactory(workspace=other.agent.workspace, user=User.objects.get(username=name))
        pages[name] = team.open("/issues/WEB-1", name, tolerate=["403"])
        pages[name].get_by_label("Comment on WEB-1").fill(f"By {name}")
    tab = pages["dev"].context.new_page()
    tab.goto("/board")
    press(tab, "Default: workspace and account")
    press(tab, "Side")
    expect(pages["dev"].get_by_text("Another tab has switched")).to_be_visible()
    tab.close()
    boss.remove_member(username="eve")

    for page in pages.values():
        press(page, "Comment")
    expect(pages["eve"].get_by_label("Text")).to_have_value("By eve")
    press(pages["dev"], "Switch back to Default")
    press(pages["dev"], "Send it now")
    expect(pages["dev"].locator("#thread")).to_contain_text("By dev")
    assert list(Comment.objects.values_list("issue__workspace__slug", "text")) == [
        ("default", "By dev")
    ]


@pytest.mark.slow
def test_a_chosen_file_outlasts_the_sign_in(team):
    page = team.open("/projects/WEB/upload", "ana", tolerate=["403"])
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"title\nFrom a file\n"}
    page.locator("[type=file]").set_input_files(file)
    expect(page.locator("#outcome")).to_contain_text("Preview")
    Session.objects.all().delete()
    press(page, "Import")
    expect(page.get_by_text("Your sign-in has ended")).to_be_visible()
    sign_in_beside(page, "ana")
    press(page, "Import")
    expect(page.get_by_role("link", name="See the issues")).to_be_visible()
    assert Issue.objects.get().title == "From a file"


def test_admins_forms_are_kept_too(db):
    page = Client().post("/admin/tracker/issue/add/", {"title": "Typed in admin"}, headers=OURS)
    assert 'name="unsent.title" value="Typed in admin"' in page.text


@pytest.mark.parametrize(
    ("origin", "field"),
    [("https://elsewhere.example", "title"), ("null", "title"), (OURS["Origin"], "new_password1")],
)
def test_neither_another_sites_form_nor_a_password_is_handed_back(ana, origin, field):
    strict = Client(enforce_csrf_checks=True)
    strict.cookies = ana.cookies
    for client in (strict, Client()):
        reply = client.post("/issues/new", {field: "Planted"}, headers={"Origin": origin})
        assert (reply.status_code in (302, 403), "Planted" in reply.text) == (True, False)


def test_a_form_is_never_offered_to_another_site(ana):
    carried = {"unsent": "//elsewhere.example/", "unsent.came_from": "https://elsewhere.example/"}
    assert 'elsewhere.example/">Discard' not in (
        page := ana.post("/login/resume", carried, headers=OURS).text
    )
    assert 'id="send-again" class="stack" method="post" action="/board"' in page
