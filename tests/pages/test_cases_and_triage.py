"""Test cases, triage, features and what to test next."""

from tests.pages.looking import text_of
from tests.support.factories import make_api
from tracker.models import Feature, Issue

NEW_CASE = {"project": "WEB", "title": "Pays", "status": "accepted", "automation": "manual"}


def failing(boss, count, message="Boom"):
    refs = [boss.create_case(project="WEB", title=f"Case {n}")["ref"] for n in range(count)]
    for ref in refs:
        boss.record_test_result(ref=ref, status="failed", message=message, trace="at line 7")
    return refs


def listed(client, address):
    return [row.ref for row in client.get(address).context["listing"].rows]


def test_a_case_is_written_assigned_and_run(ana, boss):
    assert ana.post("/cases/new", NEW_CASE | {"steps": "1. **Pay**"}).url == "/cases/WEB-T1"
    ana.post("/cases/WEB-T1/assign", {"assignee": "user:ana", "purpose": "run"})
    wrong = ana.post("/cases/WEB-T1/record", {"status": "failed", "links": "x", "message": "Kept"})
    assert list(wrong.context["form"].errors) == ["links"] and "Kept" in wrong.text
    ana.post("/cases/WEB-T1/record", {"status": "failed", "message": "<b>Declined</b>"})
    assert boss.list_assignments(ref="WEB-T1")["items"][0]["status"] == "done"
    page = ana.get("/cases/web-t1").text
    assert "<strong>Pay</strong>" in page and "&lt;b&gt;Declined" in page and "Triage them" in page


def test_an_edit_keeps_what_an_agent_changed_meanwhile(ana, boss):
    boss.create_case(**NEW_CASE)
    boss.attach_spec(ref="WEB-T1", spec="tests/pay.py")
    hidden = {f"initial-{name}": value for name, value in NEW_CASE.items()}
    ana.post("/cases/WEB-T1/edit", NEW_CASE | hidden | {"title": "Pays twice"})
    case = boss.get_case(ref="WEB-T1")
    assert (case["title"], case["spec"]) == ("Pays twice", "tests/pay.py")


def test_cases_are_searched_filtered_and_sorted(ana, boss):
    failing(boss, 2)
    boss.record_test_result(ref="WEB-T2", status="passed")
    boss.create_case(project="WEB", title="Оплата", automation="automated", feature="Cart")
    assert listed(ana, "/cases") == ["WEB-T3", "WEB-T2", "WEB-T1"]
    assert listed(ana, "/cases?sort=ref")[0] == "WEB-T1"
    assert listed(ana, "/cases?last=failed") == ["WEB-T1"]
    for query in ("last=never", "needs=spec", "feature=Cart", "q=оплата"):
        assert listed(ana, f"/cases?{query}") == ["WEB-T3"], query


def test_cases_are_assigned_in_bulk_to_the_pool_an_agent_or_a_person(ana, boss, alpha):
    refs = [boss.create_case(**NEW_CASE)["ref"] for _ in range(3)]
    ana.post("/cases/bulk", {"selected": refs[2], "do": "retire"})
    for assignee in ("any_agent", "agent:alpha", "user:dev"):
        ana.post("/cases/bulk", {"selected": refs, "assignee": assignee, "purpose": "run"})
    assert (len(boss.inbox()), len(alpha.inbox(assigned="me"))) == (2, 2)
    assert "WEB-T3 is retired" in (text := text_of(ana.get("/cases")))
    assert "Any agent, alpha, dev" in text
    ana.post("/assignments/WEB-A1/cancel")
    ana.post("/cases/bulk", {"selected": refs[1:], "do": "delete"})
    assert (boss.inbox(), listed(ana, "/cases")) == ([], ["WEB-T1"])


def test_a_failure_is_settled_with_a_cause_or_a_known_bug(ana, boss):
    first, second = failing(boss, 2)
    assert "at line 7" in ana.get(f"/triage/{first}").text
    assert list(ana.post(f"/triage/{first}").context["form"].errors) == ["failure_kind"]
    assert list(ana.post(f"/triage/{first}", {"bug": "WEB-9"}).context["form"].errors) == ["bug"]
    ana.post(f"/triage/{first}", {"failure_kind": "flaky", "note": "Slow runner"})
    bug = boss.create_issue(project="WEB", title="Known")["ref"]
    ana.post("/triage/bulk", {"selected": [second], "bug": bug, "failure_kind": ""})
    assert "No failures to triage" in text_of(ana.get("/triage"))
    assert "Cause: Flaky · Slow runner" in text_of(ana.get(f"/cases/{first}"))
    assert boss.list_results(ref=second)["items"][0]["bug"] == bug


def test_a_group_is_one_row_and_can_be_settled_in_part(ana, boss):
    refs = failing(boss, 7)
    assert listed(ana, "/triage") == ["WEB-G1"]
    ana.post("/triage/WEB-G1", {"failure_kind": "test_bug", "cases": refs[:1]})
    assert "6 cases" in text_of(ana.get("/triage"))
    assert ana.post("/triage/WEB-G1", {"file_bug": 1, "note": "The outage"}).url == "/issues/WEB-1"
    assert boss.inbox() == ["bug:WEB-1"]


def test_filing_a_bug_ends_the_triage_lease_and_happens_once(ana, boss, alpha):
    (ref,) = failing(boss, 1)
    lease = alpha.claim_task(task_id=f"failure_triage:{ref}")["lease"]
    assert "Held by alpha" in text_of(ana.get("/triage"))
    ana.post(f"/triage/{ref}", {"file_bug": 1})
    alpha.refused("lease_withdrawn").update(lease, "heartbeat")
    assert "triaged already" in ana.post(f"/triage/{ref}", {"file_bug": 1}).text
    assert Issue.objects.count() == 1


def test_features_are_made_counted_renamed_and_deleted(ana, boss):
    ana.post("/projects/WEB/features/new", {"name": "Cart"})
    assert ana.post("/projects/WEB/features/new", {"name": "Cart"}).status_code == 400
    boss.create_case(**NEW_CASE, feature="Cart")
    boss.pool_issue(feature="Cart")
    boss.pool_issue(feature="Cart")
    boss.pool_issue(feature="Search", status="done")
    assert "Cart 1 2 Search None 0" in text_of(ana.get("/projects/WEB/features"))
    assert "Cart" not in text_of(ana.get("/projects/WEB/features?covered=0"))
    cart = Feature.objects.get(name="Cart").pk
    assert ana.post(f"/projects/WEB/features/{cart}", {"name": "Search"}).status_code == 400
    ana.post(f"/projects/WEB/features/{cart}", {"name": "Basket"})
    assert boss.get_case(ref="WEB-T1")["feature"] == "Basket"
    ana.post("/features/delete", {"selected": [cart]})
    assert boss.get_case(ref="WEB-T1")["feature"] is None


def test_what_to_test_next_can_be_put_in_the_inbox(ana, boss):
    boss.update_case(ref=boss.create_case(**NEW_CASE)["ref"], needs_reverify=True)
    boss.create_feature(project="WEB", name="Search")
    text = text_of(ana.get("/projects/WEB/test-next"))
    assert text.index("Someone flagged it") < text.index("It has no accepted case")
    ana.post("/projects/WEB/test-next/pool", {"ref": "WEB-T1"})
    ana.post("/projects/WEB/test-next/pool", {"title": "Cover Search", "feature": "Search"})
    assert set(boss.inbox()) == {"assignment:WEB-A1", "spec_gap:WEB-T2"}
    assert "In the inbox" in text_of(ana.get("/projects/WEB/test-next"))


def test_another_workspaces_tests_do_not_exist(signed_in, boss):
    (ref,) = failing(boss, 1)
    make_api(member__workspace__slug="other", member__user__username="zoe")
    zoe = signed_in("zoe")
    tabs = [f"/projects/WEB/{tab}" for tab in ("features", "test-next", "upload", "cases.csv")]
    for path in (f"/cases/{ref}", f"/cases/{ref}/edit", f"/triage/{ref}", *tabs):
        assert zoe.get(path).status_code == 404, path
    assert listed(zoe, "/cases") == listed(zoe, "/triage") == []
