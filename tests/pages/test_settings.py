"""General settings, members, one's password and Logs."""

import csv
import io
import re

import pytest
from django.test import Client

from claims.sweep import sweep
from tests.pages.looking import text_of
from tests.support.factories import MemberFactory, make_api
from tests.support.installation import PASSWORD
from workspaces.models import Invitation

SHOWN = {"name": "Default", "abandon_after_hours": 48, "max_leases_per_agent": 20}


def save_settings(client, **typed):
    hidden = {f"initial-{name}": value for name, value in SHOWN.items()}
    return client.post("/settings", SHOWN | hidden | typed)


def roles(boss):
    return {member["username"]: member["role"] for member in boss.list_members()["items"]}


def test_a_new_idle_time_is_logged_and_overwrites_nothing_else(ana, boss):
    boss.update_settings(max_leases_per_agent=3)
    assert save_settings(ana, abandon_after_hours=12).status_code == 302
    now = boss.get_settings()
    assert (now["abandon_after_hours"], now["max_leases_per_agent"]) == (12, 3)
    assert "user:ana" in (logs := text_of(ana.get("/settings/logs?target=abandon_after_hours")))
    assert "Idle time 48 hours → 12 hours" in logs


def test_a_refused_setting_is_marked_and_the_rest_is_kept(ana, boss):
    response = save_settings(ana, max_expiries=5000, name="Typed")
    assert list(response.context["form"].errors) == ["max_expiries"]
    assert 'value="Typed"' in response.text
    assert boss.get_settings()["name"] == "Default"


def test_settings_say_when_the_sweep_last_ran(clock, ana):
    assert "has not run yet" in text_of(ana.get("/settings"))
    sweep()
    clock.advance(minutes=40)
    assert "last ran 40 min ago" in (text := text_of(ana.get("/settings"))) and "late" not in text
    clock.advance(hours=2)
    assert "That is late" in text_of(ana.get("/settings"))


def test_an_invitation_is_shown_once_and_can_be_withdrawn(ana):
    made = ana.post("/settings/invitations", {"role": "qa"}, follow=True)
    path = re.search(r"http://testserver(/join/[\w-]+)", made.text)[1]
    assert Client().get(path).status_code == 200
    assert path not in ana.get("/settings/members").text
    ana.post(f"/settings/invitations/{Invitation.objects.get().pk}/withdraw")
    assert Client().get(path).status_code == 404


def test_roles_change_singly_and_in_bulk_but_the_last_owner_stays(ana, boss, alpha, beta):
    ana.post("/settings/members/role", {"username": "dev", "role": "admin"})
    ana.post("/settings/members/bulk", {"selected": ["ana", "eve"], "role": "qa"})
    assert roles(boss) == {"ana": "owner", "dev": "admin", "eve": "qa"}
    assert "The last Owner cannot" in ana.get("/settings/members").text
    ana.post("/settings/members/bulk", {"selected": ["dev"], "remove": 1, "role": "qa"})
    alpha.refused("unauthenticated").whoami()


def test_a_member_can_leave(signed_in, boss, alpha):
    signed_in("dev").post("/settings/members/remove", {"username": "dev"})
    assert roles(boss) == {"ana": "owner"}


def test_an_admin_cannot_touch_owners(signed_in, boss):
    MemberFactory(role="admin", user__username="adm")
    admin = signed_in("adm")
    page = admin.get("/settings/members").text
    assert "As Admin" in page and "As Owner" not in page and "Make Owner" not in page
    assert admin.post("/settings/invitations", {"role": "owner"}).status_code == 403
    assert admin.post("/settings/members/remove", {"username": "ana"}).status_code == 403
    assert (
        admin.post("/settings/members/role", {"username": "adm", "role": "owner"}).status_code
        == 403
    )


def test_a_new_password_signs_out_other_browsers_only(ana, signed_in):
    elsewhere, new = signed_in("ana"), "seven quiet herons"
    typed = {"old_password": "wrong", "new_password1": new, "new_password2": new}
    assert list(ana.post("/settings/password", typed).context["form"].errors) == ["old_password"]
    ana.post("/settings/password", typed | {"old_password": PASSWORD})
    assert (ana.get("/settings").status_code, elsewhere.get("/settings").status_code) == (200, 302)
    assert Client().post("/login", {"username": "ana", "password": new}).status_code == 302


def test_logs_filter_page_and_export_what_is_shown(clock, ana, boss, alpha):
    alpha.claim_task(task_id=boss.pool_issue())
    clock.advance(hours=2)
    for cap in range(21, 76):
        boss.update_settings(max_leases_per_agent=cap)
    stranger = make_api("manage", member__workspace__slug="other", member__role="owner")
    stranger.update_settings(name="Elsewhere")

    def actions(query):
        return [
            entry.action for entry in ana.get(f"/settings/logs?{query}").context["listing"].rows
        ]

    assert actions("about=lease") == actions("actor=agent:alpha") == ["lease.granted"]
    ana.cookies["dibs_zone"] = "Asia/Tokyo"
    assert "Expires at 4 Mar, 18:15" in text_of(ana.get("/settings/logs?about=lease"))
    assert actions("q=WEB-1") == ["lease.granted", "issue.created"]
    assert (len(actions("hours=1")), actions("hours=1&page=2")) == (50, ["settings.changed"] * 5)
    exported = b"".join(ana.get("/settings/logs.csv?about=lease").streaming_content).decode()
    assert [row["action"] for row in csv.DictReader(io.StringIO(exported))] == ["lease.granted"]
    assert ana.get("/settings/logs.xls").status_code == 400


@pytest.mark.parametrize("role", ["developer", "qa"])
def test_what_is_for_admins_is_hidden_and_refused(signed_in, boss, role):
    MemberFactory(role=role, user__username="kim")
    kim = signed_in("kim")
    hook = boss.create_webhook(url="https://hooks.example.com/x", enabled=False)["id"]
    boss.connect_github(project="WEB", repository="acme/web")
    shown = kim.get("/settings").text + kim.get("/settings/members").text
    for control in ("/settings/logs", "/settings/github", "/settings/webhooks", "Invite", "Save"):
        assert control not in shown
    hooks = [f"webhooks{end}" for end in ("", "/new", f"/{hook}", f"/{hook}/edit")]
    for path in ("logs", "logs.csv", "github", "github/WEB", *hooks):
        assert kim.get(f"/settings/{path}").status_code == 403, path
    people = ["invitations", "invitations/1/withdraw", "members/role", "members/remove"]
    hooks = [f"webhooks/{hook}/{end}" for end in ("ping", "resend", "secret", "delete")]
    for path in (
        *people,
        "members/bulk",
        "github/WEB/secret",
        "github/WEB/sync",
        "github/WEB/disconnect",
        *hooks,
    ):
        fields = {"role": "qa", "username": "ana", "selected": "ana"}
        assert kim.post(f"/settings/{path}", fields).status_code == 403, path
    assert save_settings(kim, abandon_after_hours=12).status_code == 403
