"""The last operator cannot shut themselves out of admin by any route."""

import pytest

from operations.refusal import Refusal
from operations.runner import perform
from tests.support.factories import MemberFactory, UserFactory, WorkspaceFactory
from workspaces.actors import Actor
from workspaces.api.members import remove_member, update_member
from workspaces.models import User

LAST = "is the last operator"


@pytest.fixture
def me(operator):
    return User.objects.get(is_superuser=True)


@pytest.mark.parametrize("box", ["is_active", "is_staff", "is_superuser"])
def test_their_own_boxes_stay_ticked_until_there_is_another(operator, me, box):
    assert LAST in str(operator.refused(me, **{box: ""}))
    UserFactory(is_staff=True, is_superuser=True)
    operator.save(me, **{box: ""})
    assert User.objects.filter(pk=me.pk, **{box: False}).exists()


def test_they_keep_their_password_and_their_account(operator, me):
    off = {"usable_password": "false", "unset-password": "1"}
    assert LAST in operator.post(f"/admin/workspaces/user/{me.pk}/password/", off).text
    assert "last operator" in operator.post(operator.url(me, "delete"), {"post": "yes"}).text
    assert operator.get("/admin/").status_code == 200


@pytest.mark.parametrize(("op", "more"), [(remove_member, {}), (update_member, {"role": "qa"})])
def test_they_cannot_step_down_where_nobody_would_inherit(operator, me, boss, op, more):
    member = MemberFactory(user=me, role="owner")
    WorkspaceFactory(slug="side")
    with pytest.raises(Refusal, match=LAST):
        perform(op, Actor.person(member), {"username": me.username, **more})
    assert LAST in str(operator.refused(member, role="qa"))
    assert operator.get("/admin/").status_code == 200
