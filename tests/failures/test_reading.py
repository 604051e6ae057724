"""What runners write, and the tasks that it should make."""

import json
from uuid import uuid4

import pytest

from tests.failures.runs import REPORTS, errors, fails, junit, kinds, rows, upload
from tests.readers.reading import report

NEWMAN_TWICE = "<failure>Failed 2 times.</failure>"


def sample(name):
    return (REPORTS / f"junit-{name}.xml").read_text()


def ctrf(*tests, **summary):
    return json.dumps({"results": {"summary": summary, "tests": tests}})


def test_checks_of_one_name_in_different_requests_are_different_cases(alpha):
    upload(alpha, sample("newman-same-name"))
    assert len(alpha.list_cases(project="WEB")["items"]) == 3
    assert errors(alpha) == {
        "Orders / List orders › Answers with 200": "wanted 200, got 500 from /orders",
        "Users / Sign in › Answers with 200": "the session cookie is missing",
    }


def newman(*requests):
    """Each is its error, and the messages of its checks."""
    suites = (
        f'<testsuite name="r{n}" id="{uuid4()}" errors="{bool(error):d}"><system-err>{error}'
        + "</system-err>"
        + "".join(f'<testcase name="has {c}" classname="A">{fails(c)}</testcase>' for c in checks)
        + "</testsuite>"
        for n, (error, checks) in enumerate(requests)
    )
    return f"<testsuites>{''.join(suites)}</testsuites>"


def test_a_request_that_newman_could_not_send_fails_with_that_error(alpha):
    refused = "Iteration: 0\nRequestError: Error: connect ECONNREFUSED 127.0.0.1:80\n---\n"
    reply = upload(alpha, newman((refused, "ab"), (refused, "cd"), (refused, "")), "c1")
    assert (reply["unshown"], rows(alpha)) == (0, {"WEB-G1": 5})
    assert set(errors(alpha).values()) == {"Error: connect ECONNREFUSED 127.0.0.1:80"}
    script = "Iteration: 0\n---\ntestScriptError: x is not defined\n---\n"
    assert upload(alpha, newman((script, "a"), ("", ""), ("", "")), "c2")["fixed"] == 1
    found = errors(alpha)
    assert (found["r0"], found["r0 › has a"], "r2" in found) == ("x is not defined", "a", False)


def test_namesakes_that_nothing_tells_apart_keep_both_errors(alpha):
    entry = '<testcase classname="a.B" name="c">{}</testcase>'.format
    upload(alpha, f"<testsuite>{entry(fails('slow'))}</testsuite>")
    alpha.triage_failure(ref="WEB-T1", failure_kind="flaky")
    upload(alpha, f"<testsuite>{entry(fails('slow'))}{entry(fails('no tax'))}</testsuite>")
    assert errors(alpha) == {"a.B › c": "slow\n\nIt also failed with: no tax"}


def test_a_go_log_line_is_not_the_error(alpha):
    upload(alpha, sample("go-log-line"))
    assert sorted(error[:16] for error in errors(alpha).values()) == [
        f"shop_test.go:{line}:" for line in range(20, 25)
    ]


TESTIFY = """    a_test.go:9: \n        \tError Trace:\t/src/a_test.go:9
        \tError:      \tNot equal: \n        \t   expected: 1\n        \t   actual  : 2
        \tTest:       \tTestA"""


@pytest.mark.parametrize(
    ("printed", "message"),
    [
        ("    a_test.go:3: seeding\n    a_test.go:9: no tax", "a_test.go:9: no tax"),
        ("    a_test.go:9: got 1\n    a_test.go:3: cleaning up", "a_test.go:9: got 1"),
        ("listening on :80\n    a_test.go:9: no tax", "a_test.go:9: no tax"),
        ("    a_test.go:3: seeding\npanic: nil map\n\ngoroutine 7 [running]:", "panic: nil map"),
        ("2026/01/02 10:00:00 up\n2026/01/02 10:00:01 no key", "2026/01/02 10:00:01 no key"),
        (TESTIFY, "a_test.go:9: Error: Not equal:\nexpected: 1\nactual : 2"),
    ],
)
def test_the_error_in_gos_output(printed, message):
    printed = f"=== RUN   TestA\n{printed}\n--- FAIL: TestA (0.00s)"
    in_junit = junit({"TestA": f'<failure message="Failed">{printed}</failure>'})
    in_ctrf = ctrf({"name": "TestA", "status": "failed", "message": printed})
    bare = junit({"TestA": f'<failure message="Failed">{printed.partition("TestA")[2]}</failure>'})
    assert [report(text).records[0].message for text in (in_junit, in_ctrf, bare)] == [message] * 3


def test_other_runners_log_lines_are_passed_over():
    printed = "10:00:00.120 INFO started\n[DEBUG] seeded\nno tax was added"
    (record,) = report(junit({"a": f"<failure/><system-out>{printed}</system-out>"})).records
    assert record.message == "no tax was added"


def test_a_go_parent_fails_without_a_task(alpha):
    assert upload(alpha, sample("go-parent"))["failed"] == 2
    assert errors(alpha) == {
        "example.com/shop/basket › TestTotal/with_tax": "total_test.go:21: got 10, want 12"
    }
    (parent,) = alpha.list_results(ref="WEB-T2")["items"]
    assert (parent["status"], parent["in_subtest"]) == ("failed", True)


@pytest.mark.parametrize(
    ("parent", "subtest", "tasks"),
    [
        ("", "failed", ["TestA/b/c"]),
        ("2026/01/02 10:00:00 connected", "failed", ["TestA/b/c"]),
        ("    a_test.go:30: leaked a file", "failed", ["TestA", "TestA/b/c"]),
        ("", "passed", ["TestA"]),
    ],
)
def test_a_parent_has_a_task_only_for_an_error_of_its_own(alpha, parent, subtest, tasks):
    first = {"name": "TestA", "status": "failed", "message": f"=== RUN   TestA\n{parent}"}
    second = {"name": "TestA/b/c", "status": subtest, "message": "a_test.go:9: no tax"}
    upload(alpha, ctrf(first, second))
    assert sorted(errors(alpha)) == tasks


def test_an_error_at_suite_level_makes_a_task_until_the_suite_runs_well(alpha):
    reply = upload(alpha, sample("suite-error"), "c1")
    assert (reply["passed"], reply["failed"], reply["unshown"]) == (1, 1, 0)
    assert errors(alpha) == {"checkout": "after hook: could not close the browser"}
    upload(alpha, sample("declared-errors"), "c2")
    assert rows(alpha) == {"WEB-T2": 1}
    assert upload(alpha, junit({"opens the page": ""}, "checkout", "checkout"), "c3")["fixed"] == 1
    assert (rows(alpha), kinds(alpha, "WEB-T2")) == ({}, ["fixed"])


@pytest.mark.parametrize(
    ("suite", "broken", "sound"),
    [
        ("shop/cart", ("shop/cart", "[build failed]"), ("shop/cart", "TestAdds")),
        ("shop/cart", ("shop/cart_test", "[build failed]"), ("shop/cart", "TestAdds")),
        ("pytest", ("", "tests.test_cart"), ("tests.test_cart.TestCart", "test_adds")),
        ("a.CartTest", ("a.CartTest", "initializationError"), ("a.CartTest", "adds")),
    ],
)
def test_what_failed_to_load_is_fixed_once_its_tests_run(alpha, suite, broken, sound):
    upload(alpha, junit({broken[1]: fails("no")}, broken[0], suite), "c1")
    upload(alpha, junit({sound[1]: ""}, "other", suite), "c2")
    assert rows(alpha) == {"WEB-T1": 1}
    upload(alpha, junit({sound[1]: ""}, sound[0], suite), "c3")
    assert rows(alpha) == {}


def test_packages_that_fail_to_build_each_have_their_own_error():
    entry = junit({"[build failed]": '<error message="Build error">a.go:3: undefined: x</error>'})
    assert report(entry).records[0].message == "Build error: a.go:3: undefined: x"


@pytest.mark.parametrize(
    "text", [sample("declared-errors"), ctrf({"name": "a", "status": "passed"}, failed=1)]
)
def test_a_declared_error_that_no_entry_shows_is_said(alpha, text):
    for reply in (upload(alpha, text), upload(alpha, text)):
        assert (reply["failed"], reply["unshown"]) == (0, 1)
        assert "1 error is declared" in reply["warnings"][0]
    assert alpha.list_reports(project="WEB")["items"][0]["unshown"] == 1


def test_totals_that_count_each_fault_and_retry_declare_nothing_more(alpha):
    tests = junit({"a": "<failure/><error/>", "b": "<flakyFailure/>", "c": NEWMAN_TWICE})
    assert (
        upload(alpha, f'<testsuites failures="4" errors="1">{tests}</testsuites>')["unshown"] == 0
    )


def test_a_repeat_is_a_retry_only_if_the_uploader_says_so(alpha):
    upload(alpha, sample("retry-as-repeat"))
    reply = upload(alpha, sample("retry-as-repeat"), repeats_are_retries=True)
    assert [reply[name] for name in ("tests", "failed", "flaky", "failures")] == [2, 0, 1, []]
    retried, namesakes = alpha.list_results(ref="WEB-T1")["items"]
    assert namesakes["status"] == "failed"
    assert (retried["status"], retried["flaky"], retried["retries"]) == ("passed", True, 1)
    assert retried["message"] == "timed out after 5 s"


@pytest.mark.parametrize(
    ("attempts", "status"),
    [
        ((("failed", 0), ("failed", 1), ("passed", 2)), "passed"),
        ((("failed", 0), ("passed", 0)), "failed"),
        ((("passed", 0), ("failed", 1)), "failed"),
        ((("failed", 0), ("skipped", 1)), "failed"),
    ],
)
def test_ctrf_shows_a_retry_by_its_number(alpha, attempts, status):
    upload(alpha, ctrf(*({"name": "a", "status": s, "retries": n} for s, n in attempts)))
    (result,) = alpha.list_results(ref="WEB-T1")["items"]
    assert (result["status"], result["flaky"]) == (status, status == "passed")
