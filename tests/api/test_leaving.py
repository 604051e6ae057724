"""What ends when a person is removed or demoted, and stays ended when they return."""

from importlib import import_module

import pytest
from django.apps import apps
from django.test import Client
from django.utils import timezone

from operations.refusal import Refusal
from operations.runner import perform
from tests.support.api import Api
from tests.support.factories import MemberFactory, UserFactory, make_api
from tracker.models import Project
from workspaces import log, membership
from workspaces.actors import Actor
from workspaces.api.agents import create_key
from workspaces.api.members import create_invitation, remove_member
from workspaces.models import Invitation, Key, Member, User


@pytest.fixture
def founder(db):
    return membership.accept_invitation(membership.first_owner_token(), UserFactory(username="fay"))


@pytest.fixture
def second_owner(founder, boss):
    return boss


def browser_of(user):
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def operators():
    return list(User.objects.filter(is_staff=True).values_list("username", flat=True))


def key_made_by(maker, user):
    made = perform(create_key, Actor.person(maker), {"agent": f"for-{user}", "user": user})
    return Api(made["secret"], None)


def invite_again(api, member, role):
    token = membership.invite(member.workspace, role, api.agent.member)[1]
    membership.accept_invitation(token, User.objects.get(pk=member.user_id))


@pytest.mark.parametrize("how", ["remove_member", "update_member"])
def test_the_first_owner_loses_django_admin_with_the_role(founder, second_owner, how):
    fay = browser_of(founder.user)
    assert fay.get("/admin/").status_code == 200
    getattr(second_owner, how)(username="fay", **{"role": "admin"} if "update" in how else {})
    back = {"workspace": founder.workspace_id, "username": "fay", "role": "owner"}
    assert "/admin/login" in fay.post("/admin/workspaces/member/add/", back).url
    assert [str(member) for member in membership.owners(founder.workspace)] == ["ana"]
    assert browser_of(second_owner.agent.member.user).get("/admin/").status_code == 200
    logged = [(entry["action"], entry["target"]) for entry in second_owner.list_log()["items"]]
    assert {("member.operator_ended", "user:fay"), ("member.made_operator", "user:ana")} < {*logged}


def test_no_owner_inherits_other_workspaces_and_none_is_a_way_back(founder, second_owner):
    MemberFactory(workspace__slug="side", user=founder.user, role="owner")
    second_owner.remove_member(username="fay")
    invite_again(second_owner, founder, "owner")
    assert operators() == []


def test_nobody_inherits_while_there_is_another_operator(founder, second_owner):
    MemberFactory(user__username="ops", user__is_staff=True, user__is_superuser=True)
    second_owner.update_member(username="ops", role="qa")
    second_owner.remove_member(username="fay")
    assert operators() == ["ops"]


def test_a_workspace_that_an_operator_visits_cannot_lock_them_out(founder):
    host = make_api("manage", member__role="owner", member__workspace__slug="side")
    MemberFactory(workspace=host.agent.workspace, user=founder.user, role="owner")
    host.update_member(username="fay", role="qa")
    host.remove_member(username="fay")
    assert operators() == ["fay"]


@pytest.mark.slow
def test_the_command_makes_a_present_member_an_operator_and_no_later_owner(installation):
    demote = "from workspaces.models import User; User.objects.update(is_staff=0, is_superuser=0)"
    show = "from workspaces.models import User; print(*User.objects.filter(is_superuser=True))"
    installation.run("user", "add", "ana", "--role", "owner")
    installation.run("manage", "shell", "-c", demote)
    installation.run("user", "add", "guest", "--role", "owner", "--workspace", "side")
    installation.run("user", "add", "ana", "--role", "owner", "--operator")
    assert installation.run("manage", "shell", "-v0", "-c", show).stdout.split() == ["ana"]


def test_a_removed_lead_is_not_the_lead_when_invited_again(boss, alpha):
    boss.update_project(project="WEB", lead="dev")
    boss.remove_member(username="dev")
    assert boss.get_project(project="WEB")["lead"] is None
    assert boss.list_log(target="WEB")["items"][0]["action"] == "project.lead_changed"
    # As a request leaves it that had looked the member up just before the removal.
    Project.objects.update(lead=alpha.agent.member)
    invite_again(boss, alpha.agent.member, "qa")
    returned = make_api("manage", member=Member.objects.get(user__username="dev"))
    returned.refused("forbidden").update_project(project="WEB", name="Mine")
    boss.update_agent(name="alpha", disabled=False)
    alpha.refused("unauthenticated").whoami()


def test_keys_made_for_others_last_while_their_maker_could_make_them(boss, alpha):
    maker = MemberFactory(role="owner", user__username="bo")
    owners, developers = key_made_by(maker, "ana"), key_made_by(maker, "dev")
    own = key_made_by(maker, "bo")
    boss.update_member(username="bo", role="admin")
    owners.refused("unauthenticated").whoami()
    developers.whoami()
    boss.update_member(username="bo", role="qa")
    developers.refused("unauthenticated").whoami()
    own.whoami(), alpha.whoami()


def test_a_removed_admin_keeps_no_key_that_they_made_for_another(boss, alpha):
    kept = key_made_by(MemberFactory(role="admin", user__username="bo"), "dev")
    boss.remove_member(username="bo")
    kept.refused("unauthenticated").whoami()
    assert "key.revoked" in [entry["action"] for entry in boss.list_log()["items"]]


@pytest.mark.parametrize(
    ("op", "arguments"), [(create_invitation, {"role": "admin"}), (create_key, {"agent": "late"})]
)
def test_a_request_under_way_during_the_removal_leaves_no_way_back(boss, op, arguments):
    signed_in = Actor.person(MemberFactory(role="admin", user__username="bo"))
    perform(remove_member, Actor.person(boss.agent.member), {"username": "bo"})
    with pytest.raises(Refusal, match="changed"):
        perform(op, signed_in, arguments)
    assert (Invitation.objects.count(), signed_in.member.agents.count()) == (0, 0)


@pytest.mark.parametrize("role_now", [None, "qa", "owner"])
def test_an_upgrade_ends_what_earlier_removals_left(founder, second_owner, alpha, role_now):
    """The rows are as 0.1.0 left them: removed, and perhaps added again."""
    second_owner.update_project(project="WEB", lead="fay")
    second_owner.create_project(key="API", name="API", lead="dev")
    lapsed, sound = key_made_by(founder, "dev"), key_made_by(second_owner.agent.member, "dev")
    Key.objects.update(made_by=None)
    now = timezone.now()
    log.record(Actor.server(founder.workspace), "member.removed", "user:fay", now, role="owner")
    stored = {"role": role_now} if role_now else {"removed_at": now}
    Member.objects.filter(pk=founder.pk).update(**stored)

    for step in import_module("workspaces.migrations.0004_end_lapsed_rights").Migration.operations:
        step.code(apps, None)
    assert operators() == ["ana"]
    leads = {project["key"]: project["lead"] for project in alpha.list_projects()["items"]}
    assert leads == {"WEB": None, "API": "dev"}
    lapsed.refused("unauthenticated").whoami()
    sound.whoami()
    assert Key.objects.filter(made_by=second_owner.agent.member).count() == 1
