import pytest

from operations.runner import perform
from tracker.api.issues import update_issue
from workspaces.actors import Actor

FILING = {
    "with a session": lambda api, ref: api.pool_issue(),
    "without one": lambda api, ref: api.pool_issue(session_id=None),
    "naming an early origin": lambda api, ref: api.pool_issue(discovered_from="WEB-1"),
    "by splitting": lambda api, ref: api.split_issue(ref=ref, children=[{"title": "x"}]),
    "by importing": lambda api, ref: api.import_issues(
        project="WEB", pool=True, file=f"id,title\nafter-{ref},After {ref}\n".encode()
    ),
}


def feed(agent, file=FILING["with a session"]):
    """The refs that an agent works on, if it files more work during each."""
    refs = []
    while len(refs) < 9 and (grant := agent.claim_next_task())["lease"]:
        refs.append(grant["task"]["ref"])
        file(agent, refs[-1])
        has_split = agent.get_issue(ref=refs[-1])["children"]
        agent.update(grant["lease"], "release" if has_split else "complete")
    return refs


@pytest.mark.parametrize("way", FILING)
def test_the_fourth_in_a_chain_is_put_on_hold(boss, alpha, task, way):
    assert feed(alpha, FILING[way]) == ["WEB-1", "WEB-2", "WEB-3", "WEB-4"]
    fourth = boss.get_issue(ref="WEB-5")
    assert (fourth["status"], "A person must decide" in fourth["on_hold"]) == ("open", True)
    assert fourth["discovered_from"] == ("WEB-1" if "origin" in way else "WEB-4")
    waiting = [each for each in boss.get_digest()["waiting"] if each["kind"] == "on_hold"]
    assert [(each["target"], each["agent"]) for each in waiting] == [
        ("bug:WEB-5", alpha.agent.name)
    ]


def test_only_a_person_lifts_it_and_the_chain_then_counts_afresh(boss, alpha, task):
    feed(alpha)
    alpha.update_issue(ref="WEB-5", discovered_from=None)
    alpha.refused("forbidden").update_issue(ref="WEB-5", on_hold=None)
    perform(update_issue, Actor.person(alpha.agent.member), {"ref": "WEB-5", "on_hold": None})
    assert feed(alpha) == ["WEB-5", "WEB-6", "WEB-7", "WEB-8"]


def test_splitting_the_same_issue_again_and_again_is_a_chain(boss, alpha, clock, task):
    for child in ("WEB-2", "WEB-3", "WEB-4", "WEB-5"):
        lease = alpha.claim_task(task_id=task)["lease"]
        alpha.split_issue(ref="WEB-1", children=[{"title": "More"}])
        alpha.update(lease, "release")
        assert bool(boss.update_issue(ref=child, status="done")["on_hold"]) == (child == "WEB-5")


def test_many_findings_during_one_task_are_no_chain(boss, alpha, task):
    alpha.start_work(target="WEB-1")
    filed = [alpha.create_issue(project="WEB", title="x") for _ in range(5)]
    assert {(each["discovered_from"], each["on_hold"]) for each in filed} == {("WEB-1", None)}
    boss.delete_issue(ref="WEB-1")
    assert boss.get_issue(ref="WEB-2")["discovered_from"] is None


def test_the_origin_is_the_filing_sessions_own_live_task(boss, alpha, beta, clock, task):
    def origin(api, **fields):
        return api.create_issue(project="WEB", title="x", **fields)["discovered_from"]

    boss.create_case(project="WEB", title="A case", automation="automated")
    second = alpha.session("s2")
    alpha.claim_task(task_id=task), second.claim_task(task_id="spec_gap:WEB-T1")
    assert [origin(api) for api in (alpha, second, alpha.session("s3"), beta)] == [
        "WEB-1",
        "WEB-T1",
        None,
        None,
    ]
    assert origin(alpha, session_id=None, parent="WEB-1") == "WEB-1"
    clock.advance(days=1)
    assert (origin(alpha), origin(alpha, discovered_from=task)) == (None, "WEB-1")
    alpha.refused("not_found").create_issue(project="WEB", title="x", discovered_from="WEB-99")
    alpha.refused("invalid").update_issue(ref="WEB-1", discovered_from="WEB-1")


def test_a_bug_that_a_triage_files_comes_from_its_case(boss, alpha, task):
    boss.create_case(project="WEB", title="Pays")
    boss.record_test_result(ref="WEB-T1", status="failed", message="boom")
    alpha.session("s2").claim_task(task_id=task)
    generation = alpha.claim_task(task_id="failure_triage:WEB-T1")["lease"]["generation"]
    alpha.triage_failure(ref="WEB-T1", failure_kind="product_bug", generation=generation)
    assert boss.get_issue(ref="WEB-2")["discovered_from"] == "WEB-T1"


def test_a_runners_command_cannot_leave_the_chain_by_completing_first(boss, alpha, task):
    for _ in range(4):
        alpha.update(alpha.claim_next_task(client="dibs-run")["lease"], "complete")
        alpha.pool_issue()
    assert boss.get_issue(ref="WEB-5")["discovered_from"] == "WEB-4" and boss.inbox() == []
    person = alpha.session("by-hand")
    person.update(person.claim_task(task_id=boss.pool_issue())["lease"], "complete")
    assert person.create_issue(project="WEB", title="x")["discovered_from"] is None
