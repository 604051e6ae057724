import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.support.factories import make_api
from tests.support.races import staged
from tracker import issues
from tracker.links import MAX_LEVELS
from tracker.models import Project
from workspaces.actors import Actor


def child_of(api, parent, project="WEB", **fields):
    return api.create_issue(project=project, title="A part", parent=parent, **fields)["ref"]


@pytest.mark.parametrize("way", ["done", "cancelled", "deleted", "moved out"])
def test_a_parent_is_out_until_its_last_child_is_finished(boss, alpha, task, way):
    first, last = child_of(boss, "WEB-1"), child_of(boss, "WEB-1")
    boss.update_issue(ref=first, status="done")
    alpha.update(alpha.claim_next_task()["lease"], "complete")
    assert alpha.refused("not_in_pool").claim_task(task_id=task)["cause"] == "has_children"
    assert alpha.get_task(task_id=task)["task"]["waits_for"] == [last]
    parent = boss.get_issue(ref="WEB-1")
    assert parent["progress"] == {"finished": 1, "total": 2}
    assert parent["children"][1] == {"ref": last, "title": "A part", "status": "in_review"}
    if way == "deleted":
        boss.delete_issue(ref=last)
    else:
        boss.update_issue(ref=last, **{"parent": None} if way == "moved out" else {"status": way})
    assert alpha.claim_next_task()["task"]["children"][0]["ref"] == first


def test_a_child_is_pooled_like_its_parent_unless_told_otherwise(boss, task):
    child_of(boss, "WEB-1"), child_of(boss, "WEB-1", assignee=None), child_of(boss, "WEB-3")
    assert boss.inbox() == ["bug:WEB-2"]
    children = boss.list_issues(project="WEB", parent="WEB-1")["items"]
    assert [(each["ref"], each["parent"]) for each in children] == [
        ("WEB-2", "WEB-1"),
        ("WEB-3", "WEB-1"),
    ]


@pytest.mark.parametrize(
    ("withhold", "cause", "awaited"),
    [({"on_hold": "Legal"}, "on_hold", "WEB-1"), ({"blocked_by": ["WEB-4"]}, "blocked", "WEB-4")],
)
def test_a_child_waits_for_its_ancestors(boss, task, withhold, cause, awaited):
    leaf = f"bug:{child_of(boss, child_of(boss, 'WEB-1'))}"
    boss.create_issue(project="WEB", title="For a person")
    boss.update_issue(ref="WEB-1", **withhold)
    shown = boss.get_task(task_id=leaf)["task"]
    assert (boss.inbox(), shown["cause"], shown["waits_for"]) == ([], cause, [awaited])
    boss.update_issue(ref="WEB-2", parent=None)
    assert boss.inbox() == [leaf]
    boss.update_issue(ref="WEB-2", parent="WEB-1")
    assert boss.inbox() == []
    boss.update_issue(ref="WEB-4", status="done")
    boss.update_issue(ref="WEB-1", on_hold=None)
    assert boss.inbox() == [leaf]


def test_review_unblocks_reaches_the_children_of_what_was_blocked(boss, alpha):
    boss.pool_issue(status="in_review"), boss.pool_issue(blocked_by=["WEB-1"])
    child_of(boss, "WEB-2")
    assert boss.inbox() == []
    boss.update_project(project="WEB", review_unblocks=True)
    lease = alpha.claim_task(task_id="bug:WEB-3")["lease"]
    boss.update_project(project="WEB", review_unblocks=False)
    assert alpha.refused("work_not_done").update(lease, "complete")["waits_for"] == ["WEB-1"]
    boss.update_project(project="WEB", review_unblocks=True)
    assert alpha.update(lease, "complete")["lease"]["state"] == "completed"


def test_a_hold_keeps_an_open_issue_out_and_leaves_its_lease_alone(boss, alpha, task):
    lease = alpha.claim_next_task()["lease"]
    held = boss.update_issue(ref="WEB-1", on_hold="Ask legal")
    assert (held["status"], held["on_hold"]) == ("open", "Ask legal")
    alpha.update(lease, "heartbeat"), alpha.update(lease, "release")
    assert (boss.inbox(), boss.get_task(task_id=task)["task"]["on_hold"]) == ([], "Ask legal")
    assert boss.update_issue(ref="WEB-1", on_hold=" ")["on_hold"] is None
    assert boss.inbox() == [task]


@pytest.mark.parametrize("way", ["cancelled", "deleted"])
def test_children_outlive_their_parent_and_its_hold(boss, way):
    boss.pool_issue(on_hold="Later")
    child_of(boss, "WEB-1")
    if way == "deleted":
        boss.delete_issue(ref="WEB-1")
    else:
        boss.update_issue(ref="WEB-1", status=way)
    assert boss.inbox() == ["bug:WEB-2"]


def test_the_holder_of_a_child_is_told_what_it_is_a_part_of(boss, alpha):
    boss.pool_issue(title="Checkout", description="Use the new API.")
    child_of(boss, child_of(boss, "WEB-1"))
    task = alpha.claim_next_task()["task"]
    assert (task["parent"], task["ancestors"][0]["ref"]) == ("WEB-2", "WEB-2")
    assert task["ancestors"][1]["description"] == "Use the new API."


def test_a_family_may_span_projects_and_shows_a_limited_key_only_refs(boss):
    boss.create_project(key="API", name="The API")
    boss.pool_issue(project="API", title="Secret", description="Secret")
    child_of(boss, "API-1"), boss.create_issue(project="API", title="Secret", parent="WEB-1")
    limited = make_api(name="limited", project="WEB")
    assert (
        "Secret" not in f"{limited.get_task(task_id='bug:WEB-1')}{limited.get_issue(ref='WEB-1')}"
    )
    limited.update_issue(ref="WEB-1", title="New", parent="API-1")
    limited.refused("forbidden").update_issue(ref="WEB-1", parent=None)
    limited.refused("forbidden").delete_issue(ref="WEB-1")
    limited.refused("forbidden").create_issue(project="WEB", title="x", parent="API-1")
    boss.delete_project(project="API")
    assert boss.inbox() == ["bug:WEB-1"]


@pytest.mark.parametrize(
    ("ref", "edit", "path"),
    [
        (1, {"parent": "WEB-1"}, [1, 1]),
        (1, {"parent": "WEB-3"}, [1, 3, 2, 1]),
        (3, {"blocked_by": ["WEB-1"]}, [3, 1, 2, 3]),
        (1, {"blocked_by": ["WEB-3"]}, [1, 3, 2, 1]),
        (3, {"blocked_by": ["WEB-4"]}, [3, 4, 1, 2, 3]),
        (4, {"parent": "WEB-2"}, [2, 4, 1, 2]),
        (1, {"parent": "WEB-4"}, [1, 4, 1]),
    ],
)
def test_a_cycle_is_refused_also_through_blockers(boss, task, ref, edit, path):
    child_of(boss, child_of(boss, "WEB-1")), boss.pool_issue(blocked_by=["WEB-1"])
    errors = boss.refused("invalid").update_issue(ref=f"WEB-{ref}", **edit)["errors"]
    cycle = " → ".join(f"WEB-{number}" for number in path)
    assert errors == {name: [f"This would make a cycle: {cycle}."] for name in edit}


def test_only_the_end_result_of_an_edit_can_be_a_cycle(boss, task):
    boss.refused("invalid").create_issue(
        project="WEB", title="x", parent="WEB-1", blocked_by=["WEB-1"]
    )
    assert child_of(boss, "WEB-1") == "WEB-2"
    boss.update_issue(ref="WEB-2", parent=None, blocked_by=["WEB-1"])
    boss.update_issue(ref="WEB-2", parent="WEB-1", blocked_by=[])
    assert boss.inbox() == ["bug:WEB-2"]


def test_depth_is_limited_also_when_a_branch_is_moved(boss, task):
    refs = ["WEB-1"]
    while len(refs) < MAX_LEVELS:
        refs.append(child_of(boss, refs[-1]))
    problem = boss.refused("invalid").create_issue(project="WEB", title="x", parent=refs[-1])
    assert f"at most {MAX_LEVELS} levels" in problem["detail"]
    top = boss.create_issue(project="WEB", title="Top")["ref"]
    boss.refused("invalid").update_issue(ref="WEB-1", parent=top)
    boss.update_issue(ref="WEB-2", parent=top)


def test_a_split_makes_all_its_children_or_none(boss, alpha, beta):
    task = boss.pool_issue(labels=["ui"], priority="high")
    lease = alpha.claim_next_task()["lease"]
    for bad in ({"title": ""}, {"title": "x", "after": [2]}, {"title": "x", "assignee": "x"}, "x"):
        alpha.refused("invalid").split_issue(ref="WEB-1", children=[{"title": "Good"}, bad])
    parts = [{"title": "Model"}, {"title": "Page", "after": [1], "priority": "low"}]
    assert alpha.split_issue(ref="WEB-1", children=parts)["progress"]["total"] == 2
    page = boss.get_issue(ref="WEB-3")
    assert (page["blocked_by"], page["labels"], page["priority"]) == (["WEB-2"], ["ui"], "low")
    assert page["discovered_from"] == "WEB-1"
    assert alpha.refused("work_not_done").update(lease, "complete")["waits_for"] == [
        "WEB-2",
        "WEB-3",
    ]
    alpha.update(lease, "release")
    assert beta.inbox() == ["bug:WEB-2"]
    assert boss.get_task(task_id=task)["task"]["failed_releases"] == 0


def test_the_parts_of_an_agents_own_issue_stay_with_that_agent(boss, alpha):
    boss.pool_issue(assignee=f"agent:{alpha.agent}")
    alpha.split_issue(
        ref="WEB-1", children=[{"title": "x"}, {"title": "y", "assignee": "any_agent"}]
    )
    assert (alpha.inbox(assigned="me"), boss.inbox()) == (["bug:WEB-2"], ["bug:WEB-3"])


@pytest.mark.parametrize("status", ["in_review", "done"])
def test_no_edit_finishes_a_parent_and_only_a_manager_overrules_a_blocker(
    boss, alpha, task, status
):
    child_of(boss, "WEB-1"), boss.pool_issue(blocked_by=["WEB-2"])
    boss.refused("work_not_done").update_issue(ref="WEB-1", status=status)
    alpha.refused("work_not_done").update_issue(ref="WEB-3", status=status)
    assert boss.update_issue(ref="WEB-3", status=status)["status"] == status


def test_a_merge_ends_the_claim_on_a_parent_and_leaves_it_open(boss, alpha, task):
    claim = alpha.start_work(target="WEB-1")["claim"]
    child_of(alpha, "WEB-1")
    alpha.refused("work_not_done").work(claim, "complete")
    reply = alpha.work(claim, "merged", commit="abc123")
    assert (reply["claim"]["end_reason"], reply["close_refusal"]["waits_for"]) == (
        "merged",
        ["WEB-2"],
    )
    boss.update_issue(ref="WEB-2", status="done")
    assert boss.inbox() == [task]
    alpha.work(claim, "complete")
    assert boss.get_issue(ref="WEB-1")["status"] == "done"


def test_work_in_review_gains_no_child_and_is_not_accepted_over_a_reopened_one(boss, task):
    child_of(boss, "WEB-1", status="done"), boss.pool_issue()
    boss.update_issue(ref="WEB-1", status="in_review")
    boss.refused("conflict").create_issue(project="WEB", title="x", parent="WEB-1")
    boss.refused("conflict").update_issue(ref="WEB-3", parent="WEB-1")
    boss.refused("conflict").split_issue(ref="WEB-1", children=[{"title": "x"}])
    boss.update_issue(ref="WEB-2", status="open")
    boss.refused("work_not_done").update_issue(ref="WEB-1", status="done")


@pytest.mark.parametrize(("order", "refusal"), [(1, "work_not_done"), (-1, "conflict")])
def test_a_childs_creation_races_its_parents_completion(
    transactional_db, boss, alpha, task, order, refusal
):
    lease = alpha.claim_next_task()["lease"]
    calls = [
        lambda: boss.create_issue(project="WEB", title="x", parent="WEB-1"),
        lambda: alpha.update(lease, "complete"),
    ]
    won, lost = staged(*calls[::order])
    assert ("code" in won, lost["code"]) == (False, refusal)
    parent = boss.get_issue(ref="WEB-1")
    assert (parent["status"] == "open") == bool(parent["children"])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", ["parent", "blocked_by", "duplicate_of"])
def test_two_edits_cannot_race_into_a_cycle(transactional_db, boss, task, name, order):
    """The two have no issue in common."""
    child_of(boss, "WEB-1"), boss.pool_issue(), child_of(boss, "WEB-3"), boss.pool_issue()
    boss.update_issue(ref="WEB-2", blocked_by=["WEB-5"])
    other = {
        "parent": {"ref": "WEB-1", "parent": "WEB-4"},
        "blocked_by": {"ref": "WEB-1", "blocked_by": ["WEB-4"]},
        "duplicate_of": {"ref": "WEB-5", "duplicate_of": "WEB-4"},
    }[name]
    calls = [
        lambda: boss.update_issue(ref="WEB-3", parent="WEB-2"),
        lambda: boss.update_issue(**other),
    ]
    won, lost = staged(*calls[::order])
    assert ("code" in won, lost["code"]) == (False, "invalid")


def test_two_children_finishing_at_once_free_their_parent(transactional_db, boss, task):
    child_of(boss, "WEB-1"), child_of(boss, "WEB-1")
    staged(
        lambda: boss.update_issue(ref="WEB-2", status="done"),
        lambda: boss.update_issue(ref="WEB-3", status="done"),
    )
    assert boss.inbox() == [task]


@pytest.mark.parametrize("order", [1, -1])
def test_a_child_made_as_an_ancestor_goes_on_hold_waits(transactional_db, boss, task, order):
    child_of(boss, "WEB-1")
    calls = [lambda: child_of(boss, "WEB-2"), lambda: boss.update_issue(ref="WEB-1", on_hold="No")]
    staged(*calls[::order])
    assert boss.inbox() == []


def test_giving_a_batch_its_parents_costs_no_query_for_each_row(boss):
    project, now = Project.objects.get(), timezone.now()
    actor = Actor.server(project.workspace)

    def queries(families):
        new = [{"title": "x", "any_agent": True}] * 3 * families
        rows = issues.create_many(actor, project, new, now, imported=True)
        edits = {row: {"parent_id": rows[at - 1].pk} for at, row in enumerate(rows) if at % 3}
        with CaptureQueriesContext(connection) as made:
            issues.update_many(actor, edits, now)
        return len(made)

    assert queries(60) <= queries(30)
