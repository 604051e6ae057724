"""What a program wrote is cleaned and shortened, and never costs it the call."""

import pytest

pytestmark = pytest.mark.parametrize(
    ("written", "start", "end"),
    [
        ("core\0 dumped", "core dumped", "core dumped"),
        ("cut in half \ud83d", "cut in half", "half \ufffd"),
        ("first " + "表" * 70_000 + " last", "first 表", "表 last"),
    ],
    ids=["NUL", "half an emoji", "too long"],
)


def check(stored, start, end):
    assert stored.startswith(start) and stored.endswith(end) and len(stored) <= 65_536


def test_a_release_goes_through(boss, alpha, written, start, end):
    lease = alpha.claim_task(task_id=boss.pool_issue())["lease"]
    alpha.update(lease, "release", failed=True, note=written, question=written)
    [attempt] = boss.get_task(task_id=lease["task_id"])["task"]["attempts"]
    assert (attempt["state"], attempt["failed"]) == ("released", True)
    check(attempt["note"], start, end)
    check(attempt["question"], start, end)


def test_a_claims_failure_and_a_commit_go_through(boss, alpha, written, start, end):
    claim = alpha.start_work(target="WEB")["claim"]
    check(alpha.work(claim, "failure", note=written)["claim"]["failure"], start, end)
    commit = alpha.record_commit(project="WEB", sha="abc123", message=written)
    assert commit["message"].startswith(start) and commit["message"].endswith(end)


def test_a_result_and_its_triage_go_through(boss, alpha, written, start, end):
    ref = boss.create_case(project="WEB", title="Pay")["ref"]
    alpha.record_test_result(ref=ref, status="failed", trace=written)
    alpha.record_test_result(ref=ref, status="failed", message=written)
    alpha.triage_failure(ref=ref, failure_kind="flaky", note=written)
    second, first = boss.list_results(ref=ref)["items"]
    for stored in (first["trace"], second["message"], second["triage_note"]):
        check(stored, start, end)
