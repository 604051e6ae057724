"""Which failures are the same error, and which share a task."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.failures.runs import fails, kinds, rows, run
from tracker.signatures import identify
from tracker.variants import variant_of

JAVA = "AssertionError\n\tat org.junit.Assert.fail(Assert.java:9)\n\tat shop.A.b(A.java:{})"
PYTHON = 'File "/{}/test_a.py", line {}, in b\nFile "/{}/helpers.py", line 4, in check'
REFUSED = "[Errno 111] Connection refused"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("assert 503 == 200", ""), ("assert 200 == 403", "")),
        (("assert 1/2 == 1234567", ""), ("assert 1/3 == 1234567", "")),
        (("assert 1234567 == 1", ""), ("assert 1234568 == 1", "")),
        (("a_test.go:3: total 10", ""), ("a_test.go:3: total 11", "")),
        (("failed with status code 503", ""), ("failed with status code 403", "")),
        (("expect(a).toBe(b)", "Received: 503"), ("expect(a).toBe(b)", "Received: 403")),
        (("assert False", "a.py:3: AssertionError"), ("assert False", "a.py:4: AssertionError")),
        (("no", JAVA.format(3)), ("no", JAVA.format(4))),
        (("assert 0", PYTHON.format("a", 3, "a")), ("assert 0", PYTHON.format("a", 4, "a"))),
        (("Timed out", "at b (a.js:3:1)"), ("Timed out", "at b (a.js:9:1)")),
        (("no", "at A.B() in C:\\a\\A.cs:line 3"), ("no", "at A.B() in C:\\a\\A.cs:line 4")),
        (("connect ECONNREFUSED db:5432", ""), ("connect ECONNREFUSED mail:25", "")),
        (("getaddrinfo ENOTFOUND db", ""), ("getaddrinfo ENOTFOUND mail", "")),
        ((REFUSED, ""), ("OSError: [Errno 28] No space left on device", "")),
        ((REFUSED, ""), (f"assert '{REFUSED}' in ''", "")),
    ],
)
def test_different_errors(one, other):
    assert identify(*one) != identify(*other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("assert 0", PYTHON.format("ci", 3, "ci")), ("assert 0", PYTHON.format("x", 3, "x"))),
        (("assert <Cart at 0x7f3a10> == 3", ""), ("assert <Cart at 0x7fbeef> == 3", "")),
        (("expected 3 after 4012ms", ""), ("expected 3 after 4100ms", "")),
        (("expected 3 at 2026-01-02T10:00:01", ""), ("expected 3 at 2026-01-03T11:00:02", "")),
        (("no order 17", "a.py:3: KeyError"), ("no order 18", "a.py:3: KeyError")),
        (("no", JAVA.format(3)), ("no", JAVA.format(3).replace("java:9", "java:12"))),
    ],
)
def test_the_same_error_in_another_run(one, other):
    assert identify(*one) == identify(*other)


def test_a_flaky_verdict_does_not_cover_another_assertion(alpha):
    run(alpha, "c1", {"test_admin": fails("assert 503 == 200", "test_a.py:10")})
    alpha.triage_failure(ref="WEB-T1", failure_kind="flaky")
    run(alpha, "c2", {"test_admin": fails("assert 503 == 200", "test_a.py:10")})
    assert rows(alpha) == {}
    run(alpha, "c3", {"test_admin": fails("assert 200 == 403", "test_a.py:14")})
    run(alpha, "c4", {"test_admin": fails("assert 503 == 200", "test_a.py:12")})
    assert (rows(alpha), kinds(alpha)) == ({"WEB-T1": 2}, ["flaky", "flaky", None, None])


@pytest.mark.parametrize(
    ("error", "tasks"),
    [
        ("ConnectionRefusedError: [Errno 111] Connection refused", 1),
        ("t{n}_test.go:{n}: step {letter}: dial tcp 10.0.0.{n}:5432: connection refused", 1),
        ("OperationalError: the database is starting up", 1),
        ("assert 503 == 200", 1),
        ("assert 1 == 2", 6),
        ("KeyError: 'total'", 6),
    ],
)
def test_only_an_outage_is_one_task_wherever_it_strikes(alpha, error, tasks):
    tests = {
        f"test_{letter}": fails(error.format(n=n, letter=letter), f"test_{letter}.py:{n}")
        for n, letter in enumerate("abcdef")
    }
    run(alpha, "c1", tests)
    assert len(rows(alpha)) == tasks


def test_an_outage_is_one_task_whichever_library_meets_it(alpha):
    errors = [
        f"ConnectionRefusedError: {REFUSED}",
        f'failed on setup with "ConnectionRefusedError: {REFUSED}"',
        f"urllib.error.URLError: <urlopen error {REFUSED}>",
        f"httpx.ConnectError: {REFUSED}",
        "requests.exceptions.ConnectionError: HTTPConnectionPool(host='localhost', port=80): Max "
        f"retries exceeded with url: /users (Caused by NewConnectionError('{REFUSED}'))",
    ]
    run(alpha, "c1", {f"test_{n}": fails(error, f"a.py:{n}") for n, error in enumerate(errors)})
    assert rows(alpha) == {"WEB-G1": 5}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a::test_tax[eur-1]", "a::test_tax[a::b]"),
        ("a.B::tax(int, int)[1]", "a.B::tax(int, int)[2]"),
        ('A.B::Tax(1, "eur")', 'A.B::Tax(2, "usd")'),
        ("B::testTax with data set #0", 'B::testTax with data set "eur"'),
        ("All/Tax::Adds/0", "All/Tax::Adds/1"),
        ("a.B::adds tax [rate: 1, #0]", "a.B::adds tax [rate: 2, #1]"),
        ("a/b::TestTax/eur", "a/b::TestTax/usd"),
        ("a.B::[1] eur", "a.B::[2] usd"),
        ("a.test.js::adds 1 to 2", "a.test.js::adds 3 to 4"),
    ],
)
def test_variants_as_runners_name_them(one, other):
    assert variant_of(one, "here") == variant_of(other, "here") != ""
    assert variant_of(one, "here") != variant_of(f"x{other}", "here")


def test_tests_of_their_own_are_no_variants():
    assert variant_of("a::TestTax/eur", "here") != variant_of("a::TestTax/usd", "there")
    for spec in ("a::test_1", "a.B::adds()", "a.js::adds (slowly)", "app/[id]/a.js::adds", ""):
        assert variant_of(spec, "here") == ""


def test_the_rows_of_a_jest_table_are_variants_whatever_their_names(alpha):
    trace = "<failure>Error: {}\n at toBe (/a.test.js:{}:5)\n at (/node_modules/{}/index.js:8:1)"
    tests = [("eur", 4, "each"), ("usd", 4, "each"), ("tax", 9, "each"), ("all", 4, "circus")]
    failures = {
        f"knows {n}": trace.format(n, at, f"jest-{by}") + "</failure>" for n, at, by in tests
    }
    run(alpha, "c1", failures)
    assert rows(alpha) == {"WEB-G1": 2, "WEB-T3": 1, "WEB-T4": 1}


def variants(name, numbers, error="assert {} == 0"):
    return {f"{name}[{n}]": fails(error.format(n)) for n in numbers}


def test_the_failing_variants_of_one_test_are_one_task(alpha):
    tests = variants("test_tax", range(3)) | variants("test_total", [7])
    run(alpha, "c1", tests)
    assert rows(alpha) == {"WEB-G1": 3, "WEB-T4": 1}
    task = alpha.claim_task(task_id="failure_triage:WEB-G1")["task"]
    assert task["title"] == "3 variants of tests.test_shop::test_tax fail: assert 2 == 0"
    assert len(task["failures"]) == 3
    assert alpha.triage_failure(ref="WEB-G1", failure_kind="test_bug", generation=1)["triaged"] == 3
    run(alpha, "c2", tests)
    assert rows(alpha) == {"WEB-T4": 2}


def test_variants_that_share_an_error_stay_with_those_that_do_not(alpha):
    run(alpha, "c1", variants("test_tax", range(5), "no rate") | variants("test_tax", [9]))
    assert rows(alpha) == {"WEB-G1": 6}


def test_an_outage_takes_in_variants_and_gives_them_back(alpha):
    outage = "connection refused"
    run(alpha, "c1", variants("test_tax", range(3), outage))
    run(alpha, "c1", variants("test_total", range(3), outage))
    assert rows(alpha) == {"WEB-G2": 6}
    run(alpha, "c2", {"test_total[0]": "", "test_total[1]": ""})
    assert rows(alpha) == {"WEB-G3": 3, "WEB-T6": 1}


def test_an_outage_does_not_requeue_parked_variants(alpha):
    run(alpha, "c1", variants("test_tax", range(2), "connection refused"))
    alpha.update(alpha.claim_next_task()["lease"], "release", question="Is it up?")
    run(alpha, "c1", variants("test_total", range(4), "connection refused"))
    assert rows(alpha) == {"WEB-G2": 4}


def test_neither_groups_nor_fixes_cost_a_query_each(alpha):
    def queries(prefix, count):
        red = {}
        for n in range(count):
            red |= variants(f"test_{prefix}{n}", [2 * n, 2 * n + 1])
        with CaptureQueriesContext(connection) as captured:
            run(alpha, f"{prefix}1", red)
            assert run(alpha, f"{prefix}2", dict.fromkeys(red, ""))["fixed"] == 2 * count
        return len(captured)

    queries("a", 1)
    assert queries("b", 6) == queries("c", 30)
    assert rows(alpha) == {}


def test_a_refused_connection_is_one_outage_in_every_browser():
    def signatures(host):
        return {
            identify(
                f'page.goto: {said}\nCall log:\n  - navigating to "http://{host}:80/"'
            ).signature
            for said in (
                f"net::ERR_CONNECTION_REFUSED at http://{host}:80/",
                "NS_ERROR_CONNECTION_REFUSED",
                f"Could not connect to {host}: Connection refused",
                "Could not connect to the server.",
            )
        }

    assert len(signatures("localhost")) == len(signatures("shop")) == 1
    assert signatures("shop") != signatures("mail")
