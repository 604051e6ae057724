import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intake.readers import cells
from tests.intake.files import counts, junit, many_issues
from tracker.models import Case, Issue

FORMATS = pytest.mark.parametrize("format", ["csv", "json"])


def export(api, what, project="WEB", **options):
    where = {} if what == "log" else {"project": project}
    response = api.response(f"export_{what}", **where, **options)
    assert response["Content-Disposition"].startswith("attachment")
    return b"".join(response.streaming_content)


def rows(file):
    return list(csv.DictReader(io.StringIO(file.decode("utf-8-sig"), newline="")))


@pytest.fixture
def work(boss):
    boss.create_project(key="NEW", name="A copy")
    boss.create_issue(
        project="WEB",
        title='=SUM(A1), "quoted"; e\u0301\t😀',
        description="  - one\r\n- two\n\n",
        labels=["a, b", "@c", "[d]", "x" * 200],
        kind="story",
        priority="low",
        assignee="user:ana",
        due_at="2031-01-02T03:04:05.678Z",
        feature="+Pay",
        repro_command="'=make\ttest",
        repro_steps="\tGo",
        repro_links=["https://ci.example/1?a=1,2"],
    )
    boss.create_issue(project="WEB", title="Total", status="in_review", labels=["bug", "P0"])
    boss.create_issue(
        project="WEB", title="-1", assignee="any_agent", blocked_by=["WEB-1", "WEB-2"]
    )
    boss.create_case(project="WEB", title="@home", steps="=1\n2 ", status="draft", feature="+Pay")
    boss.upload_report(project="WEB", file=junit(("a", "")))


@FORMATS
@pytest.mark.parametrize("what", ["issues", "cases"])
def test_an_export_imports_again_unchanged(boss, work, what, format):
    file, original = export(boss, what, format=format), export(boss, what, format="json")
    same = boss.call(f"import_{what}", project="WEB", file=file)
    assert (same["format"], same["unchanged"], same["warnings"]) == ("dibs", same["records"], [])
    assert export(boss, what, format="json") == original
    assert boss.call(f"import_{what}", project="NEW", file=file)["warnings"] == []
    assert export(boss, what, "NEW", format="json") == original.replace(b"WEB-", b"NEW-")


def test_an_imported_case_keeps_receiving_its_results(boss, work):
    boss.import_cases(project="NEW", file=export(boss, "cases"))
    boss.upload_report(project="NEW", file=junit(("a", "<failure/>")))
    assert Case.objects.filter(project__key="NEW").count() == 2
    assert boss.inbox(project="NEW") == ["failure_triage:NEW-T2"]


def test_edits_to_an_export_apply_unless_the_issue_has_moved_on(boss, work):
    file = export(boss, "issues").replace(b'"Total"', b'"Sum"').replace(b'"low"', b'"high"')
    boss.update_issue(ref="WEB-1", priority="critical")
    boss.update_issue(ref="WEB-3", blocked_by=["WEB-1"])
    reply = boss.import_issues(project="WEB", file=file)
    assert counts(reply) == {"updated": 1, "unchanged": 2}
    assert "WEB-1 changed after this export" in reply["warnings"][0]
    assert boss.get_issue(ref="WEB-1")["priority"] == "critical"
    assert boss.get_issue(ref="WEB-2")["title"] == "Sum"
    assert boss.get_issue(ref="WEB-3")["blocked_by"] == ["WEB-1"]


def test_another_servers_refs_overwrite_nothing(boss, work):
    foreign = json.loads(export(boss, "issues", format="json"))[1]
    foreign |= {"title": "Elsewhere", "created_at": "2020-01-01T00:00:00Z", "assignee": "user:zed"}
    reply = boss.import_issues(project="WEB", file=json.dumps([foreign]).encode())
    assert counts(reply) == {"created": 1}
    assert '"user:zed" is not in this workspace' in reply["warnings"][0]


def test_cells_never_become_formulas(boss, work):
    boss.delete_issue(ref="WEB-1")
    boss.create_issue(project="WEB", title="=1+1", description=" \n@x")
    for what in ("issues", "cases", "log"):
        values = [value for row in rows(export(boss, what)) for value in row.values()]
        assert values
        assert not [value for value in values if value.lstrip().startswith(tuple("=+-@"))]


@settings(derandomize=True, database=None, max_examples=300)
@given(st.text("'=+-@ \t\nx"))
def test_defusing_a_cell_can_be_undone(text):
    assert cells.restore(cells.defuse(text)) == text


@FORMATS
def test_a_large_export_is_whole(boss, format):
    read = rows if format == "csv" else json.loads
    assert read(export(boss, "issues", format=format)) == []
    boss.import_issues(project="WEB", file=many_issues(450))
    refs = [row["ref"] for row in read(export(boss, "issues", format=format))]
    assert refs == list(Issue.objects.order_by("pk").values_list("ref", flat=True))


def test_the_wrong_export_is_refused(boss, work):
    boss.refused("unreadable_file").import_issues(project="NEW", file=export(boss, "cases"))
    boss.refused("unreadable_file").import_cases(project="NEW", file=export(boss, "issues"))


def test_logs_are_filtered_and_for_admins(boss, alpha):
    entries = json.loads(export(boss, "log", format="json", action="project"))
    assert [(entry["action"], entry["target"]) for entry in entries] == [("project.created", "WEB")]
    alpha.refused("forbidden").export_log()


def without(file, *columns):
    table, text = rows(file), io.StringIO()
    writer = csv.DictWriter(text, [c for c in table[0] if c not in columns], extrasaction="ignore")
    writer.writeheader()
    writer.writerows(table)
    return text.getvalue().encode()


@pytest.mark.parametrize("what", ["issues", "cases"])
def test_an_export_that_lost_columns_duplicates_and_changes_nothing(boss, work, what):
    file, original = export(boss, what), export(boss, what, format="json")
    names = [name for name in rows(file)[0] if name not in ("ref", "title")]
    for lost in (*([name] for name in names), names):
        reply = boss.call(f"import_{what}", project="WEB", file=without(file, *lost))
        assert reply["unchanged"] == reply["records"], lost
    assert export(boss, what, format="json") == original


def test_an_export_without_its_dates_undoes_nothing(boss, work):
    file = without(export(boss, "issues"), "updated_at")
    boss.update_issue(ref="WEB-2", status="done")
    (warning,) = boss.import_issues(project="WEB", file=file)["warnings"]
    assert "WEB-2 differs from this row" in warning
    assert boss.get_issue(ref="WEB-2")["status"] == "done"


def test_a_title_is_corrected_in_an_export_of_three_columns(boss, work):
    file = export(boss, "issues")
    lost = rows(file)[0].keys() - {"ref", "title", "updated_at"}
    reply = boss.import_issues(project="WEB", file=without(file, *lost).replace(b"Total", b"Sum"))
    assert counts(reply) == {"updated": 1, "unchanged": 2}
    assert boss.get_issue(ref="WEB-2")["title"] == "Sum"
