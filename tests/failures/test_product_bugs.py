"""A failure that is called a product bug stays in sight, as a bug."""

from tests.failures.runs import fails, kinds, rows, run

RED = {"test_a": fails("no tax")}


def test_one_is_filed_for_any_agent_and_only_once(alpha):
    run(alpha, "c1", RED)
    alpha.update_case(ref="WEB-T1", priority="high")
    alpha.claim_next_task()
    verdict = {"ref": "WEB-T1", "failure_kind": "product_bug", "note": "The rate is 0"}
    for _ in range(2):
        assert alpha.triage_failure(**verdict, generation=1)["bug"] == "WEB-1"
    assert alpha.triage_failure(**verdict)["bug"] is None
    run(alpha, "c2", RED)
    assert rows(alpha) == {"WEB-1": 2}
    bug = alpha.get_issue(ref="WEB-1")
    assert (bug["kind"], bug["assignee"], bug["priority"]) == ("bug", "any_agent", "high")
    assert (bug["title"], bug["description"]) == ("tests.test_shop › test_a", "The rate is 0")


def test_none_is_filed_beside_a_named_one(alpha):
    run(alpha, "c1", RED)
    alpha.create_issue(project="WEB", title="Known")
    alpha.triage_failure(ref="WEB-T1", failure_kind="product_bug", bug="WEB-1")
    assert len(alpha.list_issues(project="WEB")["items"]) == 1


def test_a_repeat_is_news_once_its_bug_is_deleted(boss):
    run(boss, "c1", RED)
    boss.triage_failure(ref="WEB-T1", failure_kind="product_bug")
    boss.delete_issue(ref="WEB-1")
    run(boss, "c2", RED)
    assert (rows(boss), kinds(boss)) == ({"WEB-T1": 1}, ["product_bug", None])
