"""The server refuses a report whole, so one odd value must not cost an attempt its usage."""

import pytest

from dibs.runner.programs.claude import ClaudeTranscript
from dibs.runner.programs.codex import CodexTranscript
from tests.agent.clients.transcripts import claude_says, lines


@pytest.mark.parametrize("cost", [True, 1e9, 10**400])
def test_what_cannot_be_true_is_left_out(cost):
    transcript = ClaudeTranscript()
    start = {"type": "system", "subtype": "init", "model": "a\n\ud800" + "b" * 300}
    answer = claude_says("Done", input_tokens=2**63, output_tokens=5)
    transcript.read_stdout(lines(start, answer, {"type": "result", "total_cost_usd": cost}))
    counts = {"input_tokens": 0, "cached_tokens": 0, "output_tokens": 5}
    assert transcript.usage() == {"model": "a" + "b" * 197, **counts}


@pytest.mark.parametrize("thread", ["a/" * 5_000, "a**b", "\0"], ids=range(3))
def test_an_odd_thread_id_leaves_the_totals_readable(tmp_path, thread):
    transcript = CodexTranscript(tmp_path)
    end = {"type": "turn.completed", "usage": {"output_tokens": 5}}
    transcript.read_stdout(lines({"type": "thread.started", "thread_id": thread}, end))
    assert transcript.usage()["output_tokens"] == 5
