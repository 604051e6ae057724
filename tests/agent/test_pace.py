import pytest

from dibs.runner.pace import Pace
from dibs.runner.screen import Lines
from dibs.runner.settling import Outcome

LIMIT, RED, DONE = Outcome("deferred", "A limit."), Outcome("failed", "Red."), Outcome("completed")


@pytest.mark.parametrize(("outcome", "longest"), [(LIMIT, 300), (RED, 1800)])
def test_the_pause_doubles_each_round_however_many_agents_met_the_fault(outcome, longest):
    pace, now, pauses = Pace(backoff=5), 0, []
    for _ in range(2000):
        for _agent in range(10):
            pace.note(outcome, started_at=now, now=now + 1)
        pauses.append(pace.paused_until - now - 1)
        assert not pace.allows_another([], pace.paused_until - 1)
        now = pace.paused_until
    assert pauses[:3] == [5, 10, 20] and pauses[-1] == longest and pace.needs_a_person


def test_after_an_outage_one_agent_goes_first_and_nothing_has_failed():
    pace = Pace(backoff=5)
    pace.note(LIMIT, started_at=0, now=10)
    pace.note(DONE, started_at=0, now=11)
    assert not pace.allows_another([], 14)
    assert pace.allows_another([0], 15) and not pace.allows_another([0, 15], 16)
    assert pace.allows_another([15], 75)
    pace.note(DONE, started_at=15, now=20)
    assert pace.allows_another([20, 20], 20) and (pace.failures, pace.reason) == (0, "")


def test_three_failures_mean_one_at_a_time_until_a_success_whatever_comes_between():
    pace = Pace(backoff=0)
    for now, outcome in enumerate([RED, LIMIT, RED, Outcome("lost"), RED]):
        assert not pace.needs_a_person
        pace.note(outcome, now, now)
    assert pace.needs_a_person and pace.reason == "3 failures in a row. Red."
    assert pace.allows_another([], 1000) and not pace.allows_another([5], 1000)
    pace.note(DONE, 5, 6)
    assert pace.allows_another([6], 6) and not pace.needs_a_person


def test_lines_are_whole_and_plain_wherever_the_output_was_cut():
    text = "\x1b[31mred\x1b[0m\r\n\x1b]0;title\x0750%\r100%\nlast"
    for cut in range(len(text)):
        shown = []
        lines = Lines(shown.append)
        lines.write(text[:cut]), lines.write(text[cut:]), lines.flush()
        assert shown == ["red", "50%", "100%", "last"]
