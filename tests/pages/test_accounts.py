import pytest
from django.core.management import call_command
from django.test import Client
from playwright.sync_api import expect

from tests.pages.looking import accessibility_faults, text_of
from tests.support.factories import MemberFactory, WorkspaceFactory
from tests.support.installation import PASSWORD
from workspaces import membership
from workspaces.models import Member, User

NEW_ACCOUNT = {"username": "noor", "password1": PASSWORD, "password2": PASSWORD}


def sign_in(client, password=PASSWORD, **more):
    return client.post("/login", {"username": "ana", "password": password, **more})


def test_the_first_link_makes_the_owner_once(browse):
    link = f"/join/{membership.first_owner_token()}"
    page = browse(link, username=None, tolerate=["404"])
    assert accessibility_faults(page) == []
    page.get_by_label("Username").fill("noor")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    expect(page.get_by_role("heading", name="Agent work board")).to_be_visible()
    assert Member.objects.get(user__username="noor").role == "owner"

    page.get_by_role("button", name="workspace and account").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert accessibility_faults(page) == []
    page.goto(link)
    expect(page.get_by_role("heading", name="This link no longer works")).to_be_visible()


def test_signing_in_returns_to_the_page_that_was_asked_for(client, boss):
    assert client.get("/board?x=1").url == "/login?next=/board%3Fx%3D1"
    assert sign_in(client, next="/board?x=1").url == "/board?x=1"
    assert sign_in(client, next="https://elsewhere.example/").url == "/board"


def test_five_wrong_passwords_lock_out_the_right_one_for_a_while(client, boss, clock):
    for _ in range(4):
        assert "do not match" in text_of(sign_in(client, "wrong"))
    assert sign_in(client, "wrong").status_code == 429
    locked = sign_in(client)
    assert (locked.status_code, "paused for 5 min" in text_of(locked)) == (429, True)
    clock.advance(minutes=6)
    assert sign_in(client).url == "/board"


@pytest.mark.parametrize("username", ["a" * 300, "a\0b", ""])
def test_an_impossible_name_is_marked(client, db, username):
    assert 'aria-invalid="true"' in sign_in(client, username=username).text


def test_a_mistake_in_joining_keeps_the_link_and_makes_no_account(client, boss):
    token = membership.invite(boss.agent.workspace, "qa", boss.agent.member)[1]
    for mistake in ({"username": "ANA"}, {"password1": "short", "password2": "short"}):
        assert client.post(f"/join/{token}", NEW_ACCOUNT | mistake).status_code == 400
    assert User.objects.count() == 1
    assert client.post(f"/join/{token}", NEW_ACCOUNT).url == "/board"
    assert Member.objects.get(user__username="noor").role == "qa"


def test_an_account_joins_a_second_workspace_and_switches_back(ana):
    host = MemberFactory(workspace__slug="second", role="owner")
    token = membership.invite(host.workspace, "developer", host)[1]
    assert "Join as ana" in text_of(ana.get(f"/join/{token}"))
    assert ana.post(f"/join/{token}", follow=True).wsgi_request.workspace.slug == "second"
    switched = ana.post("/workspace", {"workspace": "default"}, follow=True)
    assert switched.wsgi_request.workspace.slug == "default"
    assert ana.post("/workspace", {"workspace": WorkspaceFactory(slug="x").slug}).status_code == 404


def test_a_form_left_open_cannot_write_to_the_workspace_switched_to(ana):
    MemberFactory(workspace__slug="second", user=User.objects.get(username="ana"))
    strict = Client(enforce_csrf_checks=True)
    strict.cookies = ana.cookies
    token = {"csrfmiddlewaretoken": str(strict.get("/projects/new").context["csrf_token"])}
    assert strict.post("/workspace", {"workspace": "second", **token}).status_code == 302
    assert strict.post("/projects/new", {"key": "API", "name": "API", **token}).status_code == 403


def test_a_member_does_not_use_up_an_invitation(ana, boss):
    token = membership.invite(boss.agent.workspace, "qa", boss.agent.member)[1]
    assert "already a member" in text_of(ana.post(f"/join/{token}"))
    assert membership.find_invitation(token)


def test_a_removed_member_sees_nothing(boss, alpha, signed_in):
    dev = signed_in("dev")
    boss.remove_member(username="dev")
    response = dev.get("/board")
    assert (response.status_code, "no workspace" in text_of(response)) == (403, True)


def lock_out(client):
    for _ in range(5):
        sign_in(client, "wrong")
    assert sign_in(client).status_code == 429


@pytest.mark.parametrize("password", [PASSWORD, "wrong"])
def test_trying_during_a_lock_out_does_not_prolong_it(client, boss, clock, password):
    lock_out(client)
    clock.advance(minutes=4)
    assert sign_in(client, password).status_code == 429
    clock.advance(seconds=61)
    assert sign_in(client).url == "/board"


@pytest.mark.parametrize("route", ["command", "admin", "own page"])
def test_a_new_password_ends_that_persons_lock_out(client, boss, signed_in, monkeypatch, route):
    new, user = "another long phrase", boss.agent.member.user
    MemberFactory(user__username="root", user__is_staff=True, user__is_superuser=True)
    elsewhere = signed_in("ana")
    lock_out(client)
    for _ in range(5):
        sign_in(client, "wrong", username="root")
    if route == "command":
        monkeypatch.setattr("getpass.getpass", lambda prompt: new)
        call_command("changepassword", "ana")
    elif route == "admin":
        typed = {"password1": new, "password2": new, "usable_password": "true"}
        signed_in("root").post(f"/admin/workspaces/user/{user.pk}/password/", typed)
    else:
        typed = {"old_password": PASSWORD, "new_password1": new, "new_password2": new}
        elsewhere.post("/settings/password", typed)
    assert sign_in(client, username="root").status_code == 429
    assert sign_in(client, new).url == "/board"
