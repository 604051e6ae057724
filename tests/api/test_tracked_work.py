import pytest
from django.db import connection

from tracker.signatures import identify


def test_an_edit_changes_only_what_it_names_and_null_unsets(boss):
    fields = {"priority": "high", "feature": "Cart", "labels": ["ui"], "assignee": "user:ana"}
    issue = boss.create_issue(project="WEB", title="x", due_at="2031-01-01T02:00+02:00", **fields)
    assert issue.items() >= {**fields, "kind": "bug", "due_at": "2031-01-01T00:00:00Z"}.items()
    assert issue.pop("similar") == []
    edited = boss.update_issue(ref="web-1", title="y")
    assert edited == {**issue, "title": "y", "updated_at": edited["updated_at"]}
    unset = dict.fromkeys(("priority", "feature", "assignee", "due_at"))
    assert boss.update_issue(ref="WEB-1", **unset).items() >= unset.items()


def test_issues_can_be_filtered(boss):
    boss.create_issue(project="WEB", title="x", labels=["界面"], assignee="any_agent")
    boss.create_issue(project="WEB", title="x", labels=["界"], priority="low", status="done")
    filters = {"label": "界面", "assignee": "any_agent", "status": "open"}
    for name, value in filters.items():
        found = boss.list_issues(project="WEB", **{name: value})["items"]
        assert [issue["ref"] for issue in found] == ["WEB-1"]


def test_features(boss):
    boss.create_issue(project="WEB", title="x", feature="Cart")
    (cart,) = boss.list_features(project="WEB")["items"]
    boss.create_feature(project="WEB", name="Search")
    boss.refused("conflict").update_feature(feature_id=cart["id"], name="Search")
    boss.update_feature(feature_id=cart["id"], name="Basket")
    assert boss.get_issue(ref="WEB-1")["feature"] == "Basket"
    boss.delete_feature(feature_id=cart["id"])
    assert boss.get_issue(ref="WEB-1")["feature"] is None


def test_an_initiative_keeps_its_projects_in_order(boss):
    boss.create_project(key="API", name="API")
    number = boss.create_initiative(name="Launch", projects=["WEB", "API"])["id"]
    assert boss.update_initiative(initiative_id=number, projects=["API", "WEB"])["projects"] == [
        "API",
        "WEB",
    ]
    boss.delete_project(project="API")
    assert boss.get_initiative(initiative_id=number)["projects"] == ["WEB"]


def test_a_case_has_one_open_pool_assignment_per_purpose(boss):
    boss.create_case(project="WEB", title="x")
    boss.assign_case(ref="WEB-T1", assignee="any_agent")
    boss.assign_case(ref="WEB-T1", assignee="user:ana")
    boss.refused("conflict").update_assignment(ref="WEB-A2", assignee="any_agent")
    boss.update_assignment(ref="WEB-A1", status="cancelled")
    boss.update_assignment(ref="WEB-A2", assignee="any_agent")
    assert boss.inbox() == ["assignment:WEB-A2"]


def test_long_output_keeps_its_head_and_tail_within_64_kb(boss):
    boss.create_case(project="WEB", title="x")
    text = "head" + "é" * 70_000 + "tail"
    result = boss.record_test_result(ref="WEB-T1", status="failed", message=text, trace=text)
    assert len((result["message"] + result["trace"]).encode()) <= 64 * 1024
    for kept in (result["message"], result["trace"]):
        assert (kept[:4], kept[-4:]) == ("head", "tail")


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("connect ECONNREFUSED 10.0.0.7:5432", "connect ECONNREFUSED 10.0.1.12:5433", True),
        ("No such file: /tmp/a/b.txt", r"No such file: C:\Temp\c.txt", True),
        ("<Cart at 0x7f3a> is empty", "<Cart at 0xbeef> is empty", True),
        ("GET https://a.test/x?y failed", "GET https://b.test/z failed", True),
        ("expected a cart", "expected an order", False),
    ],
)
def test_errors_are_the_same_apart_from_numbers_paths_and_addresses(one, other, same):
    assert (identify(one) == identify(other)) is same


def count_queries(call):
    statements = []

    def note(execute, sql, *more):
        statements.append(sql)
        return execute(sql, *more)

    with connection.execute_wrapper(note):
        call()
    return len([sql for sql in statements if "SAVEPOINT" not in sql])


def test_no_list_makes_more_queries_for_more_rows(clock, boss):
    lists = [
        lambda: boss.list_agent_inbox(include_held=True),
        lambda: boss.list_issues(project="WEB"),
        boss.list_holds,
    ]
    counts = []
    for _ in range(2):
        for _ in range(3):
            blocker = boss.create_issue(project="WEB", title="x", status="done")["ref"]
            task = boss.session("idle").pool_issue(feature="Cart", blocked_by=[blocker])
            boss.create_issue(project="WEB", title="x", parent=task[4:], duplicate_of=blocker)
            boss.claim_task(task_id=task), boss.start_work(target=task[4:])
        counts.append([count_queries(read) for read in lists])
    assert counts[0] == counts[1]


def test_the_default_branch_may_be_a_full_ref_and_null_unsets_it(boss):
    boss.update_project(project="WEB", default_branch="refs/heads/dev")
    ref = boss.create_case(project="WEB", title="Cart")["ref"]
    boss.record_test_result(ref=ref, status="failed", branch="refs/heads/dev")
    assert boss.inbox() == [f"failure_triage:{ref}"]
    assert boss.update_project(project="WEB", default_branch=None)["default_branch"] is None
    assert boss.inbox() == []
