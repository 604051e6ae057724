"""No write of a `work` key ends another agent's hold, on any route."""

import json

import pytest

from holds.holder import Holder
from leases.api.testing import attach_spec, triage_failure
from leases.picking import passed_over
from operations.refusal import Refusal
from operations.runner import perform
from tests.intake.files import counts
from tests.support.factories import make_api
from tests.unattended.reports import report
from tracker.api.issues import update_issue
from workspaces.actors import Actor

ENDING_AN_ISSUES_LEASE = [
    ("update_issue", {"status": "cancelled"}),
    ("update_issue", {"status": "done"}),
    ("update_issue", {"status": "in_review"}),
    ("update_issue", {"assignee": None}),
    ("update_issue", {"assignee": "user:eve"}),
    ("update_issue", {"assignee": "agent:beta"}),
    ("delete_issue", {}),
]


@pytest.fixture
def sibling(alpha, beta):
    """Another agent of alpha's owner."""
    return make_api(name="sibling", member=alpha.agent.member)


@pytest.fixture
def lease(clock, boss, alpha):
    return alpha.claim_task(task_id=boss.pool_issue())["lease"]


def is_live(api, lease):
    return api.update(lease, "heartbeat")["lease"]["state"] == "held"


def as_person(api, op, **arguments):
    return perform(op, Actor.person(api.agent.member), arguments)


@pytest.mark.parametrize(("operation", "change"), ENDING_AN_ISSUES_LEASE)
def test_an_issues_lease_is_ended_only_by_a_manager(
    boss, alpha, beta, sibling, lease, operation, change
):
    before = boss.get_issue(ref="WEB-1")
    owners_work_key = make_api(member=boss.agent.member)
    for other in (beta, sibling, owners_work_key):
        other.refused("forbidden").call(operation, ref="WEB-1", **change)
    assert is_live(alpha, lease) and boss.get_issue(ref="WEB-1") == before
    boss.call(operation, ref="WEB-1", **change)
    alpha.refused("lease_withdrawn").update(lease, "heartbeat")


def test_what_ends_no_other_agents_hold_is_allowed(clock, alpha, beta, lease):
    beta.update_issue(ref="WEB-1", title="Clearer", assignee="agent:alpha")
    assert is_live(alpha, lease)
    alpha.session("s2").update_issue(ref="WEB-1", status="cancelled")
    alpha.claim_task(task_id=beta.pool_issue())
    clock.advance(hours=1)
    assert beta.update_issue(ref="WEB-2", status="cancelled")["status"] == "cancelled"


def test_a_person_may_end_only_their_own_agents_lease(alpha, beta, lease):
    with pytest.raises(Refusal, match="manages WEB"):
        as_person(beta, update_issue, ref="WEB-1", status="done")
    assert as_person(alpha, update_issue, ref="WEB-1", status="done")["status"] == "done"


@pytest.mark.parametrize(
    ("task_id", "operation", "arguments"),
    [
        ("spec_gap:WEB-T1", "update_case", {"ref": "WEB-T1", "spec": "a.py"}),
        ("spec_gap:WEB-T1", "update_case", {"ref": "WEB-T1", "automation": "manual"}),
        ("spec_gap:WEB-T1", "delete_case", {"ref": "WEB-T1"}),
        ("assignment:WEB-A1", "update_case", {"ref": "WEB-T1", "status": "retired"}),
        ("assignment:WEB-A1", "update_assignment", {"ref": "WEB-A1", "status": "done"}),
        ("assignment:WEB-A1", "update_assignment", {"ref": "WEB-A1", "assignee": "agent:beta"}),
    ],
)
def test_a_cases_leases_are_as_safe(boss, alpha, beta, task_id, operation, arguments):
    boss.create_case(project="WEB", title="Pay", automation="automated")
    boss.assign_case(ref="WEB-T1", assignee="any_agent")
    lease = alpha.claim_task(task_id=task_id)["lease"]
    beta.refused("forbidden").call(operation, **arguments)
    assert is_live(alpha, lease)


def test_a_groups_lease_is_not_ended_by_deleting_its_cases(boss, alpha, beta):
    beta.upload_report(project="WEB", file=report(range(5)))
    lease = alpha.claim_next_task()["lease"]
    for number in range(1, 5):
        beta.delete_case(ref=f"WEB-T{number}")
    beta.refused("forbidden").delete_case(ref="WEB-T5")
    assert is_live(alpha, lease)


def test_a_persons_verdict_or_spec_waits_for_no_agent(boss, alpha, beta):
    boss.create_case(project="WEB", title="Pay", automation="automated")
    boss.record_test_result(ref="WEB-T1", status="failed")
    leases = [alpha.claim_next_task()["lease"] for _ in range(2)]
    as_person(beta, triage_failure, ref="WEB-T1", failure_kind="flaky")
    as_person(beta, attach_spec, ref="WEB-T1", spec="a.py")
    for lease in leases:
        alpha.refused("lease_withdrawn").update(lease, "heartbeat")


def test_failures_that_age_out_under_a_lease_refuse_nobodys_write(clock, boss, alpha, beta):
    boss.upload_report(project="WEB", file=report([1]))
    clock.advance(days=14, minutes=-1)
    alpha.claim_next_task()
    clock.advance(minutes=2)
    assert beta.update_case(ref="WEB-T1", title="Renamed")["title"] == "Renamed"


@pytest.mark.parametrize("hold", ["lease", "claim"])
def test_an_upload_leaves_held_work_and_brings_it_later(clock, boss, alpha, beta, hold):
    held, _ = boss.pool_issue(title="Held"), boss.pool_issue(title="Free")
    if hold == "lease":
        lease = alpha.claim_task(task_id=held)["lease"]
    else:
        claim = alpha.start_work(target="WEB-1")["claim"]
    export = b"".join(beta.response("export_issues", project="WEB", format="json"))
    edited = export.replace(b'"open"', b'"cancelled"')
    assert json.loads(edited) != json.loads(export)

    for dry_run in (True, False):
        reply = beta.import_issues(project="WEB", file=edited, dry_run=dry_run)
        assert counts(reply) == {"updated": 1, "skipped": 1}
        assert "WEB-1 was left as it is, because alpha holds it" in reply["warnings"][0]
    statuses = [issue["status"] for issue in boss.list_issues(project="WEB")["items"]]
    assert statuses == ["open", "cancelled"]

    reply = alpha.update(lease, "release") if hold == "lease" else alpha.work(claim, "release")
    assert not reply["already_done"]
    beta.import_issues(project="WEB", file=edited)
    assert boss.get_issue(ref="WEB-1")["status"] == "cancelled"


def test_an_upload_neither_reassigns_nor_retires_held_work(boss, alpha, beta):
    beta.import_issues(project="WEB", file=b"id,title,status\n1,Tax,open\n", pool=True)
    beta.import_cases(project="WEB", file=b"id,title,automation\n1,Pay,automated\n")
    leases = [alpha.claim_next_task()["lease"] for _ in range(2)]
    export = b"".join(beta.response("export_issues", project="WEB", format="json"))
    replies = [
        beta.import_issues(project="WEB", file=export.replace(b"any_agent", b"agent:beta")),
        beta.import_cases(project="WEB", file=b"id,title,automation\n1,Pay,manual\n"),
    ]
    assert [counts(reply) for reply in replies] == [{"skipped": 1}] * 2
    assert all(is_live(alpha, lease) for lease in leases)


def test_a_managers_upload_closes_held_work(boss, alpha):
    boss.import_issues(project="WEB", file=b"id,title,status\n1,Tax,open\n", pool=True)
    lease = alpha.claim_next_task()["lease"]
    boss.import_issues(project="WEB", file=b"id,title,status\n1,Tax,done\n")
    alpha.refused("lease_withdrawn").update(lease, "heartbeat")


def test_deleting_what_others_have_worked_on_needs_a_manager(boss, alpha, beta):
    leased, _, own, _ = (boss.pool_issue() for _ in range(4))
    alpha.update(alpha.claim_task(task_id=leased)["lease"], "release")
    alpha.work(alpha.start_work(target="WEB-2")["claim"], "release")
    beta.claim_task(task_id=own)
    for tester in (alpha, beta):
        tester.record_test_result(
            ref=boss.create_case(project="WEB", title="Pay")["ref"], status="passed"
        )
    for operation, ref in [("issue", "WEB-1"), ("issue", "WEB-2"), ("case", "WEB-T1")]:
        beta.refused("forbidden").call(f"delete_{operation}", ref=ref)
        boss.call(f"delete_{operation}", ref=ref)
    for operation, ref in [("issue", "WEB-3"), ("issue", "WEB-4"), ("case", "WEB-T2")]:
        assert beta.call(f"delete_{operation}", ref=ref) == {"deleted": ref}


def test_a_revoked_agent_gets_the_work_back_by_no_route(clock, boss, alpha, beta, lease):
    boss.create_case(project="WEB", title="Pay", automation="automated")
    for revoked in (lease, alpha.claim_next_task()["lease"]):
        boss.revoke_lease(task_id=revoked["task_id"], generation=1)
    alpha.assign_case(ref="WEB-T1", assignee="agent:alpha", purpose="write_spec")
    for session in (alpha, alpha.session("s2")):
        refused = session.refused("not_in_pool")
        problems = [
            refused.claim_task(task_id="bug:WEB-1"),
            refused.claim_task(task_id="assignment:WEB-A1"),
            refused.start_work(target="WEB-1"),
        ]
        assert {problem["cause"] for problem in problems} == {"revoked"}
        assert session.claim_next_task()["lease"] is None
    assert beta.inbox() == ["bug:WEB-1"]
    clock.advance(minutes=10)
    assert alpha.session("s2").start_work(target="WEB-1")["claim"]["state"] == "in_execution"


@pytest.mark.on_both
@pytest.mark.parametrize("purpose", ["run", "write_spec"])
def test_nor_by_asking_for_it_again(clock, boss, alpha, purpose):
    for ref in ("WEB-T1", "WEB-T2"):
        boss.create_case(project="WEB", title=ref)
    boss.assign_case(ref="WEB-T1", assignee="any_agent", purpose=purpose)
    boss.revoke_lease(task_id=alpha.claim_next_task()["lease"]["task_id"], generation=1)
    alpha.assign_case(ref="WEB-T1", assignee="agent:alpha", purpose=purpose)
    assert alpha.claim_next_task()["lease"] is None
    assert (
        alpha.refused("not_in_pool").claim_task(task_id="assignment:WEB-A2")["cause"] == "revoked"
    )
    # Or a caller that waits would be woken for it without end.
    assert "assignment:WEB-A2" in passed_over(Holder(alpha.agent, "s1"), clock.now)
    boss.assign_case(ref="WEB-T2", assignee="any_agent", purpose=purpose)
    assert alpha.claim_next_task()["lease"]["task_id"] == "assignment:WEB-A3"


def test_a_key_for_one_project_breaks_no_link_to_another(boss):
    boss.create_project(key="API", name="API")
    boss.pool_issue("API")
    boss.pool_issue(blocked_by=["API-1"])
    boss.pool_issue()
    on_web, on_api = make_api(project="WEB"), make_api(project="API")
    on_web.refused("forbidden").update_issue(ref="WEB-1", blocked_by=[])
    on_web.refused("forbidden").update_issue(ref="WEB-2", blocked_by=["API-1"])
    on_api.refused("forbidden").delete_issue(ref="API-1")
    export = b"".join(on_web.response("export_issues", project="WEB", format="json"))
    on_web.import_issues(project="WEB", file=export.replace(b'"API-1"', b""))
    assert boss.get_issue(ref="WEB-1")["blocked_by"] == ["API-1"]
    both = ["API-1", "WEB-2"]
    assert on_web.update_issue(ref="WEB-1", blocked_by=both)["blocked_by"] == both
