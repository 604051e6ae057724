from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.support.races import outcome, staged
from tracker.models import Change


def read(api, **arguments):
    return api.whats_changed_since(project="WEB", **arguments)


def refs(reply):
    return [change["ref"] for change in reply["changes"]]


def commit(api, sha):
    return api.record_commit(project="WEB", sha=sha)


def test_one_ordered_stream_of_five_kinds(alpha, beta):
    alpha.record_commit(project="WEB", sha="abc1234", message="Fix the total\n\nAt length.")
    commit(alpha, "abc1234")
    beta.record_deploy(project="WEB", sha="abc1234", environment="staging")
    alpha.create_issue(project="WEB", title="A bug")
    alpha.create_issue(project="WEB", title="A story", kind="story")
    alpha.create_case(project="WEB", title="A case")
    alpha.update_case(ref="WEB-T1", steps="New steps")
    alpha.record_test_result(ref="WEB-T1", status="passed")
    beta.record_test_result(ref="WEB-T1", status="failed", message="boom")
    changes = read(alpha)["changes"]
    assert [(change["kind"], change["ref"], change["actor"]) for change in changes] == [
        ("commit", "abc1234", "agent:alpha"),
        ("deploy", "abc1234", "agent:beta"),
        ("new_bug", "WEB-1", "agent:alpha"),
        ("case_edited", "WEB-T1", "agent:alpha"),
        ("new_failure", "WEB-T1", "agent:beta"),
    ]
    assert changes[0]["summary"] == "Fix the total"


def test_only_passing_a_cursor_moves_the_stored_one_and_only_forward(alpha, beta):
    start = read(alpha)["next_cursor"]
    for sha in "abc":
        commit(alpha, sha)
    first = read(alpha, limit=2)
    assert (refs(first), first["has_more"]) == (["a", "b"], True)
    assert read(alpha, limit=2) == first
    second = read(alpha, cursor=first["next_cursor"])
    assert (refs(second), second["has_more"]) == (["c"], False)
    assert refs(read(alpha, cursor=start)) == ["a", "b", "c"]
    assert refs(read(alpha)) == ["c"]
    assert refs(read(alpha, consumer="nightly")) == refs(read(beta)) == ["a", "b", "c"]
    assert read(alpha, cursor=second["next_cursor"])["next_cursor"] == second["next_cursor"]


def test_a_first_read_goes_back_seven_days(clock, alpha):
    commit(alpha, "old")
    clock.advance(days=1)
    commit(alpha, "new")
    clock.advance(days=6)
    assert refs(read(alpha)) == ["new"]


def test_foreign_future_and_pruned_cursors(boss):
    boss.create_project(key="API", name="API")
    start = read(boss)["next_cursor"]
    foreign = boss.whats_changed_since(project="API")["next_cursor"]
    for cursor in (foreign, start + "9", "nonsense"):
        assert "cursor" in read(boss.refused("invalid"), cursor=cursor)["errors"]
    commit(boss, "a"), commit(boss, "b")
    Change.objects.filter(ref="a").delete()
    problem = read(boss.refused("cursor_expired"), cursor=start)
    assert refs(read(boss, cursor=problem["oldest_cursor"])) == ["b"]


@pytest.mark.only_on("postgresql")
@pytest.mark.django_db(transaction=True)
def test_a_read_between_two_commits_skips_neither(boss, alpha, beta):
    between = []
    staged(
        partial(commit, alpha, "slow"),
        partial(commit, beta, "quick"),
        between=lambda: between.append(read(boss)),
    )
    assert refs(between[0]) == []
    assert refs(read(boss, cursor=between[0]["next_cursor"])) == ["slow", "quick"]


@pytest.mark.django_db(transaction=True)
def test_six_writers_and_a_paging_reader_lose_nothing(boss, alpha):
    def write(writer):
        for number in range(15):
            if number % 2:
                commit(alpha, f"{writer}-{number}")
            else:
                alpha.create_issue(project="WEB", title=f"{writer}-{number}")

    seen, cursor = [], read(boss)["next_cursor"]
    with ThreadPoolExecutor(6) as threads:
        writers = [threads.submit(outcome, partial(write, writer)) for writer in range(6)]
        while True:
            all_written = all(writer.done() for writer in writers)
            page = read(boss, cursor=cursor, limit=7)
            seen += [change["summary"] for change in page["changes"]]
            cursor = page["next_cursor"]
            if all_written and not page["has_more"]:
                break
    assert sorted(seen) == sorted(f"{writer}-{n}" for writer in range(6) for n in range(15))
