import pytest

from tests.support.races import staged


@pytest.fixture
def waiting(boss, task):
    return boss.pool_issue(blocked_by=["WEB-1"], priority="critical")


@pytest.mark.parametrize("way", ["done", "cancelled", "deleted", "unlinked"])
def test_a_blocked_issue_is_out_and_returns_by_itself(boss, alpha, task, waiting, way):
    assert alpha.inbox() == [task]
    assert alpha.refused("not_in_pool").claim_task(task_id=waiting)["cause"] == "blocked"
    if way == "deleted":
        boss.delete_issue(ref="WEB-1")
    elif way == "unlinked":
        boss.update_issue(ref="WEB-2", blocked_by=[])
    else:
        boss.update_issue(ref="WEB-1", status=way)
    assert alpha.claim_next_task()["lease"]["task_id"] == waiting


def test_review_unblocks_only_if_the_project_says_so(boss, alpha, task, waiting):
    alpha.update(alpha.claim_next_task()["lease"], "complete")
    assert alpha.inbox() == []
    boss.update_project(project="WEB", review_unblocks=True)
    assert alpha.inbox() == [waiting]
    boss.send_back_issue(ref="WEB-1", note="Not yet")
    assert alpha.inbox() == [task]


def test_every_blocker_counts_in_whichever_project(boss, task):
    boss.create_project(key="API", name="The API")
    boss.create_issue(project="API", title="For a person")
    waiting = boss.pool_issue(blocked_by=["WEB-1", "API-1"])
    boss.update_issue(ref="WEB-1", status="done")
    assert boss.inbox() == []
    boss.delete_project(project="API")
    assert boss.inbox() == [waiting]


def test_a_new_blocker_leaves_a_lease_alone_and_hides_the_task_afterwards(boss, alpha, task):
    lease, blocker = alpha.claim_next_task()["lease"], boss.pool_issue()
    alpha.update_issue(ref="WEB-1", blocked_by=["WEB-2"])
    assert not alpha.update(lease, "release")["already_done"]
    assert boss.inbox() == [blocker]


@pytest.mark.parametrize(
    ("blocker", "path"), [("WEB-1", "WEB-1 → WEB-1"), ("WEB-3", "WEB-1 → WEB-3 → WEB-2 → WEB-1")]
)
def test_a_cycle_is_refused_with_its_path(boss, waiting, blocker, path):
    boss.pool_issue(blocked_by=["WEB-2"])
    before = boss.get_issue(ref="WEB-1")
    problem = boss.refused("invalid").update_issue(ref="WEB-1", title="New", blocked_by=[blocker])
    assert problem["errors"] == {"blocked_by": [f"This would make a cycle: {path}."]}
    assert boss.get_issue(ref="WEB-1") == before


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("links", [[(1, 2), (2, 1)], [(1, 2), (3, 4), (2, 3), (4, 1)]])
def test_two_edits_cannot_race_into_a_cycle(transactional_db, boss, links, order):
    """In the ring of four, the two racing edits have no issue in common."""

    def link(issue, blocker):
        return lambda: boss.update_issue(ref=f"WEB-{issue}", blocked_by=[f"WEB-{blocker}"])

    for _ in links:
        boss.pool_issue()
    edits = [link(*pair) for pair in links]
    for edit in edits[:-2]:
        edit()
    won, lost = staged(*edits[-2:][::order])
    assert (len(won["blocked_by"]), lost["code"], len(boss.inbox())) == (1, "invalid", 1)


def test_two_blockers_finishing_at_once_free_the_issue(transactional_db, boss, task):
    boss.pool_issue()
    waiting = boss.pool_issue(blocked_by=["WEB-1", "WEB-2"])
    staged(
        lambda: boss.update_issue(ref="WEB-1", status="done"),
        lambda: boss.update_issue(ref="WEB-2", status="done"),
    )
    assert boss.inbox() == [waiting]


@pytest.mark.parametrize("order", [1, -1])
def test_linking_to_a_blocker_as_it_finishes_frees_the_issue(transactional_db, boss, task, order):
    calls = [
        lambda: boss.pool_issue(blocked_by=["WEB-1"]),
        lambda: boss.update_issue(ref="WEB-1", status="done"),
    ]
    staged(*calls[::order])
    assert boss.inbox() == ["bug:WEB-2"]


def test_a_long_cycle_is_named_in_full(boss):
    refs = []
    for _ in range(40):
        refs.append(boss.create_issue(project="WEB", title="x", blocked_by=refs[-1:])["ref"])
    problem = boss.refused("invalid").update_issue(ref=refs[0], blocked_by=refs[-1:])
    assert " → ".join([refs[0], *reversed(refs)]) in problem["detail"]


def test_of_a_deep_cycle_only_the_ends_are_named(boss):
    rows = "".join(f"{n},Step {n},{n - 1 or ''}\n" for n in range(1, 201))
    boss.import_issues(project="WEB", file=f"id,title,blocked by\n{rows}".encode())
    detail = boss.refused("invalid").update_issue(ref="WEB-1", blocked_by=["WEB-200"])["detail"]
    assert "WEB-1 → WEB-200 → " in detail and "WEB-177 → (151 more) → WEB-25" in detail
    assert len(detail) < 1_000
