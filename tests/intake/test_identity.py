"""An import neither overwrites nor doubles. Where it cannot tell, it stores nothing and asks."""

import random
import re

import pytest

from intake.imports import origins
from intake.models import CaseOrigin, IssueOrigin
from tests.intake.files import counts, github
from tests.intake.hook import Hook
from tests.readers.samples import github_issue
from tests.readers.test_workbooks import workbook
from tracker.models import Case, Issue

FIRST = "ID,Title,Description\nBUG-1,Cart is empty,One\nBUG-2,Pay hangs,Two\n"
SECOND = "ID,Title,Description\nBUG-1,Logo is blurred,Three\nBUG-2,Search is slow,Four\n"
NO_IDS = "Title,Description\nCart is empty,One\nPay hangs,Two\n"
JIRA = "Issue key,Issue id,Summary,Created,Inward issue link (Blocks)\n"
LINEAR = "ID,UUID,Title,Created,Team,Creator\n"


class Imports:
    """Sends each file as a dry run first, which must foretell the outcome."""

    def __init__(self, api, what="issues"):
        self.api, self.operation = api, f"import_{what}"
        self.model, self.origins = (Issue, IssueOrigin) if what == "issues" else (Case, CaseOrigin)

    def send(self, file, **options):
        given = self._arguments(file, options)
        before = self._state()
        dry = self.api.call(self.operation, dry_run=True, **given)
        assert self._state() == before
        self.reply = self.api.call(self.operation, **given)
        assert counts(dry) == counts(self.reply)
        return counts(dry)

    def asks(self, file, **options):
        """The options that the question offers."""
        before = self._state()
        refused = self.api.refused("unreadable_file")
        detail = refused.call(self.operation, **self._arguments(file, options))["detail"]
        assert self._state() == before
        return set(
            re.findall(r"\(--(?:match-by )?(\w+)\)", detail.replace("(--source)", "(--name)"))
        )

    @property
    def titles(self):
        return stored(self.model)

    def _arguments(self, file, options):
        return {
            "project": "WEB",
            "file": file.encode() if isinstance(file, str) else file,
        } | options

    def _state(self):
        return [list(model.objects.order_by("pk").values()) for model in (self.model, self.origins)]


@pytest.fixture
def issues(alpha):
    return Imports(alpha)


@pytest.fixture(params=["issues", "cases"])
def sheets(alpha, request):
    return Imports(alpha, request.param)


def as_an_earlier_release_left_them():
    for origin in IssueOrigin.objects.all():
        origin.remembered.pop("fixed_id", None)
        origin.remembered.pop("created_at", None)
        origin.save()


def sheet(*titles):
    return "\n".join(["No,Title", *(f"{n},{t}" for n, t in enumerate(titles, 1))]).encode()


def by_title(api, file, what="issues", **options):
    return api.call(f"import_{what}", project="WEB", file=file, match_by="title", **options)


def stored(model=Issue):
    return list(model.objects.order_by("pk").values_list("title", flat=True))


def test_an_inserted_row_takes_no_other_rows_issue(alpha):
    alpha.import_issues(project="WEB", file=sheet("Log in", "Cart", "Pay"))
    alpha.update_issue(ref="WEB-2", status="done")
    file = sheet("Log in", "New", "Cart", "Pay")
    problem = alpha.refused("unreadable_file").import_issues(project="WEB", file=file)
    assert (problem["line"], "match_by" in problem["next"]) == (4, True)
    assert stored() == ["Log in", "Cart", "Pay"]
    dry, real = by_title(alpha, file, dry_run=True), by_title(alpha, file, pool=True)
    assert (counts(dry), real["created"]) == ({"created": 1, "unchanged": 3}, 1)
    assert stored() == ["Log in", "Cart", "Pay", "New"]
    assert sorted(alpha.inbox()) == ["bug:WEB-1", "bug:WEB-3", "bug:WEB-4"]


def test_rows_added_deleted_and_moved_again_and_again(alpha):
    chance, titles, ever = random.Random(5), ["a", "b", "c"], ["a", "b", "c"]
    alpha.import_cases(project="WEB", file=sheet(*titles))
    for step in range(30):
        if step % 3 == 0:
            chance.shuffle(titles)
        elif step % 6 == 1:
            del titles[0]
        else:
            ever.append(f"new {step}")
            titles.insert(chance.randrange(len(titles) + 1), ever[-1])
        dry = by_title(alpha, sheet(*titles), "cases", dry_run=True)
        assert counts(by_title(alpha, sheet(*titles), "cases")) == counts(dry)
        assert stored(Case) == ever


def test_a_new_title_under_a_number_that_stayed_is_a_renaming(alpha):
    alpha.import_issues(project="WEB", file=sheet("Log in", "Cart", "Pay", "Ship"))
    reply = alpha.import_issues(project="WEB", file=sheet("Log in", "Basket", "Log in", "Ship"))
    assert (stored(), reply["warnings"]) == (["Log in", "Basket", "Log in", "Ship"], [])


def test_a_row_inserted_above_the_last(alpha):
    alpha.import_issues(project="WEB", file=sheet("Cart", "Pay"))
    by_title(alpha, sheet("Cart", "New", "Pay"))
    assert stored() == ["Cart", "Pay", "New"]


def test_numbers_are_believed_when_told_to(alpha):
    alpha.import_issues(project="WEB", file=b"#,Subject\n70,Cart\n71,Pay")
    alpha.import_issues(project="WEB", file=b"#,Subject\n70,Pay\n71,Cart", match_by="id")
    assert stored() == ["Pay", "Cart"]


def test_blockers_follow_their_rows(alpha):
    header = b"No,Title,Blocked by\n"
    alpha.import_issues(project="WEB", file=header + b"1,Cart,\n2,Pay,1")
    by_title(alpha, header + b"1,New,\n2,Cart,1\n3,Pay,2")
    blockers = [alpha.get_issue(ref=f"WEB-{n}")["blocked_by"] for n in (1, 2, 3)]
    assert blockers == [["WEB-3"], ["WEB-1"], []]


def test_a_sheet_that_was_matched_by_title_keeps_its_new_numbers(alpha):
    alpha.import_issues(project="WEB", file=sheet("Log in", "Cart"))
    by_title(alpha, sheet("Log in", "New", "Cart"))
    again = alpha.import_issues(project="WEB", file=sheet("Log in", "New", "Cart"))
    assert counts(again) == {"unchanged": 3}
    assert counts(by_title(alpha, sheet("New", "New", "Log in"))) == {"created": 1, "unchanged": 2}
    assert stored() == ["Log in", "Cart", "New", "New"]


def test_a_row_gets_its_number_later_and_a_deleted_one_comes_back(alpha):
    alpha.import_issues(project="WEB", file=sheet("Log in", "Cart", "Pay") + b"\n,Ship")
    by_title(alpha, sheet("Log in", "Pay", "Ship"))
    by_title(alpha, sheet("Log in", "Pay", "Ship", "Cart"))
    assert stored() == ["Log in", "Cart", "Pay", "Ship"]


def test_a_row_loses_its_number_to_another(issues):
    issues.send(sheet("Log in", "Cart"))
    file = sheet("Log in", "New") + b"\n,Cart"
    assert issues.asks(file) == {"id", "title", "name"}
    assert issues.send(file, match_by="title") == {"created": 1, "unchanged": 2}
    assert issues.send(file) == {"unchanged": 3}


def test_a_second_sheet_with_the_same_ids(sheets):
    sheets.send(FIRST)
    assert sheets.asks(SECOND) == {"id", "title", "name"}
    assert sheets.send(SECOND, source="design") == {"created": 2}
    assert sheets.send(FIRST) == sheets.send(SECOND, source="design") == {"unchanged": 2}
    assert sheets.asks(SECOND) == {"name", "source"}
    assert sheets.titles == ["Cart is empty", "Pay hangs", "Logo is blurred", "Search is slow"]


@pytest.mark.parametrize(
    "second",
    [
        "ID,Title,Description\nBUG-1,Logo,TBD\n",
        "ID,Title,Description\nBUG-1,Logo,TBD\nBUG-2,Search,TBD\nBUG-3,Write docs,\n",
        "ID,Title,Description\nBUG-1,Shop bug 1,\nBUG-2,Shop bug 2,\n",
        "ID,Title,Created\nBUG-1,Logo,2026-03-01\nBUG-2,Web bug 2,\nBUG-3,Write docs,\n",
    ],
    ids=["one row", "one title and a filler in common", "like words", "made on another day"],
)
def test_a_little_in_common_does_not_make_it_the_same_sheet(issues, second):
    rows = "BUG-1,Web bug 1,Do it,2026-01-05\nBUG-2,Web bug 2,TBD,\nBUG-3,Write docs,TBD,\n"
    issues.send(f"ID,Title,Description,Created\n{rows}")
    assert "name" in issues.asks(second)


@pytest.mark.parametrize(
    "edited",
    [
        "BUG-1,Cart is empty,Changed\nBUG-2,Checkout freezes,Changed too",
        "BUG-1,Basket has nothing,One\nBUG-2,Checkout freezes,Two",
        "BUG-1,Cart is empty on Safari,Changed\nBUG-2,[P1] Pay hangs,Changed too",
    ],
    ids=["half the titles", "only the titles", "added words"],
)
def test_an_edited_sheet_updates_without_a_question(sheets, edited):
    sheets.send(FIRST)
    assert sheets.send(f"ID,Title,Description\n{edited}") == {"updated": 2}
    assert sheets.reply["warnings"] == []


def test_a_sheet_that_was_rewritten_is_believed_when_told_to(sheets):
    sheets.send(FIRST)
    assert sheets.send(SECOND, match_by="id") == {"updated": 2}


def test_a_second_sheet_that_arrives_at_the_same_moment(alpha, monkeypatch):
    recognise = origins.recognise

    def overtaken(*arguments):
        matches = recognise(*arguments)
        monkeypatch.undo()
        alpha.import_issues(project="WEB", file=FIRST.encode())
        return matches

    monkeypatch.setattr(origins, "recognise", overtaken)
    assert counts(alpha.import_issues(project="WEB", file=SECOND.encode())) == {"skipped": 2}
    assert stored() == ["Cart is empty", "Pay hangs"]


def test_an_id_column_comes_and_goes(sheets):
    sheets.send(NO_IDS)
    assert sheets.send(FIRST + "BUG-3,New,") == {"unchanged": 2, "created": 1}
    assert sheets.send(NO_IDS.replace("Two", "2")) == {"unchanged": 1, "updated": 1}
    assert sheets.send(FIRST.replace("Pay hangs", "Frozen")) == {"unchanged": 1, "updated": 1}
    assert sheets.titles == ["Cart is empty", "Frozen", "New"]


def test_a_row_is_renamed_while_the_ids_are_added(sheets):
    sheets.send(NO_IDS)
    assert sheets.send(FIRST.replace("Pay hangs", "Frozen")) == {"unchanged": 1, "updated": 1}


def test_namesakes_keep_their_texts_however_the_sheet_is_sorted(sheets):
    def rows(texts):
        return "Title,Description\n" + "".join(f"Crash,{text}\n" for text in texts)

    with_ids = "ID,Title,Description\n1,Crash,c\n2,Crash,b\n3,Crash,a\n"
    for file in (rows("a"), rows("ba"), rows("ab"), rows("b"), rows("cab"), with_ids):
        sheets.send(file)
        assert sheets.reply["updated"] == 0
    assert len(sheets.titles) == 3


def test_a_sheet_is_the_same_list_as_a_workbook(sheets):
    sheets.send(FIRST)
    rows = [line.split(",") for line in FIRST.replace("Two", "2").split("\n")]
    file = workbook(Web=rows, App=rows)
    assert sheets.asks(file) == {"sheet"}
    assert sheets.send(file, sheet="Web") == {"unchanged": 1, "updated": 1}
    assert sheets.reply["format"] == "xlsx"


def test_every_id_is_written_another_way(sheets):
    sheets.send(FIRST)
    file = FIRST.replace("BUG-", "B")
    assert sheets.asks(file) == {"id", "title", "name"}
    assert sheets.send(file, match_by="title") == sheets.send(file) == {"unchanged": 2}


def test_sheets_with_ids_of_their_own_may_share_a_title(issues):
    issues.send(FIRST)
    assert issues.send("ID,Title\nOPS-1,Pay hangs\nOPS-2,Disk\nOPS-3,DNS") == {"created": 3}


def test_sheets_without_ids_that_share_one_title(issues):
    issues.send(NO_IDS + "Write docs,For the cart")
    other = "Title,Description\nDisk,\nDNS,\nWrite docs,For the servers"
    assert issues.asks(other) == {"title", "name"}
    assert issues.send(other, source="ops") == {"created": 3}


@pytest.mark.parametrize(
    ("first", "named"),
    [(FIRST, FIRST), (NO_IDS, NO_IDS), (NO_IDS, FIRST)],
    ids=["ids", "none", "new ids"],
)
def test_a_list_is_named_later(sheets, first, named):
    sheets.send(first)
    assert sheets.send(named, source="qa") == {"unchanged": 2}
    assert "taken for the list" in sheets.reply["warnings"][0]
    assert sheets.send(named.replace("Two", "2"), source="qa") == {"unchanged": 1, "updated": 1}
    assert sheets.send(SECOND) == {"created": 2}


@pytest.mark.parametrize(
    ("match_by", "outcome"), [("id", {"unchanged": 1, "updated": 1}), ("source", {"created": 2})]
)
def test_a_named_list_that_is_nearly_an_earlier_one(sheets, match_by, outcome):
    sheets.send(FIRST)
    file = FIRST.replace("Two", "On Android")
    assert sheets.asks(file, source="android") == {"id", "title", "source"}
    assert sheets.send(file, source="android", match_by=match_by) == outcome
    assert sheets.send(file + "BUG-3,New,", source="android") == {"unchanged": 2, "created": 1}


def test_a_list_is_named_and_renumbered_at_once(issues):
    issues.send(sheet("Log in", "Cart", "Pay"))
    file = sheet("New", "Log in", "Cart", "Pay")
    assert "title" in issues.asks(file, source="qa")
    assert issues.send(file, source="qa", match_by="title") == {"created": 1, "unchanged": 3}


def test_two_names_are_two_lists(issues):
    assert issues.send(FIRST, source="ios") == issues.send(FIRST, source="web") == {"created": 2}


def test_a_list_comes_in_another_format(issues):
    issues.send(JIRA + "SHOP-1,10001,Cart,,\nSHOP-2,10002,Pay,,")
    assert issues.send("Key,Title\nSHOP-1,Cart\nSHOP-2,Pay") == {"unchanged": 2}
    assert issues.send('[{"key": "SHOP-1", "title": "Cart"}]') == {"unchanged": 1}
    assert issues.send(JIRA + "SHOP-1,10001,Cart,,\nSHOP-2,10002,Pay,,") == {"unchanged": 2}


@pytest.mark.parametrize("header", [JIRA, LINEAR], ids=["jira", "linear"])
def test_a_key_changes_and_the_inner_id_does_not(issues, header):
    before = header + "OLD-1,10001,Cart,2026-01-05 09:30"
    issues.send(before)
    assert issues.send(header + "NEW-7,10001,Basket,2026-01-05 09:30") == {"updated": 1}
    assert [found["ref"] for found in issues.api.search_issues(q="NEW-7")["items"]] == ["WEB-1"]
    issues.send(before)
    assert len(issues.titles) == 1


def test_links_follow_a_changed_key(issues, alpha):
    issues.send(JIRA + "OLD-1,1,Cart,,\nOLD-2,2,Pay,,OLD-1\nOLD-3,3,Ship,,OLD-1")
    alpha.update_issue(ref="WEB-2", blocked_by=[])
    moved = JIRA + "NEW-1,1,Basket,,\nOLD-2,2,Pay,,NEW-1\nOLD-3,3,Ship,,"
    assert issues.send(moved) == {"updated": 2, "unchanged": 1}
    assert [alpha.get_issue(ref=f"WEB-{n}")["blocked_by"] for n in (2, 3)] == [[], []]


def test_another_jira_site_has_the_same_inner_ids_or_keys(issues):
    issues.send(JIRA + "A-1,10001,Cart,2026-01-05 09:30,")
    assert issues.asks(JIRA + "B-1,10001,Disk,,") == {"id", "title", "name"}
    assert issues.asks(JIRA + "A-1,10777,Disk,,") == {"id", "name"}
    assert issues.send(JIRA + "B-1,10001,Disk,2025-06-01 10:00,") == {"created": 1}


def test_namesakes_made_in_one_minute_stay_apart(issues):
    for row in ("A-1,1", "B-1,2", "B-2,3"):
        assert issues.send(f"{JIRA}{row},Write tests,2026-01-05 09:30,") == {"created": 1}


def test_a_key_changes_after_an_earlier_release_stored_it(issues):
    stays, moves = "OLD-1,10001,Cart,2026-01-05 09:30,\n", ",10002,Pay,2026-01-06 10:15,"
    issues.send(f"{JIRA}{stays}OLD-2{moves}")
    as_an_earlier_release_left_them()
    assert issues.asks(f"{JIRA}NEW-1{moves}") == {"id", "title"}
    assert issues.send(f"{JIRA}{stays}NEW-1{moves}") == {"unchanged": 2}


def test_an_issue_moves_to_another_gitlab_project(issues):
    def export(project, number, state):
        url = f"https://gitlab.test/acme/{project}/-/issues/{number}"
        return f"Issue ID,URL,Title,State,Created At (UTC)\n{number},{url},Cart,{state},{at}"

    at = "2026-01-05 09:30:12"
    issues.send(export("shop", 4, "Open"))
    assert issues.asks(export("api", 9, "Open")) == {"id", "title"}
    assert issues.send(export("api", 9, "Open"), match_by="title") == {"updated": 1}
    assert issues.send(export("shop", 4, "Closed")) == {"skipped": 1}
    assert "moved to gitlab.test/acme/api#9" in issues.reply["warnings"][0]
    assert Issue.objects.get().status == "open"


def test_a_github_repository_is_renamed_and_an_issue_transferred(issues):
    issues.send(github(github_issue(1, node_id="I_a")))
    assert issues.send(github(github_issue(1, "acme/store", node_id="I_a"))) == {"updated": 1}
    assert issues.send(github(github_issue(1, "acme/twin", node_id="I_b"))) == {"created": 1}
    transferred = github(github_issue(8, "acme/api", node_id="I_c", title="Issue 1"))
    assert issues.asks(transferred) == {"id", "title"}
    assert issues.send(transferred, match_by="title") == {"updated": 1}


def test_the_webhook_knows_an_issue_that_had_another_key(boss, issues):
    issues.send(github(github_issue(1, "acme/old", node_id="I_a"), github_issue(2, "acme/api")))
    hook = Hook(boss)
    hook.issue("edited", node_id="I_a", title="Renamed repository")
    old = {"old_issue": github_issue(2, "acme/api")}
    new = github_issue(5, title="Transferred", updated_at="2025-03-01T00:00:00Z")
    hook.send("issues", action="opened", issue=new, changes=old)
    assert issues.titles == ["Renamed repository", "Transferred"]
    assert {origin.key for origin in IssueOrigin.objects.all()} == {"acme/shop#1", "acme/shop#5"}


def test_naming_a_github_list_later_leaves_it_to_the_webhook(boss, issues):
    issues.send(github(github_issue()))
    assert issues.send(github(github_issue()), source="shop") == {"unchanged": 1}
    Hook(boss).issue("edited", title="Edited")
    assert issues.titles == ["Edited"]


def test_a_trimmed_export_with_a_title_that_is_not_the_issues(issues, alpha):
    for title in ("Cart", "Pay"):
        alpha.create_issue(project="WEB", title=title)
    file = "ref,title\nWEB-1,Cart\nWEB-2,Checkout"
    assert issues.asks(file) == {"id", "title"}
    assert issues.send(file, match_by="id") == {"unchanged": 2}


def test_an_issue_that_came_by_way_of_an_export(boss, issues):
    file = JIRA + "SHOP-1,10001,Cart,,"
    boss.create_project(key="OLD", name="Before the move")
    boss.import_issues(project="OLD", file=file.encode())
    issues.send(b"".join(boss.response("export_issues", project="OLD").streaming_content))
    assert issues.send(file) == {"unchanged": 1}
    assert issues.send(file.replace("Cart", "Basket")) == {"updated": 1}


def test_an_export_from_a_project_with_the_same_key_and_a_gap_in_its_refs(issues):
    rows = (f"WEB-{n},Issue {n},bug,,2026-01-05T09:30:00Z" for n in (1, 3, 4, 5))
    file = "\n".join(["ref,title,kind,repro_command,created_at", *rows])
    issues.send(file)
    assert issues.send(file) == {"unchanged": 4}
    assert issues.send(file.replace("Issue 3", "Renamed")) == {"updated": 1, "unchanged": 3}
    assert issues.titles == ["Issue 1", "Renamed", "Issue 4", "Issue 5"]
