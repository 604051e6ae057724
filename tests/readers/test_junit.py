import pytest

from intake.readers import UnreadableFile, xml_stream

from .reading import report
from .samples import JUNIT


def one(inner="", attributes=""):
    xml = f'<testsuite><testcase name="t" {attributes}>{inner}</testcase></testsuite>'
    (record,) = report(xml).records
    return record


def test_entries_are_counted_whatever_the_totals_declare():
    passed, failed, skipped = report(JUNIT).records
    assert (passed.title, passed.spec) == ("shop.Cart › adds crème", "shop.Cart::adds crème")
    assert (passed.status, passed.duration_ms) == ("passed", 250)
    assert (failed.message, failed.trace) == ("1 != 2", "at cart.py:3\nat main.py:9")
    assert (skipped.status, skipped.message) == ("skipped", "no courier")


def test_suites_nest_beside_cases_under_any_namespace():
    xml = """<j:testsuite xmlns:j="u" name="outer"><j:testcase name="a"/>
        <j:testsuite name="inner"><j:testcase name="b"/></j:testsuite><j:testcase/></j:testsuite>"""
    titles = [record.title for record in report(xml).records]
    assert titles == ["outer › a", "inner › b", "outer › Unnamed test 2"]


@pytest.mark.parametrize(
    ("inner", "attributes", "status"),
    [
        ("<skipped/><failure/>", "", "failed"),
        ("<error/><skipped/>", "", "failed"),
        ("", 'status="disabled"', "skipped"),
        ("", 'status="run" result="skipped"', "skipped"),
        ("", 'status="FAILED"', "failed"),
        ("<system-out><error>logged</error></system-out>", 'status="run"', "passed"),
    ],
)
def test_outcome(inner, attributes, status):
    assert one(inner, attributes).status == status


def test_retries():
    flaky = one('<flakyFailure message="slow"><stackTrace>at 1</stackTrace></flakyFailure>')
    assert (flaky.status, flaky.flaky, flaky.retries, flaky.trace) == ("passed", True, 1, "at 1")
    broken = one('<failure message="first"/><rerunFailure message="again"/><rerunError/>')
    assert (broken.status, broken.flaky, broken.retries) == ("failed", False, 2)
    assert broken.message == "first"


def test_the_reason_is_found_wherever_the_runner_put_it():
    assert one("<failure>Boom\nat 1</failure>").message == "Boom"
    assert one('<failure message="Failed">x_test.go:3: no</failure>').message == "x_test.go:3: no"
    assert one('<failure message=""/><system-out>got 3</system-out>').trace == "got 3"
    target = '<testcase name="t"><error message="exit 1"/></testcase><system-out>log</system-out>'
    assert report(f"<testsuite>{target}</testsuite>").records[0].trace == "log"


def test_a_fault_outside_any_test_is_the_suites():
    (record,) = report('<testsuite name="a"><error message="no database"/></testsuite>').records
    assert (record.title, record.status, record.message) == ("a", "failed", "no database")


@pytest.mark.parametrize(
    ("time", "milliseconds"),
    [("2,503.1", 2503100), ("0,25", 250), ("1.200,5", 1200500), ("-1", None), ("NaN", None)],
)
def test_times(time, milliseconds):
    assert one(attributes=f'time="{time}"').duration_ms == milliseconds


@pytest.mark.parametrize("chunk", [7, 64, 1 << 20])
def test_characters_that_xml_forbids(chunk, monkeypatch):
    monkeypatch.setattr(xml_stream, "CHUNK", chunk)
    text = "\x1b[31ma\x1b[0m\0&#27;[1mb&#x0;#x1B[0mc&#xFFFF;&#55357;x&#233;&lt;"
    assert one(f"<failure>{text}</failure>").trace == "abc\ufffdxé<"


def test_an_emoji_written_as_two_references():
    assert one("<failure>&#55357;&#56832;</failure>").trace == "😀"


def test_long_output_keeps_its_head_and_tail():
    record = one(f"<failure>first{'é' * 2_000_000}last</failure>")
    assert record.trace.startswith("first")
    assert record.trace.endswith("last")
    assert len((record.message + record.trace).encode()) <= 64 * 1024


@pytest.mark.parametrize(
    ("xml", "said"),
    [
        (JUNIT[:200], "Line 5.*cut off"),
        ("<testsuite>\n<a></b></testsuite>", "Line 2, column 6.*mismatched tag"),
        ("<test-run/>", "NUnit"),
        ('<!DOCTYPE report PUBLIC "-//JACOCO" "report.dtd"><report/>', "JaCoCo"),
        ('<!DOCTYPE a [<!ENTITY e "text">]><testsuite name="&e;"/>', "never resolved"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "notes.txt">]><testsuite>&e;</testsuite>', "never res"),
        ("<testsuite>" * 500, "nested too deeply"),
        ("name,status\n", "neither JUnit XML nor CTRF"),
    ],
)
def test_refusals(xml, said):
    with pytest.raises(UnreadableFile, match=said):
        report(xml)


@pytest.mark.parametrize(
    ("said", "trace", "message"),
    [
        (
            "",
            "Traceback (most recent call last):\n  File 'a.py'\n    f()\nKeyError: 3",
            "KeyError: 3",
        ),
        (
            "collection failure",
            "a.py:1\nE   OSError: no disk",
            "collection failure: OSError: no disk",
        ),
        (
            "Failed",
            "=== RUN   t\n    a_test.go:3: got 4\n--- FAIL: t (0.00s)",
            "a_test.go:3: got 4",
        ),
        ("Failed", "=== RUN   t\n--- FAIL: t (0.00s)", ""),
        (
            "a.spec.ts:3:5 pays",
            "  [webkit] › a.spec.ts:3:5 › pays ──\n\n    Error: connection refused",
            "Error: connection refused",
        ),
        ("a.c:3:5 no tax", "a.c:3:5 no tax\nin pay()", "a.c:3:5 no tax"),
        ("", "Failed 2 times.\n  Request name: Pay.\n  Error message: no tax.\n  at a", "no tax."),
        ("None", "No step matches", "No step matches"),
        ("", "Shop\\CartTest::t\nThe cart is empty.\n\nCartTest.php:9", "The cart is empty."),
        ("", "● Test suite failed to run\n\n    No module 'tax'", "No module 'tax'"),
        ("", "expect(a).toBe(b)\n\nWanted: x\n    at a.js:1\nmore", "expect(a).toBe(b)\nWanted: x"),
        ("", "panicked at a.rs:1:\nno tax\nnote: more", "panicked at a.rs:1:\nno tax"),
    ],
)
def test_a_heading_that_every_trace_has_is_not_the_message(said, trace, message):
    assert one(f'<failure message="{said}">{trace}</failure>').message == message


def test_a_class_is_left_out_only_where_the_name_says_it():
    assert one(attributes='classname="t"').spec == "t"
    xml = '<testsuite><testcase classname="test_cart" name="test_cart_total"/></testsuite>'
    assert report(xml).records[0].spec == "test_cart::test_cart_total"


def test_node_names_its_tests_by_their_suites():
    inner = '<testsuite name="empty"><testcase classname="test" name="sums"/></testsuite>'
    suites = "".join(f'<testsuite name="{name}">{inner}</testsuite>' for name in ("Cart", "Till"))
    cart, till = report(f"<testsuites>{suites}</testsuites>").records
    assert (cart.title, till.title) == ("Cart › empty › sums", "Till › empty › sums")
    assert cart.identity != till.identity


def test_pytests_reruns_are_retries():
    attempt = '<testcase classname="a" name="{}">{}</testcase>'.format
    flaky = attempt("flaky", "") * 3
    broken = attempt("broken", "") * 2 + attempt("broken", "<failure/>")
    xml = f'<testsuite name="pytest">{flaky}{broken}{attempt("sound", "")}</testsuite>'
    records = report(xml).records
    last = [(r.status, r.retries, r.flaky) for r in (records[2], records[5], records[6])]
    assert last == [("passed", 2, True), ("failed", 2, False), ("passed", 0, False)]
    assert (len(records), sum(record.flaky for record in records)) == (7, 1)
    assert not any(record.retries for record in report(xml.replace("pytest", "jest")).records)


def test_a_failing_test_that_is_marked_as_to_do_is_skipped():
    assert one('<skipped type="todo"/><failure message="wip"/>').status == "skipped"
    assert one('<skipped type="other"/><failure message="wip"/>').status == "failed"
