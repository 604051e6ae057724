"""Nothing stays with someone who can no longer do it."""

import pytest

from operations.runner import perform
from tests.support.api import Api
from tests.support.factories import MemberFactory
from workspaces import keys, membership
from workspaces.actors import Actor
from workspaces.api.members import remove_member
from workspaces.models import Invitation


@pytest.mark.on_both
@pytest.mark.parametrize("by_themselves", [False, True])
def test_a_removed_members_work_is_handed_on(boss, alpha, beta, by_themselves):
    for assignee in ("user:dev", "agent:alpha", "agent:beta"):
        boss.pool_issue(assignee=assignee)
    boss.pool_issue(assignee="user:dev", status="done")
    alpha.claim_task(task_id="bug:WEB-2")
    for assignees in (["user:dev", "agent:alpha"], ["agent:alpha", "any_agent"]):
        case = boss.create_case(project="WEB", title="Pays")
        for assignee in assignees:
            boss.assign_case(ref=case["ref"], assignee=assignee)

    remover = alpha if by_themselves else boss
    perform(remove_member, Actor.person(remover.agent.member), {"username": "dev"})

    assignees = [boss.get_issue(ref=f"WEB-{number}")["assignee"] for number in (1, 2, 3, 4)]
    assert assignees == [None, "any_agent", "agent:beta", "user:dev"]
    rows = [row for n in (2, 1) for row in boss.list_assignments(ref=f"WEB-T{n}")["items"]]
    assert [(row["assignee"], row["status"]) for row in reversed(rows)] == [
        (None, "open"),
        ("any_agent", "open"),
        ("agent:alpha", "cancelled"),
        ("any_agent", "open"),
    ]
    assert beta.claim_task(task_id="bug:WEB-2")["lease"]


@pytest.mark.parametrize(
    ("other_key", "freed"),
    [
        (None, {"WEB-1", "WEB-2", "API-1"}),
        (("read", ""), {"WEB-1", "WEB-2", "API-1"}),
        (("work", "WEB"), {"API-1"}),
        (("work", ""), set()),
    ],
)
def test_revoking_a_key_ends_the_holds_that_no_other_key_reaches(boss, alpha, other_key, freed):
    boss.create_project(key="API", name="API")
    alpha.claim_task(task_id=boss.pool_issue())
    alpha.start_work(target=boss.pool_issue().removeprefix("bug:"))
    alpha.claim_task(task_id=boss.pool_issue(project="API"))
    first = alpha.agent.keys.get()
    if other_key:
        Api(keys.issue(alpha.agent, *other_key)[1], alpha.agent).whoami()
    boss.revoke_key(key_id=first.pk)
    assert {task.removeprefix("bug:") for task in boss.inbox()} == freed


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [("admin", "owner", ["qa"]), ("owner", "admin", ["qa"]), ("admin", "developer", [])],
)
def test_invitations_last_while_their_maker_could_make_them(boss, old, new, kept):
    maker = MemberFactory(role=old, user__username="bo")
    for role in ["qa", "owner"] if old == "owner" else ["qa"]:
        membership.invite(maker.workspace, role, maker)
    boss.update_member(username="bo", role=new)
    assert list(Invitation.objects.values_list("role", flat=True)) == kept
