"""Runs of a small suite, and what the inbox makes of them."""

from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from hosting import verify

REPORTS = Path(__file__).with_name("reports")


def fails(message, at="tests/test_shop.py:10"):
    return f"<failure message={quoteattr(message)}>{escape(at)}: AssertionError</failure>"


def junit(tests, classname="tests.test_shop", suite="shop"):
    cases = "".join(
        f'<testcase classname="{classname}" name={quoteattr(name)}>{inner}</testcase>'
        for name, inner in tests.items()
    )
    return f'<testsuite name="{suite}">{cases}</testsuite>'


def upload(api, text, commit="", **options):
    return api.upload_report(project="WEB", file=text.encode(), commit=commit, **options)


def run(api, commit, tests, **options):
    return upload(api, junit(tests), commit, **options)


def rows(api, **options):
    """The inbox, which must agree with one that is derived from scratch."""
    tasks = api.list_agent_inbox(limit=100, **options)["tasks"]
    assert list(verify.faults()) == []
    return {row["ref"]: row["count"] for row in tasks}


def errors(api):
    """Each task's title, and the message of its newest failure."""
    tasks = (api.get_task(task_id=task_id)["task"] for task_id in api.inbox())
    return {task["title"]: task["failures"][0]["message"] for task in tasks}


def kinds(api, ref="WEB-T1"):
    """Of the case's failures, oldest first."""
    results = reversed(api.list_results(ref=ref)["items"])
    return [result["failure_kind"] for result in results if result["status"] == "failed"]
