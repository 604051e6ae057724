import pytest


def advice(api):
    return api.what_should_i_test_next(project="WEB", session_id="s1")["items"]


def kinds(api):
    return [(item["kind"], item["ref"]) for item in advice(api)]


def run(api, ref, statuses, **fields):
    for letter in statuses:
        status = {"p": "passed", "f": "failed", "s": "skipped"}[letter]
        api.record_test_result(ref=ref, status=status, **fields)


@pytest.fixture
def case(boss):
    return boss.create_case(project="WEB", title="A case")["ref"]


def test_kinds_rank_in_order_and_then_by_priority(clock, boss, case):
    boss.create_feature(project="WEB", name="Search")
    run(boss, case, "pfp")
    clock.advance(hours=24)
    for priority in ("low", "high"):
        ref = boss.create_case(project="WEB", title="x", priority=priority, feature="Cart")["ref"]
        boss.update_case(ref=ref, needs_reverify=True)
        boss.create_issue(project="WEB", title="A bug", feature="Cart")
    assert kinds(boss) == [
        ("needs_reverify", "WEB-T3"),
        ("needs_reverify", "WEB-T2"),
        ("rising_defects", "Cart"),
        ("flaky", "WEB-T1"),
        ("uncovered", "Search"),
    ]
    assert all(item["explain"][0]["reason"] for item in advice(boss))


def test_edited_steps_and_fixed_bugs_need_a_newer_result(boss, case):
    boss.update_case(ref=case, title="Renamed")
    assert kinds(boss) == []
    boss.update_case(ref=case, steps="Other steps")
    assert kinds(boss) == [("needs_reverify", case)]
    run(boss, case, "f")
    boss.triage_failure(ref=case, bug=boss.create_issue(project="WEB", title="Cause")["ref"])
    assert kinds(boss) == []
    boss.update_issue(ref="WEB-1", status="done")
    assert advice(boss)[0]["explain"][0]["reason"] == "A linked bug was fixed"


@pytest.mark.parametrize(
    ("before", "recent", "rising"), [(0, 1, False), (0, 2, True), (2, 2, False), (2, 3, True)]
)
def test_rising_defects(clock, boss, before, recent, rising):
    boss.create_case(project="WEB", title="Covers it", feature="Cart")
    for count in (before, recent):
        clock.advance(days=7)
        for _ in range(count):
            boss.create_issue(project="WEB", title="A bug", feature="Cart")
    assert kinds(boss) == [("rising_defects", "Cart")] * rising


@pytest.mark.parametrize(
    ("statuses", "flaky"), [("pf", False), ("fpf", True), ("psfsp", True), ("pf" + "p" * 9, False)]
)
def test_flaky_needs_two_flips_in_ten_results_and_a_day_of_rest(clock, boss, case, statuses, flaky):
    run(boss, case, statuses)
    clock.advance(hours=24, seconds=-1)
    assert kinds(boss) == []
    clock.advance(seconds=1)
    assert kinds(boss) == [("flaky", case)] * flaky


def test_a_pass_on_retry_is_flaky(clock, boss, case):
    boss.record_test_result(ref=case, status="passed", flaky=True)
    clock.advance(hours=24)
    assert kinds(boss) == [("flaky", case)]


def test_each_item_says_how_to_pool_it_and_then_how_to_claim_it(boss, case):
    boss.update_case(ref=case, needs_reverify=True)
    boss.create_feature(project="WEB", name="Search")
    for item in advice(boss):
        assert item["claim_args"] is None
        boss.call(item["pool_operation"], **item["pool_args"])
    assert sorted(boss.inbox()) == ["assignment:WEB-A1", "spec_gap:WEB-T2"]
    (item,) = advice(boss)
    boss.claim_task(**item["claim_args"])
    (item,) = advice(boss)
    assert (item["claim_args"], item["pool_args"], item["holder"]["agent"]) == (None, None, "boss")


RESULTS = pytest.mark.parametrize(
    ("status", "branch", "verifies"),
    [
        ("passed", "", True),
        ("failed", "main", True),
        ("blocked", "", False),
        ("skipped", "main", False),
        ("passed", "topic", False),
        ("failed", "topic", False),
    ],
)


@RESULTS
def test_only_a_run_on_the_default_branch_clears_the_flag(boss, case, status, branch, verifies):
    boss.update_case(ref=case, needs_reverify=True)
    boss.record_test_result(ref=case, status=status, branch=branch)
    assert kinds(boss) == ([] if verifies else [("needs_reverify", case)])


@RESULTS
def test_only_such_a_run_answers_a_request_that_its_sender_never_took(
    alpha, case, status, branch, verifies
):
    alpha.assign_case(ref=case, assignee="any_agent")
    alpha.assign_case(ref=case, assignee="agent:alpha")
    alpha.record_test_result(ref=case, status=status, branch=branch)
    assert alpha.inbox(source="assignment") == ([] if verifies else ["assignment:WEB-A1"])
    assert alpha.inbox(assigned="me") == []


def test_a_branch_that_breaks_a_test_does_not_make_it_flaky(clock, boss, case):
    run(boss, case, "p")
    run(boss, case, "f", branch="topic")
    run(boss, case, "p")
    clock.advance(hours=24)
    assert kinds(boss) == []


def test_skips_and_branches_neither_rest_a_flaky_case_nor_bury_its_flips(clock, boss, case):
    run(boss, case, "pfp")
    clock.advance(hours=24)
    run(boss, case, "s" * 10)
    run(boss, case, "p" * 10, branch="topic")
    assert kinds(boss) == [("flaky", case)]
