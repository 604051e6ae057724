from datetime import UTC, datetime

import pytest

from intake.readers import UnreadableFile

from .reading import cases, issues
from .samples import CASES, GITLAB, JIRA, LINEAR, SHEET, TABLES


@pytest.mark.parametrize("format", TABLES)
def test_the_format_is_detected(format):
    assert issues(TABLES[format]).format == format


def test_jira():
    read = issues(JIRA)
    assert read.records[0].fields == {
        "title": 'Café menu says "free", wrongly',
        "description": "One\ntwo",
        "kind": "bug",
        "labels": ["ui", "menu"],
        "priority": "critical",
        "status": "open",
        "due_at": None,
        "blocked_by": ["SHOP-3"],
    }
    assert read.values("status") == ["open", "done", "cancelled"]
    assert [record.created_at.hour for record in read.records] == [9, 12, 0]
    assert [record.taken for record in read.records] == [False, True, False]
    assert read.warnings == []


def test_jira_in_french():
    read = issues(
        "Résumé;Clé de ticket;État;Priorité;Création\n"
        "Panier;A-1;Terminé(e);Haute;19/août/16 10:36 PM"
    )
    (record,) = read.records
    assert (read.format, record.key) == ("jira", "A-1")
    assert record.fields == {"title": "Panier", "priority": "high", "status": "done"}
    assert record.created_at == datetime(2016, 8, 19, 22, 36, tzinfo=UTC)


def test_pages_of_an_export_joined_with_their_headers():
    read = issues("Summary,Issue key,Labels\nA,X-1,a\nSummary,Issue key,Labels,Labels\nB,X-2,b,c\n")
    assert read.values("labels") == [["a"], ["b", "c"]]


def test_linear():
    read = issues(LINEAR)
    assert read.values("status") == ["open", "cancelled", "done", "in_review"]
    assert read.values("priority") == ["critical", "", "low", "medium"]
    assert read.values("kind") == ["bug", "absent", "story", "absent"]
    assert read.records[0].created_at == datetime(2023, 2, 11, 0, 51, 47, tzinfo=UTC)


def test_gitlab():
    read = issues(GITLAB)
    assert [r.key for r in read.records] == ["git.example/a/web#1", "git.example/a/api#1"]
    assert read.values("priority") == ["high", ""]
    assert read.values("labels")[1] == ["confidential"]
    assert [record.confidential for record in read.records] == [False, True]


def test_a_spreadsheet_needs_only_titles():
    first, second, third = issues("Title\nSame\nOther\nSame\n").records
    assert first.fields == {"title": "Same"}
    assert len({first.key, second.key, third.key}) == 3
    assert issues("Title\nOther\n").records[0].key == second.key


def test_a_column_of_ticks_says_what_is_done():
    assert issues("Task,Completed\nA,yes\nB,FALSE\n").values("status") == ["done", "open"]


def test_bad_rows_and_values_are_reported_by_line():
    read = issues(SHEET + ",High\nOne, two,a,b,c,d,e\nOdd,Spicy,Simmering,,soon\n")
    assert read.records[-1].fields == {
        "title": "Odd",
        "priority": "",
        "status": "open",
        "labels": [],
        "description": "",
    }
    assert read.warnings == [
        "Line 5: Skipped, because it has no title.",
        "Line 6: Skipped, because it has 7 cells and the header has 6.",
        'Line 7: The priority "Spicy" is not known, so it is left unset.',
        'Line 7: "soon" is not a date, and was left out.',
        'Line 7: The status "Simmering" is not known, so it counts as open.',
    ]


def test_warnings_are_capped():
    assert issues("Title,Notes\n" + ",x\n" * 150).warnings[100:] == ["… and 50 more warnings."]


def test_a_stray_quote_within_a_line_is_forgiven():
    assert issues('Title\n"Pay" is grey\nA 5" screen\n').values("title") == [
        "Pay is grey",
        'A 5" screen',
    ]


def test_cases():
    first, second = cases(CASES).records
    assert first.fields == {
        "title": "Pay à la carte",
        "steps": "Preconditions:\nA full cart\n\nPress Pay\n\nExpected result:\nA receipt",
        "priority": "critical",
        "automation": "manual",
        "feature": "Checkout",
    }
    assert (second.key, second.fields["automation"]) == ("C2", "automated")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "empty"),
        ("id,name,age\n1,Kim,30\n", "No column is called Title"),
        ("Issue key,Issue Type,Status\nA-1,Task,Open\n", "No column is called Title"),
        ("colour,size\nred,9\n", 'No column is called Title.*"colour,size"'),
        (JIRA[: JIRA.index("two")], "Line 2.*cut off"),
        (JIRA[:-30], "Line 5.*cut off"),
        ('Title,Notes\nA,"open\nB,"x" y\n', "Line 2.*stray quote on line 3"),
        (b"PK\x03\x04\x14\x00", "save the sheet as CSV"),
        (bytes(range(256)) * 4, "binary"),
        (SHEET.encode("utf-16")[:-1], "cut off"),
    ],
    ids=range(10),
)
def test_refusals(content, said):
    with pytest.raises(UnreadableFile, match=said):
        issues(content)


def test_a_trackers_apostrophe_before_a_formula_sign_is_taken_off():
    table = "ID,Title,Description,Cycle Name\nA-1,'-1 is shown,'> said,\nA-2,'Pay' is grey,,\n"
    assert issues(table).values("title") == ["-1 is shown", "'Pay' is grey"]
    assert issues(table).values("description") == ["> said", ""]


def test_a_type_of_the_teams_own_is_known_by_its_words_or_warned_of():
    read = issues("Bug Title,Type\nA,Design Task\nB,Story Bug\nC,Risk\n")
    assert read.values("kind") == ["chore", "bug", "absent"]
    assert read.warnings == ['Line 4: The type "Risk" is not known, so it counts as a bug.']


def test_a_dash_is_no_blocker():
    read = issues("ID,Title,Depends on\n1,A,-\n2,B,None\n3,C,1;2\n")
    assert read.values("blocked_by") == [[], [], ["1", "2"]]


@pytest.mark.parametrize(
    "link", ["Inward issue link (Blocker)", "Eingehende Vorgangsverknüpfung (Blocks)"]
)
def test_other_names_for_jiras_blocking_link(link):
    assert issues(f"Summary,Issue key,{link}\nA,X-1,X-2\n").values("blocked_by") == [["X-2"]]


def test_a_sheets_links_are_not_its_ids():
    before = issues("Title,Link\nHeader,https://a.test/1\nFooter,https://a.test/1\nCart,\n")
    after = issues("Title,Link\nCart,https://a.test/1\n")
    assert len({record.key for record in before.records}) == 3
    assert after.records[0].key == before.records[2].key


@pytest.mark.parametrize(
    "above",
    [
        "Title,Sprint 12,,Owner,Ann\n,,,,\n",
        "Project:,Shop,,Owner:,Ann\nTitle:,Backlog,,Created:,2026-01-01\n",
        "Title:,Backlog,Owner:,Ann,Status:,Draft,Updated:,today\n",
    ],
)
def test_a_block_of_names_and_values_is_not_the_header(above):
    read = issues(f"{above}Task,Status,Estimate\nLog in,Done,3\n")
    assert (read.values("title"), read.values("status")) == (["Log in"], ["done"])


@pytest.mark.parametrize(
    "table",
    [
        "Title,Category,Outcome\nLog in,Bug,Done\nPay,Task,Closed\n",
        "Title,Category,Status,Sprint\n\nLog in,Bug,Closed,3\nPay,Task,Resolved,3\n",
        "Summary,Area,Type,Repeats\nLog in,Shop,Bug,Yes\n\nPay,Shop,Bug,No\n",
        "Summary,Category,Regression\nLog in,Bug,No\nPay,Story,No\n",
        "Title:,Estimate:\nLog in,1\nPay,2\n",
    ],
)
def test_a_row_of_words_that_could_name_columns_is_not_the_header(table):
    assert issues(table).values("title") == ["Log in", "Pay"]


@pytest.mark.parametrize(("yes", "no"), [("TRUE", "FALSE"), ("x", ""), ("✔️", "☐"), ("Done", "")])
def test_a_checkbox_for_done(yes, no):
    read = issues(f"Task,Done\nLog in,{yes}\nPay,{no}\n")
    assert (read.values("status"), read.warnings) == (["done", "open"], [])


def test_a_percentage_done_is_no_checkbox():
    read = issues("Subject,% Done\nLog in,1\nPay,40\n")
    assert (read.values("status"), read.warnings) == (["absent", "absent"], [])


def test_a_tick_as_a_status():
    read = issues("Title,Status\nLog in,✅\nPay,✔️ In review\n")
    assert (read.values("status"), read.warnings) == (["done", "in_review"], [])


@pytest.mark.parametrize("read", [issues, cases])
@pytest.mark.parametrize("nothing", ["-", "n/a", "TBD", "#REF!"])
def test_a_placeholder_is_no_id(read, nothing):
    found = read(f"ID,Title\n{nothing},Log in\n{nothing},Pay\n").records
    blank = read("ID,Title\n,Log in\n,Pay\n").records
    assert [record.key for record in found] == [record.key for record in blank]


def test_jira_in_korean():
    header = "요약,이슈 키,이슈 유형,상태,해결,업데이트,내부 이슈 링크(Blocks)"
    (record,) = issues(f"{header}\n결제,A-2,에픽,배포,완료,2025-01-02,A-1").records
    found = (record.fields[name] for name in ("kind", "status", "blocked_by"))
    assert (*found, record.updated_at.day) == ("story", "done", ["A-1"], 2)


def test_a_sheet_with_refs_is_no_export():
    assert issues("Ref,Title,Updated At\nA,Pay,2025-01-02\n").format == "csv"
