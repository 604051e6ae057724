"""The server's side of an attempt's log."""

import pytest

from dibs.log_limits import HEAD, LONGEST_APPEND, TAIL
from holds.output.models import Chunk
from hosting import retention
from tests.costs.conftest import quoted
from tests.support.races import staged


def append(api, lease, offset, text):
    return api.append_log(**quoted(lease), offset=offset, text=text)["next_offset"]


def read(api, **more):
    return api.get_task_log(task_id="bug:WEB-1", **more)


@pytest.mark.on_both
def test_repeats_and_overlaps_add_nothing(alpha, beta, lease):
    assert append(alpha, lease, 0, " é🎉\0\n") == append(alpha, lease, 0, " é🎉\0\n") == 5
    assert append(alpha, lease, 4, "\n<b>\ud83d") == append(alpha, lease, 0, " é") == 9
    assert read(beta) == {
        **quoted(lease),
        "text": " é🎉\ufffd\n<b>\ufffd",
        "next_offset": 9,
        "left_out": 0,
        "live": True,
    }
    assert read(beta, offset=2)["text"] == "🎉\ufffd\n<b>\ufffd"
    assert read(beta, offset=9)["text"] == ""


@pytest.mark.parametrize("texts", [("one", "one two"), ("one two", "one"), ("one two", "one two")])
def test_a_retry_that_races_its_first_try_is_read_once(transactional_db, alpha, lease, texts):
    first, second = (lambda text=text: append(alpha, lease, 0, text) for text in texts)
    staged(first, second)
    assert read(alpha)["text"] == "one two"


@pytest.mark.on_both
def test_a_long_log_keeps_its_head_and_tail_and_says_what_went(alpha, lease):
    end = append(alpha, lease, 0, "h" * HEAD + "m" * LONGEST_APPEND)
    end = append(alpha, lease, end + 5, "m" * 3 * LONGEST_APPEND)
    end = append(alpha, lease, end, "t" * TAIL)
    log = read(alpha)
    assert log["text"] == "h" * HEAD + "\n[… 400,005 characters left out …]\n" + "t" * TAIL
    assert (log["left_out"], log["next_offset"]) == (400_005, end)


def test_each_attempt_has_its_own_which_only_its_holder_writes(clock, boss, alpha, beta):
    task_id = boss.pool_issue()
    assert (read(boss)["generation"], read(boss)["text"]) == (None, "")
    first = alpha.claim_task(task_id=task_id)["lease"]
    alpha.update(first, "release")
    second = beta.claim_task(task_id=task_id)["lease"]
    append(beta, second, 0, "second")
    append(alpha, first, 0, "first")
    alpha.refused("lease_lost").append_log(**quoted(second), offset=6, text="!")
    boss.refused("not_found").get_task_log(task_id=task_id, generation=3)
    logs = [read(boss), read(boss, generation=1)]
    assert [(log["text"], log["live"]) for log in logs] == [("second", True), ("first", False)]


def test_a_resumed_lease_carries_its_log_on(clock, alpha, lease):
    append(alpha, lease, 0, "one")
    clock.advance(hours=1)
    assert not read(alpha)["live"]
    append(alpha, alpha.claim_task(task_id="bug:WEB-1", resume_generation=1)["lease"], 3, " two")
    for log in (read(alpha), read(alpha, generation=1)):
        assert (log["text"], log["live"]) == ("one two", True)


def test_a_claim_has_a_log_too(alpha, beta):
    claim = {"claim_id": alpha.start_work(target="WEB")["claim"]["claim_id"]}
    alpha.append_claim_log(**claim, offset=0, text="Building")
    beta.refused("claim_lost").append_claim_log(**claim, offset=8, text="!")
    assert beta.get_claim_log(**claim)["text"] == "Building"


@pytest.mark.on_both
def test_logs_are_pruned_and_their_costs_are_not(clock, boss, alpha, lease, settings):
    deleted = alpha.claim_task(task_id=boss.pool_issue())["lease"]
    claim = alpha.start_work(target="WEB")["claim"]
    alpha.append_claim_log(claim_id=claim["claim_id"], offset=0, text="open")
    for each, text in [(lease, "ended"), (deleted, "deleted")]:
        append(alpha, each, 0, text)
        alpha.report_usage(**quoted(each), cost_usd=1)
        alpha.update(each, "release")
    boss.delete_issue(ref="WEB-2")
    boss.refused("not_found").get_task_log(task_id="bug:WEB-2")

    def kept(keep_days, **time):
        settings.DIBS_KEEP_LOGS_DAYS = keep_days
        clock.advance(**time)
        retention.prune(clock.now)
        return set(Chunk.objects.values_list("text", flat=True))

    assert kept(30, days=30) == kept(0, days=1) == {"open", "ended"}
    assert kept(30, days=0) == {"open"}
    assert alpha.report_usage(**quoted(lease))["usage"]["cost_usd"] == 1
