import pytest

from intake.models import IssueOrigin
from intake.readers import limits
from tests.intake.files import beads, counts, github
from tests.readers.samples import BEADS, CASES, GITHUB, ISSUE_FILES, github_issue
from tests.support.factories import make_api
from tracker.models import Case, Change, Issue

LATER = "2025-02-01T00:00:01Z"


def send(api, file, **options):
    file = file.encode() if isinstance(file, str) else file
    return api.import_issues(project="WEB", file=file, **options)


def one(api, pool=False, **changes):
    return send(api, github(github_issue(**changes)), pool=pool)


def fields(api, *names, ref="WEB-1"):
    issue = api.get_issue(ref=ref)
    return tuple(issue[name] for name in names)


def test_what_is_kept(alpha):
    reply = send(alpha, GITHUB)
    assert (reply["format"], counts(reply)) == ("github", {"created": 2, "skipped": 1})
    assert fields(alpha, "title", "priority", "labels", "assignee", "created_at", "source_url") == (
        "Déjà vu",
        "high",
        ["P1"],
        None,
        "2025-01-02T03:04:05Z",
        "https://github.com/acme/shop/issues/1",
    )
    assert fields(alpha, "status", ref="WEB-2") == ("cancelled",)


@pytest.mark.parametrize("format", ISSUE_FILES)
def test_a_dry_run_foretells_the_import_and_a_repeat_changes_nothing(alpha, format):
    dry = send(alpha, ISSUE_FILES[format], pool=True, dry_run=True)
    assert not Issue.objects.exists()
    assert not IssueOrigin.objects.exists()
    real = send(alpha, ISSUE_FILES[format], pool=True)
    assert (counts(dry), dry["warnings"]) == (counts(real), real["warnings"])
    assert [row["title"] for row in dry["preview"]] == [
        i.title for i in Issue.objects.order_by("pk")
    ]
    stored = list(Issue.objects.order_by("pk").values())
    again = send(alpha, ISSUE_FILES[format], pool=True)
    assert again["unchanged"] == real["created"] > 0
    assert list(Issue.objects.order_by("pk").values()) == stored


def test_only_what_changed_at_the_source_is_applied(alpha):
    one(alpha, body="x" * 500, labels=["a", "b"])
    alpha.update_issue(ref="WEB-1", status="done", description="Mine", labels=["a", "b", "ours"])
    reply = one(alpha, title="New", body="x" * 500, labels=["b", "P0"], updated_at=LATER)
    assert (counts(reply), reply["warnings"]) == ({"updated": 1}, [])
    assert fields(alpha, "title", "status", "description", "labels", "priority") == (
        "New",
        "done",
        "Mine",
        ["b", "ours", "P0"],
        "critical",
    )


def test_a_field_changed_on_both_sides_keeps_its_value_in_dibs(alpha):
    one(alpha)
    alpha.update_issue(ref="WEB-1", title="Mine")
    assert "WEB-1 keeps its title" in one(alpha, title="Theirs")["warnings"][0]
    assert fields(alpha, "title") == ("Mine",)


def test_closing_and_reopening_at_the_source(alpha):
    one(alpha, pool=True)
    alpha.update(alpha.claim_task(task_id="bug:WEB-1")["lease"], "complete")
    one(alpha, pool=True)
    assert fields(alpha, "status") == ("in_review",)
    one(alpha, state="closed")
    assert fields(alpha, "status") == ("done",)
    one(alpha, state="open")
    assert alpha.inbox() == ["bug:WEB-1"]


def test_closing_at_the_source_ends_a_lease(boss, beta):
    one(boss, pool=True)
    lease = beta.claim_task(task_id="bug:WEB-1")["lease"]
    one(boss, state="closed")
    beta.refused("lease_withdrawn").update(lease, "heartbeat")


def test_a_file_with_fewer_fields_clears_nothing(alpha):
    one(alpha, body="Text", labels=["P1"], state="closed", state_reason="not_planned")
    few = github({"number": 1, "title": "Issue 1", "state": "CLOSED"})
    assert counts(send(alpha, few)) == {"unchanged": 1}
    assert fields(alpha, "description", "priority", "status") == ("Text", "high", "cancelled")


def test_an_older_export_turns_nothing_back(alpha):
    one(alpha, state="closed", updated_at=LATER)
    assert "older than an earlier import" in one(alpha)["warnings"][0]
    assert fields(alpha, "status") == ("done",)


def test_a_deleted_issue_stays_deleted(alpha):
    one(alpha)
    alpha.delete_issue(ref="WEB-1")
    assert counts(one(alpha)) == {"skipped": 1}


def test_numbers_without_a_repository(alpha):
    send(alpha, github({"number": 1, "title": "Issue 1"}, {"number": 2, "title": "Old name"}))
    other = github(github_issue(1, "acme/api", title="Unrelated"))
    assert counts(send(alpha, other)) == {"created": 1}
    named = github(github_issue(1), github_issue(2))
    assert "match_by" in send(alpha.refused("unreadable_file"), named)["next"]
    by_title = send(alpha, named, match_by="title", dry_run=True)
    assert counts(by_title) == {"updated": 1, "created": 1}
    assert counts(send(alpha, named, match_by="id")) == {"updated": 2}
    assert counts(send(alpha, github({"number": 1, "title": "Issue 1"}))) == {"unchanged": 1}
    assert Issue.objects.count() == 3


def test_one_id_twice_in_a_file(alpha):
    reply = send(alpha, github(github_issue(), github_issue(title="Newer", updated_at=LATER)))
    assert counts(reply) == {"created": 1, "skipped": 1}
    assert fields(alpha, "title") == ("Newer",)


def test_the_pool_takes_open_issues_that_nobody_has(alpha):
    file = github(
        github_issue(1),
        github_issue(2, assignee={"login": "kim"}),
        github_issue(3, state="closed"),
        github_issue(4),
        github_issue(5),
    )
    send(alpha, file)
    alpha.update_issue(ref="WEB-4", assignee="user:dev")
    assert counts(send(alpha, file, pool=True)) == {"updated": 2, "unchanged": 3}
    alpha.update_issue(ref="WEB-5", assignee=None)
    send(alpha, file, pool=True)
    assert alpha.inbox() == ["bug:WEB-1"]


def test_blockers(alpha):
    reply = send(alpha, beads(a="bz", b="c", c=""), pool=True)
    assert counts(reply) == {"created": 3}
    assert reply["warnings"] == ['Line 1: The blocker "z" is not in the file or project.']
    assert alpha.inbox() == ["bug:WEB-3"]
    assert counts(send(alpha, beads(a="bz", b="", c="", z=""))) == {
        "created": 1,
        "updated": 2,
        "unchanged": 1,
    }
    assert fields(alpha, "blocked_by") == (["WEB-2", "WEB-4"],)
    assert sorted(alpha.inbox()) == ["bug:WEB-2", "bug:WEB-3"]


def test_a_blocker_removed_in_dibs_stays_removed(alpha):
    send(alpha, beads(a="b", b="", c=""))
    alpha.update_issue(ref="WEB-1", blocked_by=[])
    send(alpha, beads(a="bc", b="", c=""))
    assert fields(alpha, "blocked_by") == (["WEB-3"],)


def test_new_blockers_count_as_an_update_of_an_old_issue_only(clock, alpha):
    send(alpha, beads(a="", b=""))
    before = fields(alpha, "updated_at")
    clock.advance(hours=1)
    dated = beads(c="b").replace(b"{", b'{"updated_at": "2025-02-01T00:00:00Z", ', 1)
    send(alpha, beads(a="b", b="") + dated)
    assert fields(alpha, "updated_at") > before
    assert fields(alpha, "updated_at", ref="WEB-3")[0].startswith("2025-02-01")


def test_an_assignee_changes_along_with_the_blockers(alpha, beta):
    sheet = "ref,title,kind,repro_command,assignee,blocked_by\nX-1,A,bug,,{},{}\nX-2,B,bug,,,\n"
    send(alpha, sheet.format("agent:alpha", ""))
    send(alpha, sheet.format("agent:beta", "X-2"))
    assert fields(alpha, "assignee", "blocked_by") == ("agent:beta", ["WEB-2"])


def test_a_bug_that_is_closed_already_is_not_news_by_any_route(alpha):
    one(alpha, state="closed", labels=["bug"])
    alpha.create_issue(project="WEB", title="Fixed on sight", status="done")
    alpha.create_issue(project="WEB", title="Open")
    assert list(Change.objects.values_list("kind", "ref")) == [("new_bug", "WEB-3")]


def test_no_import_makes_a_cycle(alpha):
    assert len(send(alpha, beads(a="b", b="a", c="c"), pool=True)["warnings"]) == 2
    assert sorted(alpha.inbox()) == ["bug:WEB-2", "bug:WEB-3"]
    alpha.update_issue(ref="WEB-2", blocked_by=["WEB-3"])
    assert "makes a cycle" in send(alpha, beads(c="a"))["warnings"][0]
    assert fields(alpha, "blocked_by", ref="WEB-3") == ([],)


def test_a_tombstone_cancels_an_issue_and_creates_none(alpha):
    send(alpha, BEADS.replace("tombstone", "open"))
    send(alpha, BEADS)
    assert fields(alpha, "status", ref="WEB-3") == ("cancelled",)
    others = send(alpha, BEADS.replace("bd-", "x-"), match_by="id")
    assert counts(others) == {"created": 2, "skipped": 1}


def test_an_ambiguous_date_stores_nothing_until_its_order_is_given(alpha):
    file = "Title,Due\nFirst,\nSecond,03/04/26\n"
    problem = send(alpha.refused("unreadable_file"), file)
    assert (problem["line"], "date_order" in problem["next"]) == (3, True)
    assert not Issue.objects.exists()
    send(alpha, file, date_order="dmy")
    assert fields(alpha, "due_at", ref="WEB-2") == ("2026-04-03T00:00:00Z",)


@pytest.mark.parametrize(("operation", "model"), [("import_issues", Issue), ("import_cases", Case)])
def test_a_file_that_is_not_utf8_stores_nothing_until_its_encoding_is_given(
    alpha, operation, model
):
    given = {"project": "WEB", "file": "Title\nBłąd\n".encode("cp1250")}
    problem = alpha.refused("unreadable_file").call(operation, **given)
    assert (problem["line"], "encoding" in problem["next"]) == (2, True)
    for unknown in ("klingon", "rot13", "iso-2022-kr"):
        alpha.refused("invalid").call(operation, **given, encoding=unknown)
    assert not model.objects.exists()
    alpha.call(operation, **given, encoding="windows-1250")
    assert model.objects.get().title == "Błąd"


def test_past_a_limit(alpha, monkeypatch):
    monkeypatch.setattr(limits, "RECORDS", 2)
    send(alpha.refused("too_large"), "Title\na\nb\nc\n")
    assert not Issue.objects.exists()


def test_who_may_import(boss):
    send(make_api("read").refused("forbidden"), GITHUB)
    send(make_api(project="API").refused("forbidden"), GITHUB)
    send(make_api(member__workspace__slug="other").refused("not_found"), GITHUB)


def test_cases(alpha):
    assert counts(alpha.import_cases(project="WEB", file=CASES.encode())) == {"created": 2}
    assert alpha.get_case(ref="WEB-T1")["feature"] == "Checkout"
    assert alpha.inbox() == ["spec_gap:WEB-T2"]
    alpha.update_case(ref="WEB-T1", priority="low")
    edited = CASES.replace("Press Pay", "Tap Pay").encode()
    assert counts(alpha.import_cases(project="WEB", file=edited)) == {"updated": 1, "unchanged": 1}
    case = Case.objects.get(ref="WEB-T1")
    assert ("Tap Pay" in case.steps, case.priority, case.needs_reverify) == (True, "low", True)


@pytest.mark.parametrize(
    ("file", "prefix", "link"),
    [
        (
            "Issue key,Summary\nSHOP-7,Till",
            "https://j.test/browse/",
            "https://j.test/browse/SHOP-7",
        ),
        ("Issue key,Summary\nSHOP-7,Till", "https://j.test/browse", "https://j.test/browse/SHOP-7"),
        ("ID,Title\n#7,Till", "https://b.test/bug?id=", "https://b.test/bug?id=7"),
        ("ID,Title\n../a b?c,Till", "https://b.test/", "https://b.test/..%2Fa%20b%3Fc"),
        ("ID,Title,URL\n7,Till,https://own.test/7", "https://b.test/", "https://own.test/7"),
        ("Title,Status\nTill,open", "https://b.test/", None),
    ],
)
def test_a_prefix_makes_the_links_that_a_file_lacks(alpha, file, prefix, link):
    send(alpha, file, link_prefix=prefix)
    assert fields(alpha, "source_url") == (link,)


def test_links_can_be_added_by_a_second_import_and_outlast_a_third(alpha):
    file = "Issue key,Summary,Updated\nSHOP-7,Till,2025-01-02"
    send(alpha, file)
    alpha.refused("invalid").import_issues(project="WEB", file=b"", link_prefix="javascript:x/")
    assert counts(send(alpha, file, link_prefix="https://j.test/")) == {"updated": 1}
    assert counts(send(alpha, file)) == {"unchanged": 1}
    assert fields(alpha, "source_url") == ("https://j.test/SHOP-7",)


def test_an_export_with_fewer_columns_changes_nothing(alpha):
    send(
        alpha,
        "Summary,Issue key,Status,Status Category,Resolution,Priority,Issue Type,Labels\n"
        "Crash,P-1,To Do,To Do,,Highest,Story,docs\n"
        "Old,P-2,Closed,Done,Won't Do,Low,Bug,\n"
        "Live,P-3,Live in prod,Done,Done,Low,Bug,\n",
    )
    fewer = "Summary,Issue key,Status,Labels\nCrash,P-1,To Do,docs\nOld,P-2,Closed,\n"
    assert counts(send(alpha, fewer + "Live,P-3,Live in prod,\n")) == {"unchanged": 3}


def test_what_labels_gave_follows_the_labels_until_a_column_says_otherwise(alpha):
    for labels, expected in (("P1;docs", ("high", "chore")), ("P3;feature", ("low", "story"))):
        send(alpha, f"ID,Title,Labels\nA,Till,{labels}\n")
        assert fields(alpha, "priority", "kind") == expected
    send(alpha, "ID,Title,Priority\nA,Till,Urgent\n")
    send(alpha, "ID,Title,Labels\nA,Till,P2;bug\n")
    assert fields(alpha, "priority", "kind") == ("critical", "bug")


@pytest.mark.parametrize(
    ("header", "closed", "reopened"),
    [
        ("ID,Team,Creator,Title,Status,Completed", "Done,2025-01-02", "Up Next,"),
        ("Issue key,Reporter,Sprint,Summary,Status,Resolution", "Done,Done", "Up Next,"),
        ("ID,Area,Size,Title,Status", "Done", "Up Next"),
    ],
    ids=["linear", "jira", "sheet"],
)
def test_an_issue_reopens_into_a_teams_own_status(alpha, header, closed, reopened):
    for status in (closed, reopened):
        send(alpha, f"{header}\nA-1,a,b,Till,{status}\n")
    assert fields(alpha, "status") == ("open",)


def test_a_label_does_not_overrule_githubs_type(alpha):
    one(alpha, type={"name": "Bug"}, labels=["documentation"])
    one(alpha, labels=["documentation"])
    assert fields(alpha, "kind") == ("bug",)


@pytest.mark.parametrize("third", ["Search", "Pay"])
def test_a_sheets_ids_may_look_like_refs(alpha, third):
    rows = ["ID,Title,Created", *(f"WEB-{n},{t},2026-01-05" for n, t in ((1, "A"), (2, "B")))]
    rows.append("WEB-4,Pay,2026-01-05")
    send(alpha, "\n".join(rows))
    reply = send(alpha, "\n".join([*rows, f"WEB-3,{third},2026-01-05"]))
    assert (counts(reply), reply["warnings"]) == ({"created": 1, "unchanged": 3}, [])
