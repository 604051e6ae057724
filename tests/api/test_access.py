import pytest

from operations.refusal import Refusal
from operations.runner import perform
from tests.support.api import Api
from tests.support.factories import MemberFactory, UserFactory, make_api
from workspaces import membership
from workspaces.actors import Actor
from workspaces.api.agents import create_key
from workspaces.api.members import create_invitation
from workspaces.models import Key


def new_key(member, **arguments):
    return perform(create_key, Actor.person(member), arguments)


@pytest.mark.parametrize("key", ["", "dibs_unknown", "${DIBS_KEY}", "é"])
def test_a_missing_or_wrong_key_is_unauthenticated(db, key):
    response = Api(key, None).response("whoami")
    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")


def test_a_key_is_stored_hashed_and_fails_once_revoked(boss):
    made = new_key(boss.agent.member, agent="Zoë")
    assert made["secret"] not in str([*Key.objects.values(), boss.list_log(), boss.list_keys()])
    api = Api(made["secret"], None)
    assert (api.whoami()["agent"], api.whoami()["scope"]) == ("Zoë", "work")
    assert new_key(boss.agent.member, agent="ZOË")["key"]["agent"] == "Zoë"
    boss.revoke_key(key_id=made["key"]["key_id"])
    api.refused("unauthenticated").whoami()


def test_keys_never_make_keys_or_invitations(boss):
    boss.refused("forbidden").create_key(agent="child")
    boss.refused("forbidden").create_invitation(role="owner")


def test_people_make_keys_only_for_their_own_agents_unless_admins(boss, alpha, beta):
    for arguments, code in (
        ({"agent": "beta"}, "invalid"),
        ({"agent": "x", "user": "eve"}, "forbidden"),
    ):
        with pytest.raises(Refusal) as refused:
            new_key(alpha.agent.member, **arguments)
        assert refused.value.code == code
    assert new_key(boss.agent.member, agent="beta", user="eve")["key"]["agent"] == "beta"


def test_a_key_can_do_what_its_member_may_do_now(boss):
    admin = make_api("manage", member__role="admin", member__user__username="bo")
    admin.list_log()
    boss.update_member(username="bo", role="qa")
    admin.refused("forbidden").list_log()
    admin.refused("forbidden").create_project(key="API", name="API")
    admin.refused("forbidden").update_project(project="WEB", name="Mine")
    boss.update_project(project="WEB", lead="bo")
    assert admin.update_project(project="WEB", name="Mine")["lead"] == "bo"
    admin.refused("forbidden").delete_project(project="WEB")


def test_only_owners_manage_owners_and_the_last_cannot_leave(boss):
    admin = make_api("manage", member__role="admin", member__user__username="bo")
    admin.refused("forbidden").update_member(username="bo", role="owner")
    admin.refused("forbidden").remove_member(username="ana")
    boss.refused("conflict").remove_member(username="ana")
    boss.refused("conflict").update_member(username="ana", role="admin")
    boss.update_member(username="bo", role="owner")
    boss.remove_member(username="ana")
    assert [member["username"] for member in admin.list_members()["items"]] == ["bo"]


@pytest.mark.parametrize("how", ["disable", "remove"])
def test_disabling_an_agent_or_removing_its_member_ends_its_holds(boss, alpha, how):
    task = alpha.pool_issue()
    alpha.claim_next_task(), alpha.start_work(target="WEB-1"), alpha.start_work(target="WEB")
    if how == "disable":
        boss.update_agent(name="alpha", disabled=True)
    else:
        boss.remove_member(username="dev")
    alpha.refused("unauthenticated").whoami()
    assert boss.list_holds() == {"leases": [], "claims": []}
    assert boss.inbox() == [task]


def test_a_key_limited_to_a_project_sees_that_one_alone(boss):
    boss.create_project(key="API", name="API")
    web, api = boss.pool_issue(), boss.pool_issue("API", priority="critical")
    boss.start_work(target="API")
    limited = make_api("manage", "WEB", member=boss.agent.member)
    assert [project["key"] for project in limited.list_projects()["items"]] == ["WEB"]
    assert limited.list_holds() == {"leases": [], "claims": []}
    assert limited.inbox() == [web]
    limited.refused("forbidden").claim_task(task_id=api)
    limited.refused("forbidden").update_issue(ref="WEB-1", blocked_by=["API-1"])
    assert limited.claim_next_task()["lease"]["task_id"] == web


def test_another_workspaces_things_do_not_exist_inside_a_body(boss):
    boss.create_issue(project="WEB", title="Ours")
    other = make_api("manage", member__role="owner", member__workspace__slug="other")
    other.create_project(key="API", name="Theirs")
    for fields in ({"blocked_by": ["WEB-1"]}, {"assignee": "agent:boss"}, {"assignee": "user:ana"}):
        other.refused("not_found").create_issue(project="API", title="x", **fields)
    other.create_project(key="WEB", name="The same key")
    assert other.pool_issue() == "bug:WEB-1"
    assert boss.inbox() == []


def test_keys_and_numbers_are_never_reused_and_logs_outlive_them(boss):
    boss.delete_issue(ref=boss.create_issue(project="WEB", title="x")["ref"])
    assert boss.create_issue(project="WEB", title="x")["ref"] == "WEB-2"
    for key in ("W", "web", "1AB", "ABCDEFGHIJK", "WE-B"):
        boss.refused("invalid").create_project(key=key, name="x")
    boss.refused("invalid").update_project(project="WEB", key="API")
    boss.delete_project(project="WEB")
    boss.refused("conflict").create_project(key="WEB", name="Again")
    actions = [entry["action"] for entry in boss.list_log(target="WEB")["items"]]
    assert actions == ["project.deleted", "project.created"]


@pytest.mark.django_db
def test_the_first_link_works_once_and_makes_an_operator():
    stale, token = membership.first_owner_token(), membership.first_owner_token()
    member = membership.accept_invitation(token, UserFactory())
    assert (member.role, member.workspace.slug, member.user.is_staff) == ("owner", "default", True)
    for used in (stale, token):
        with pytest.raises(Refusal):
            membership.accept_invitation(used, UserFactory())
    assert membership.first_owner_token() is None


@pytest.mark.django_db
def test_an_invitation_lasts_seven_days(clock):
    admin = Actor.person(MemberFactory(role="admin"))
    first, second = (perform(create_invitation, admin, {"role": "qa"})["path"][6:] for _ in "12")
    member = membership.accept_invitation(first, UserFactory())
    assert (member.role, member.user.is_staff) == ("qa", False)
    clock.advance(days=7)
    with pytest.raises(Refusal):
        membership.accept_invitation(second, UserFactory())
