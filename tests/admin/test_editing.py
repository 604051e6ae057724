import pytest

from tracker.models import Assignment, Case, Feature, Initiative, Issue, Project
from workspaces.models import Agent, LogEntry, Member, User, Workspace


@pytest.fixture
def workspace(boss):
    return boss.agent.workspace


def test_an_added_issue_gets_a_ref_and_enters_the_inbox(operator, boss, workspace):
    operator.save(
        Issue,
        workspace=workspace.pk,
        project="web",
        title="Cart is empty",
        assignee="any_agent",
        labels="ui\r\n\r\ncart",
        due_at="2031-01-02 03:04",
    )
    assert boss.inbox() == ["bug:WEB-1"]
    issue = boss.get_issue(ref="WEB-1")
    assert (issue["labels"], issue["due_at"]) == (["ui", "cart"], "2031-01-02T03:04:00Z")


def test_closing_an_issue_ends_its_lease_in_the_operators_name(operator, boss, alpha):
    lease = alpha.claim_task(task_id=boss.pool_issue())["lease"]
    operator.save(Issue.objects.get(), status="done")
    alpha.refused("lease_withdrawn").update(lease, "heartbeat")
    assert LogEntry.objects.latest("pk").actor == "operator:root"


def test_an_edit_keeps_what_others_changed_while_the_form_was_open(operator, boss):
    boss.pool_issue(description="one\ntwo", labels=["a"], due_at="2031-01-01T00:00:00.5Z")
    send = operator.open_form(Issue.objects.get())
    meanwhile = {"description": "new", "labels": ["b"], "assignee": None, "due_at": None}
    boss.update_issue(ref="WEB-1", status="done", **meanwhile)
    assert send(priority="high").status_code == 302
    expected = {**meanwhile, "status": "done", "priority": "high"}
    assert expected.items() <= boss.get_issue(ref="WEB-1").items()


def test_emptied_fields_are_unset(operator, boss):
    boss.pool_issue(priority="high", feature="Cart", labels=["a"])
    operator.save(Issue.objects.get(), priority="", feature="", assignee="", labels="")
    issue = boss.get_issue(ref="WEB-1")
    assert [issue[name] for name in ("priority", "feature", "assignee")] == [None] * 3
    assert (issue["labels"], boss.inbox()) == ([], [])


@pytest.mark.parametrize(
    ("typed", "marked"),
    [
        ({"title": ""}, "title"),
        ({"status": ""}, "status"),
        ({"assignee": "somebody"}, "assignee"),
        ({"blocked_by": "WEB-1"}, "blocked_by"),
        ({"blocked_by": "WEB-9"}, "blocked_by"),
        ({"repro_links": "ftp://files"}, "repro_links"),
        ({"description": "a\0b"}, "description"),
    ],
)
def test_a_refusal_is_a_form_error_and_changes_nothing(operator, boss, typed, marked):
    boss.pool_issue()
    before = boss.get_issue(ref="WEB-1")
    assert list(operator.refused(Issue.objects.get(), priority="low", **typed)) == [marked]
    assert boss.get_issue(ref="WEB-1") == before


def test_deleting_a_project_ends_its_holds_and_retires_its_key(operator, boss, alpha, workspace):
    lease = alpha.claim_task(task_id=boss.pool_issue())["lease"]
    operator.remove(Project.objects.get())
    alpha.refused("lease_withdrawn").update(lease, "heartbeat")
    assert operator.refused(Project, workspace=workspace.pk, key="WEB", name="Again")
    assert not Project.objects.exists()


@pytest.mark.parametrize(
    ("model", "typed", "edited"),
    [
        (Project, {"key": "API", "name": "API", "lead": "ana", "phases": "a\nb"}, "name"),
        (Case, {"project": "WEB", "title": "Pays"}, "title"),
        (Feature, {"project": "WEB", "name": "Cart"}, "name"),
        (Initiative, {"name": "Launch", "projects": "WEB"}, "name"),
    ],
)
def test_adding_editing_and_deleting(operator, workspace, model, typed, edited):
    operator.save(model, workspace=workspace.pk, **typed)
    row = model.objects.latest("pk")
    operator.save(row, **{edited: "Renamed"})
    assert getattr(model.objects.get(pk=row.pk), edited) == "Renamed"
    operator.remove(row)
    assert not model.objects.filter(pk=row.pk).exists()


def test_reassigning_an_assignment_takes_it_from_the_pool(operator, boss):
    boss.create_case(project="WEB", title="Pays")
    operator.act("ask_any_agent_to_run", Case.objects.get())
    assert boss.inbox() == ["assignment:WEB-A1"]
    operator.save(Assignment.objects.get(), assignee="user:ana")
    assert boss.inbox() == []


def test_settings_are_checked_and_logged(operator, boss, workspace):
    assert list(operator.refused(workspace, max_leases_per_agent=0)) == ["max_leases_per_agent"]
    operator.save(workspace, abandon_after_hours=12)
    (entry,) = boss.list_log(action="settings")["items"]
    assert (entry["actor"], entry["details"]["new"]) == ("operator:root", 12)


def test_a_new_workspace_and_its_first_member(operator, boss):
    assert list(operator.refused(Workspace, slug="default", name="Twin")) == ["slug"]
    operator.save(Workspace, slug="lab", name="Lab")
    lab = Workspace.objects.get(slug="lab")
    assert list(operator.refused(Member, workspace=lab.pk, username="x", role="qa")) == ["username"]
    operator.save(Member, workspace=lab.pk, username="ana", role="owner")
    assert lab.members.get().role == "owner"


def test_the_last_owner_stays(operator, boss):
    ana = boss.agent.member
    assert "last Owner" in str(operator.refused(ana, role="qa"))
    assert "last Owner" in operator.remove(ana).text
    assert "last Owner" in str(operator.refused(ana.user, is_active=""))
    operator.remove(ana.user)
    assert boss.whoami()["role"] == "owner"


def test_an_inactive_owner_does_not_count_as_another_owner(operator, boss, alpha):
    boss.update_member(username="dev", role="owner")
    operator.save(alpha.agent.member.user, is_active="")
    boss.refused("conflict").update_member(username="ana", role="qa")


def test_deactivating_a_user_ends_their_agents_holds(operator, boss, alpha):
    task_id = boss.pool_issue()
    alpha.claim_task(task_id=task_id)
    alpha.start_work(target="WEB")
    operator.save(alpha.agent.member.user, is_active="")
    assert boss.list_holds() == {"leases": [], "claims": []}
    assert boss.inbox() == [task_id]
    alpha.refused("unauthenticated").whoami()


def test_a_stale_user_form_does_not_reactivate(operator, alpha):
    user = alpha.agent.member.user
    send = operator.open_form(user)
    operator.save(user, is_active="")
    send(email="dev@example.com")
    user = User.objects.get(pk=user.pk)
    assert (user.email, user.is_active) == ("dev@example.com", False)


def test_adding_a_user(operator):
    words = "a long enough phrase"
    operator.save(User, username="kim", password1=words, password2=words, usable_password="true")
    assert User.objects.get(username="kim").check_password(words)


def test_an_agents_cap_and_switch(operator, alpha):
    operator.save(alpha.agent, max_leases=2, disabled="on")
    assert Agent.objects.get(name="alpha").max_leases == 2
    alpha.refused("unauthenticated").whoami()
    operator.save(alpha.agent, disabled="")
    assert alpha.whoami()["agent"] == "alpha"


def test_reactivating_a_user_signs_no_old_browser_in(operator, client, alpha):
    user = alpha.agent.member.user
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    operator.save(user, is_active="")
    operator.save(user, is_active="on")
    assert client.get("/board").status_code == 302


def test_an_issue_is_given_a_parent_and_a_hold_and_loses_them(operator, boss):
    boss.pool_issue(), boss.pool_issue()
    operator.save(Issue.objects.get(ref="WEB-2"), parent="web-1", on_hold="Later")
    assert boss.inbox() == []
    operator.save(Issue.objects.get(ref="WEB-2"), parent="", on_hold="")
    assert len(boss.inbox()) == 2
