"""The server's side, with footprints that no git has made."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from holds.footprints.models import ChangedPath, Footprint, Overlap
from hosting import retention, verify
from leases.upkeep import record_expiries
from tests.footprints.samples import edit, footprint
from tests.support.factories import make_api
from tests.support.races import staged


def report(api, *files, **more):
    return api.report_footprint(footprint=footprint(*files, **more))


def listed(api):
    return [(each["path"], each["level"], each["task"]) for each in api.list_overlaps()["items"]]


def heard(api):
    found = api.read_messages()["messages"]
    api.read_messages(heard=[each["id"] for each in found])
    return found


def kinds(api):
    return [(each["kind"], each["target"]) for each in heard(api)]


@pytest.fixture
def leases(boss, alpha, beta):
    return [api.claim_task(task_id=boss.pool_issue())["lease"] for api in (alpha, beta)]


@pytest.fixture
def clash(alpha, beta, leases):
    report(alpha, edit("cart.py", 10))
    report(beta, edit("cart.py", 10, "bbbb"))
    assert kinds(alpha) == [("overlap", "WEB-2")] and kinds(beta) == [("overlap", "WEB-1")]


@pytest.mark.on_both
def test_both_hear_once_of_each_new_clash_and_never_of_a_shared_file(alpha, beta, leases):
    alpha.update(leases[0], "heartbeat", branch="fix/cart")
    report(alpha, edit("cart.py", 10), edit("tax.py", 1))
    report(beta, edit("cart.py", 30, "bbbb"))
    assert listed(alpha) == [("cart.py", "same_file", "bug:WEB-2")]
    assert heard(alpha) == heard(beta) == []

    report(beta, edit("cart.py", 11, "bbbb"))
    (item,) = beta.list_overlaps()["items"]
    assert item == {
        "path": "cart.py",
        "other_path": "cart.py",
        "level": "same_lines",
        "reason": "lines",
        "lines": [[11, 11]],
        "other_lines": [[10, 10]],
        "state": "held",
        "task": "bug:WEB-1",
        "agent": "alpha",
        "branch": "fix/cart",
    }
    (to_beta,), (to_alpha,) = heard(beta), heard(alpha)
    assert '"cart.py", line 11' in to_beta["text"] and '"cart.py", line 10' in to_alpha["text"]
    for way in ("add_comment on WEB-1", "WEB-1 to the blocked_by of WEB-2", '"fix/cart"'):
        assert way in to_beta["text"]

    report(beta, edit("cart.py", 10, "cccc"), commits=["c1"])
    report(alpha, edit("cart.py", 10, "dddd"), edit("tax.py", 1))
    assert heard(alpha) == heard(beta) == []
    report(beta, edit("cart.py", 10, "cccc"), edit("tax.py", 1, "cccc"), commits=["c1"])
    (again,) = heard(alpha)
    assert "tax.py" in again["text"] and "cart.py" not in again["text"]
    report(beta)
    assert listed(alpha) == listed(beta) == [] and list(verify.faults()) == []


def test_a_rename_is_followed(alpha, beta, leases):
    report(alpha, edit("new.py", 10, old_path="old.py"))
    report(beta, edit("old.py", 10, "bbbb"))
    assert listed(alpha) == [("new.py", "same_lines", "bug:WEB-2")]
    assert listed(beta) == [("old.py", "same_lines", "bug:WEB-1")]
    report(alpha, edit("old.py", 50))
    assert listed(alpha) == [("old.py", "same_file", "bug:WEB-2")]
    assert listed(beta) == [("old.py", "same_file", "bug:WEB-1")]


def test_who_is_no_rival(boss, alpha, beta, leases):
    theirs = edit("cart.py", 10, "bbbb")
    alpha.claim_task(task_id=boss.pool_issue())
    alpha.report_footprint(footprint=footprint(theirs), held=["bug:web-3"], checkout="a1")
    alpha.report_footprint(footprint=footprint(edit("cart.py", 10)), held=["bug:WEB-1"])
    assert listed(alpha) == []
    report(beta, theirs, repository=["ff"], base="ff")
    assert listed(beta) == []
    beta.report_footprint(footprint=footprint(theirs), checkout="a1")
    assert listed(beta) == [("cart.py", "same_lines", "bug:WEB-1")]

    elsewhere = make_api("manage", member__workspace__slug="other", member__role="owner")
    elsewhere.create_project(key="WEB", name="Another")
    elsewhere.start_work(target="WEB")
    report(elsewhere, edit("cart.py", 10, "cccc"))
    assert listed(elsewhere) == []


def test_a_lease_and_a_claim_on_one_issue_are_one_rival(alpha, beta, clash):
    alpha.start_work(target="WEB-1")
    report(alpha, edit("cart.py", 10))
    assert heard(alpha) == heard(beta) == []
    assert len(listed(alpha)) == len(listed(beta)) == 1
    report(alpha, edit("cart.py", 10), edit("tax.py", 1))
    report(beta, edit("cart.py", 10, "bbbb"), edit("tax.py", 1, "bbbb"))
    assert len(heard(alpha)) == len(heard(beta)) == 1


def test_a_released_hold_stops_warning(alpha, beta, leases, clash):
    alpha.update(leases[0], "release")
    report(beta, edit("cart.py", 10, "cccc"))
    assert listed(beta) == heard(beta) == []


@pytest.mark.on_both
@pytest.mark.parametrize("how", ["confirm_merge", "accept"])
def test_work_warns_until_it_lands_and_its_landing_is_told(boss, alpha, beta, leases, clash, how):
    alpha.update(leases[0], "complete", branch="fix/cart", commit="a" * 40)
    assert beta.list_overlaps()["items"][0]["state"] == "waiting_to_land"
    late = beta.session("late")
    late.claim_task(task_id=boss.pool_issue())
    report(late, edit("cart.py", 10, "bbbb"))
    assert "not yet landed" in heard(late)[0]["text"]

    for _ in range(2):
        if how == "accept":
            boss.update_issue(ref="WEB-1", status="done")
        else:
            boss.confirm_merge(ref="WEB-1", commit="b" * 40)
    (told,) = heard(beta)
    assert (told["kind"], told["target"]) == ("landed", "WEB-1") and "cart.py" in told["text"]
    assert kinds(late) == [("landed", "WEB-1")]
    assert listed(beta) == [("cart.py", "same_file", "bug:WEB-3")]


def test_a_merged_claim_has_landed(boss, alpha, beta):
    boss.create_project(key="API", name="API")
    claim = alpha.start_work(target="API")["claim"]
    beta.claim_task(task_id=boss.pool_issue())
    report(alpha, edit("cart.py", 10))
    report(beta, edit("cart.py", 10, "bbbb"))
    alpha.work(claim, "merged", commit="c" * 40)
    assert kinds(beta) == [("overlap", "API"), ("landed", "API")] and listed(beta) == []


def test_work_that_is_sent_back_is_no_rival_to_its_next_attempt(boss, alpha, beta, leases, clash):
    alpha.update(leases[0], "complete", branch="fix/cart", commit="a" * 40)
    boss.update_issue(ref="WEB-1", status="open")
    assert listed(beta) == []
    again = alpha.session("again")
    lease = again.claim_task(task_id="bug:WEB-1")["lease"]
    report(again, edit("cart.py", 90))
    again.update(lease, "complete", branch="fix/cart", commit="b" * 40)
    assert listed(beta) == [("cart.py", "same_file", "bug:WEB-1")]


def test_a_resumed_lease_keeps_its_footprint_and_reservations(clock, boss, alpha, beta):
    lease = alpha.claim_task(task_id=boss.pool_issue(), ttl_seconds=60)["lease"]
    beta.start_work(target=boss.create_issue(project="WEB", title="Docs")["ref"])
    alpha.reserve_paths(paths=["docs"])
    alpha.report_footprint(footprint=footprint(edit("cart.py", 10)), stamp="aa")
    assert alpha.get_footprint_status()["stamp"] == "aa"
    clock.advance(minutes=2)
    record_expiries(alpha.agent.workspace)
    report(beta, edit("cart.py", 10, "bbbb"), edit("docs/a.md", 1))
    assert listed(beta) == []

    alpha.claim_task(task_id=lease["task_id"], resume_generation=lease["generation"])
    assert alpha.get_footprint_status()["stamp"] is None
    alpha.report_footprint(footprint=footprint(edit("cart.py", 10)), stamp="aa")
    assert [level for _, level, _ in listed(beta)] == ["same_lines", "reserved"]


@pytest.mark.on_both
def test_a_reservation_warns_both_while_its_hold_lasts(alpha, beta, leases):
    report(beta, edit("src/api/old.py", 1))
    reply = alpha.reserve_paths(paths=["src/api/**", "*.sql"])
    assert reply["reserved"] == ["src/api/**", "*.sql"]
    assert [each["reason"] for each in reply["items"]] == ["reserved_by_you"]
    assert len(heard(alpha)) == len(heard(beta)) == 1

    report(beta, edit("src/api/old.py", 2), edit("db/1.sql", 1), edit("src/apis.py", 1))
    assert [each[:2] for each in listed(beta)] == [
        ("db/1.sql", "reserved"),
        ("src/api/old.py", "reserved"),
    ]
    (told,) = heard(beta)
    assert "1.sql" in told["text"] and "old.py" not in told["text"] and len(heard(alpha)) == 1
    alpha.reserve_paths(paths=["*.sql"])
    report(alpha, edit("db/1.sql", 50))
    assert heard(alpha) == heard(beta) == [] and len(listed(beta)) == 2

    alpha.update(leases[0], "complete", branch="fix", commit="a" * 40)
    assert listed(beta) == [("db/1.sql", "same_file", "bug:WEB-1")]


@pytest.mark.parametrize("first, second", [("src/**", "src/a.py"), ("src/a/*.py", "src")])
def test_two_reservations_meet_before_any_edit(alpha, beta, leases, first, second):
    alpha.reserve_paths(paths=[first, "docs"])
    (item,) = beta.reserve_paths(paths=[second, "tests"])["items"]
    assert item["level"] == "reserved" and kinds(alpha) == [("overlap", "WEB-2")]


def test_what_cannot_be_reserved(alpha, beta, leases):
    for paths in ([], ["../x"], ["a\nb"], [" "], [f"{n}" for n in range(101)]):
        alpha.refused("invalid").reserve_paths(paths=paths)
    alpha.reserve_paths(paths=[f"{n}" for n in range(100)])
    alpha.refused("invalid").reserve_paths(paths=["one more"])
    alpha.session("idle").refused("conflict").reserve_paths(paths=["src"])


def test_a_project_can_turn_them_off(boss, alpha, beta, clash):
    boss.update_project(project="WEB", footprints=False)
    assert alpha.get_footprint_status()["turned_off"] and listed(alpha) == []
    alpha.refused("forbidden").report_footprint(footprint=footprint(edit("secret.py", 1)))
    assert not ChangedPath.objects.filter(path="secret.py").exists()


def test_a_key_for_one_project_is_not_told_whose_work_it_meets(boss, alpha, leases):
    boss.create_project(key="API", name="API")
    limited = make_api("work", "API", name="gamma")
    limited.start_work(target="API")
    report(limited, edit("cart.py", 10, "bbbb"))
    alpha.update(leases[0], "heartbeat", branch="secret")
    report(alpha, edit("cart.py", 10))
    items = limited.list_overlaps()["items"]
    alpha.update(leases[0], "complete", commit="a" * 40)
    boss.confirm_merge(ref="WEB-1", commit="b" * 40)
    told = heard(limited)
    assert items[0]["level"] == "same_lines" and len(told) == 2
    assert not any(word in json.dumps([items, told]) for word in ("WEB", "alpha", "secret", "bbb"))


def test_a_session_that_holds_nothing_is_shown_all_and_leaves_no_trace(alpha, beta, leases):
    paths = [f"src/{n:03}.py" for n in range(130)]
    report(alpha, *(edit(path, 1) for path in paths))
    mine = footprint(*(edit(path, 1, "bbbb") for path in paths))
    reply = beta.session("idle").report_footprint(footprint=mine, list_overlaps=True)
    assert [each["path"] for each in reply["items"]] == paths and reply["held"] == []
    assert Footprint.objects.count() == 1 and heard(alpha) == []

    assert beta.report_footprint(footprint=mine, list_overlaps=True)["items"] == reply["items"]
    first = beta.list_overlaps(limit=100)
    rest = beta.list_overlaps(limit=100, cursor=first["next_cursor"])
    assert first["items"] + rest["items"] == reply["items"] and rest["next_cursor"] is None
    (told,) = heard(alpha)
    assert "122 more" in told["text"]


@pytest.mark.parametrize(
    "files",
    [
        [edit("a\nb", 1)],
        [edit("\u202ea", 1)],
        [edit("語" * 400, 1)],
        [edit("a", 1), edit("a", 2)],
        [edit("a", 1) | {"hunks": [[1, 1, 1, "source text"]]}],
        [edit("a", 1) | {"hunks": [[True, -1, 1, ""]]}],
        [edit("a", 1) | {"text": "x = 1"}],
        [edit(f"{n}", 1) for n in range(1001)],
    ],
)
def test_a_bad_footprint_leaves_the_last_one_standing(alpha, beta, clash, files):
    alpha.refused("invalid").report_footprint(footprint=footprint(*files))
    assert listed(beta) == [("cart.py", "same_lines", "bug:WEB-1")]


@pytest.mark.on_both
def test_two_reports_at_once_do_not_miss_each_other(transactional_db, alpha, beta, leases):
    staged(lambda: report(alpha, edit("a", 1)), lambda: report(beta, edit("a", 1, "bbbb")))
    assert len(heard(alpha)) == len(heard(beta)) == 1


def test_a_report_s_statements_do_not_grow_with_its_files_or_with_other_holds(boss, alpha, leases):
    def statements(count, digest):
        with CaptureQueriesContext(connection) as captured:
            report(alpha, *(edit(f"mine/{n}", 1, digest) for n in range(count)))
        return len(captured)

    statements(10, "aaaa")
    few = statements(10, "bbbb")
    for n in range(5):
        other = boss.session(f"other-{n}")
        other.start_work(target=boss.create_issue(project="WEB", title="More")["ref"])
        report(other, edit(f"theirs/{n}", 1))
    assert statements(200, "cccc") == few


@pytest.mark.on_both
def test_what_was_given_up_is_pruned_but_not_what_waits(clock, alpha, beta, leases, clash):
    alpha.update(leases[0], "complete", branch="fix", commit="a" * 40)
    beta.update(leases[1], "release")
    clock.advance(days=2)
    retention.prune(timezone.now())
    assert ChangedPath.objects.filter(watched_in=None).count() == 1
    assert Overlap.objects.filter(is_over=True).count() == 2
    clock.advance(days=30)
    retention.prune(timezone.now())
    assert Footprint.objects.get().hold.target == "bug:WEB-1" and not Overlap.objects.exists()


def test_a_landing_is_told_though_the_merge_has_emptied_the_footprint(boss, alpha, beta, clash):
    report(alpha, base="beef")
    boss.confirm_merge(ref="WEB-1", commit="b" * 40)
    assert kinds(beta) == [("landed", "WEB-1")]


def test_a_landing_that_left_a_reserved_path_alone_is_no_news(boss, alpha, beta, leases):
    alpha.reserve_paths(paths=["*.py"])
    report(beta, edit("cart.py", 1))
    boss.confirm_merge(ref="WEB-1", commit="b" * 40)
    assert kinds(beta) == [("overlap", "WEB-1")]


def test_work_that_is_back_in_review_is_compared_again(clock, boss, alpha, beta, leases):
    report(alpha, edit("cart.py", 10))
    alpha.update(leases[0], "complete", branch="fix", commit="a" * 40)
    boss.update_issue(ref="WEB-1", status="open")
    report(beta, edit("cart.py", 10, "bbbb"))
    clock.advance(minutes=1)
    boss.update_issue(ref="WEB-1", status="in_review")
    assert kinds(beta) == [("overlap", "WEB-1")] and len(listed(beta)) == 1


def test_footprints_that_are_turned_on_again_are_asked_for_again(boss, alpha, leases):
    alpha.report_footprint(footprint=footprint(), stamp="aa")
    for setting in (False, True):
        boss.update_project(project="WEB", footprints=setting)
    assert alpha.get_footprint_status()["stamp"] is None


def test_a_hold_keeps_its_branch_s_footprint_while_its_checkout_is_on_another(boss, alpha, beta):
    def on(branch, *files):
        alpha.report_footprint(footprint=footprint(*files, commits=[branch]), branch=branch)
        return [(path, task) for path, _, task in listed(beta)]

    refs = [boss.create_issue(project="WEB", title=title)["ref"] for title in "abc"]
    beta.start_work(target=refs[2])
    report(beta, *(edit(path, 1, "bbbb") for path in "ab"))
    alpha.start_work(target=refs[0])
    assert on("a0", edit("b", 1)) == [("b", "WEB-1")]
    assert on("a1", edit("a", 1)) == [("a", "WEB-1")]  # Its only hold follows it.
    alpha.start_work(target=refs[1])
    both = [("a", "WEB-1"), ("b", "WEB-2")]
    assert on("b1", edit("b", 1)) == both and on("a1", edit("a", 1)) == both
    for ref in refs[:2]:
        alpha.update_issue(ref=ref, status="in_review")
    assert on("c1") == both
