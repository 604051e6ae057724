"""What a restore lost keeps its numbers."""

import pytest
from django.db import transaction

from hosting.backup.serials import skip_lost_numbers
from tests.hosting.test_backup import backup_of_this_database, restore
from tracker.models import Change, Counter
from workspaces.models import Workspace


@pytest.mark.unmigrated
@pytest.mark.slow
def test_a_lost_lease_or_claim_names_no_later_one(transactional_db, boss, alpha, installation):
    kept = alpha.claim_task(task_id=boss.pool_issue())["lease"]
    free = boss.pool_issue()
    backup = backup_of_this_database()
    lost = [alpha.claim_task(task_id=task)["lease"] for task in (free, boss.pool_issue())]
    lost_claim = alpha.start_work(target="WEB")["claim"]
    restore(installation, backup)
    installation.serve()

    def post(path, **body):
        return installation.request("POST", f"/api/v1{path}", alpha.key, body)[1]

    def heartbeat(lease):
        quoted = {"session_id": "s1", "generation": lease["generation"]}
        return post(f"/leases/{lease['task_id']}", action="heartbeat", **quoted)

    assert heartbeat(kept)["lease"]["state"] == "held"
    post("/projects/WEB/issues", title="Another WEB-3", assignee="any_agent")
    for lease in lost:
        later = post("/leases", task_id=lease["task_id"], session_id="s1")["lease"]
        assert heartbeat(lease)["code"] == "lease_lost"
        assert heartbeat(later)["lease"]["generation"] > lease["generation"]
    claim_id = post("/claims", target="WEB", session_id="s1")["claim"]["claim_id"]
    assert claim_id > lost_claim["claim_id"]
    assert post(f"/claims/{claim_id}", session_id="s1", action="edit")["already_done"] is False
    installation.run("verify")


@pytest.mark.on_both
def test_a_second_restore_skips_what_the_first_gave_out(restorable, clock, boss, alpha):
    task_id, generations = boss.pool_issue(), []
    for _ in range(2):
        skip_lost_numbers()
        with transaction.atomic():
            for _ in range(5):
                lease = alpha.claim_task(task_id=task_id)["lease"]
                generations.append(alpha.update(lease, "release")["lease"]["generation"])
            transaction.set_rollback(True)
        clock.advance(seconds=1)
    assert generations == sorted(set(generations))


def test_a_cursor_into_lost_changes_skips_no_new_one(restorable, clock, boss, alpha):
    cursors = []
    for sha in ("a1", "b2"):
        boss.record_commit(project="WEB", sha=sha)
        cursors.append(alpha.whats_changed_since(project="WEB")["next_cursor"])
    Change.objects.filter(ref="b2").delete()
    Counter.objects.filter(kind=Counter.Kind.CHANGE).update(value=1)
    clock.advance(seconds=1)
    skip_lost_numbers()
    for sha in ("c3", "d4"):
        boss.record_commit(project="WEB", sha=sha)
    problem = alpha.refused("cursor_expired").whats_changed_since(project="WEB", cursor=cursors[1])
    for cursor in (cursors[0], problem["oldest_cursor"]):
        page = alpha.whats_changed_since(project="WEB", cursor=cursor)
        assert [change["ref"] for change in page["changes"]] == ["c3", "d4"]
    assert alpha.whats_changed_since(project="WEB", cursor=page["next_cursor"])["changes"] == []


@pytest.mark.parametrize("is_undone", [False, True], ids=["one after another", "one undone"])
def test_a_cursor_from_before_two_restores_skips_nothing(restorable, clock, boss, alpha, is_undone):
    def restore_to(kept, *then_recorded):
        Change.objects.filter(number__gt=kept).delete()
        Counter.objects.filter(kind=Counter.Kind.CHANGE).update(value=kept)
        clock.advance(seconds=1)
        skip_lost_numbers()
        for sha in then_recorded:
            boss.record_commit(project="WEB", sha=sha)

    if is_undone:
        restore_to(0)
    for sha in ("a1", "b2"):
        boss.record_commit(project="WEB", sha=sha)
    cursor = alpha.whats_changed_since(project="WEB")["next_cursor"]
    if is_undone:
        Workspace.objects.update(restored_at=None)
    restore_to(1, "c3", "d4")
    restore_to(3, "e5")
    problem = alpha.refused("cursor_expired").whats_changed_since(project="WEB", cursor=cursor)
    page = alpha.whats_changed_since(project="WEB", cursor=problem["oldest_cursor"])
    assert [change["ref"] for change in page["changes"]] == ["c3", "d4", "e5"]
