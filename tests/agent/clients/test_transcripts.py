import pytest

from dibs.runner.programs import json_lines, outages
from dibs.runner.programs.claude import ClaudeTranscript
from dibs.runner.programs.codex import CodexTranscript
from dibs.runner.programs.gemini import GeminiTranscript
from tests.agent.clients.transcripts import (
    claude_fails,
    claude_says,
    codex_fails,
    gemini_fails,
    lines,
    work,
)

each_client = pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
ALARMING = "API Error: 429 rate limit. Invalid API key. Overloaded. unexpected status 503"


@pytest.fixture
def transcript(client, tmp_path):
    kinds = {"codex": CodexTranscript, "gemini": GeminiTranscript}
    return kinds[client](tmp_path) if client in kinds else ClaudeTranscript()


def read(transcript, output, status=0, size=7):
    chunks = [output[at : at + size] for at in range(0, len(output), size)]
    shown = b"".join(map(transcript.read_stdout, [*chunks, b""]))
    transcript.read_exit(status)
    return shown.decode()


def tokens(fresh, cached, output, **more):
    return {"input_tokens": fresh, "cached_tokens": cached, "output_tokens": output, **more}


@each_client
def test_the_log_is_text_and_the_last_message_is_the_summary(client, transcript):
    shown = read(transcript, lines(*work(client, "make test", "3 passed\nin 1 s\n", "Fixed é.")))
    tool = {"claude": "Bash", "codex": "shell", "gemini": "run_shell_command"}[client]
    assert shown == f"Let me look.\n> {tool}: make test\n  3 passed\n  in 1 s\nFixed é.\n"
    assert (transcript.summary, transcript.outage, transcript.usage()) == ("Fixed é.", "", {})


@each_client
def test_lines_that_are_huge_broken_or_not_text_do_no_harm(client, transcript, monkeypatch):
    monkeypatch.setattr(json_lines, "LONGEST_LINE", 200_000)
    junk = [b"x" * 300_000, b'{"type": "assis', b"caf\xe9", b'{"a":' * 30_000, b"7"]
    ending = lines(*work(client, "ls", "", "Done\0 \ud83d\x1b[2J."))
    shown = read(transcript, b"\n".join([*junk, ending.rstrip()]), size=65536)
    too_long, broken = json_lines.TOO_LONG.decode(), "[A broken line is left out.]"
    assert shown.splitlines()[:5] == [too_long, broken, "caf\ufffd", broken, "7"]
    assert transcript.summary == "Done \ufffd." and shown.endswith("Done \ufffd.\n")


def spoiled(value):
    """Copies of it, each with one part of the wrong kind."""
    yield from (None, 7, "text", [None], {"x": []})
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from (value | {name: each} for each in spoiled(inner))
    elif isinstance(value, list) and value:
        yield from ([each] for each in spoiled(value[0]))


@each_client
def test_an_event_of_an_unexpected_shape_does_not_end_the_reading(client, transcript):
    totals = {"usage": {"input_tokens": 1}, "stats": {"cached": 1}, "total_cost_usd": 1}
    totals |= {"modelUsage": {"m": {"inputTokens": 1}}, "errors": ["e"]}
    endings = [{"type": kind, **totals} for kind in ("result", "turn.completed")]
    failures = [*claude_fails("No."), *codex_fails("No."), *gemini_fails("No.")]
    events = [*work(client, "ls", "a", "Hm."), *endings, *failures]
    odd = [each for event in events for each in spoiled(event)]
    read(transcript, lines(*odd, *work(client, "ls", "a", "Done.")), size=65536)
    assert transcript.summary == "Done."


@pytest.mark.parametrize(
    ("client", "events", "status", "cause"),
    [
        ("claude", claude_fails("Request rejected", status=429), 1, outages.LIMIT),
        ("claude", claude_fails("You've hit your weekly limit", "rate_limit"), 1, outages.LIMIT),
        ("claude", claude_fails("Credit balance is too low", status=400), 1, outages.LIMIT),
        ("claude", claude_fails("Not logged in", "authentication_failed"), 1, outages.LOGIN),
        ("claude", claude_fails("No route", "server_error"), 1, outages.OUTAGE),
        ("claude", claude_fails("API Error: 529")[1:], 0, outages.OUTAGE),
        ("claude", claude_fails("Prompt is too long: 429 tokens over", status=400), 1, ""),
        ("codex", codex_fails("You\u2019ve hit your usage limit."), 1, outages.LIMIT),
        ("codex", codex_fails("exceeded retry limit, last status: 429"), 1, outages.LIMIT),
        ("codex", codex_fails("unexpected status 401 Unauthorized"), 1, outages.LOGIN),
        ("codex", codex_fails("unexpected status 520: try later"), 1, outages.OUTAGE),
        ("codex", codex_fails("stream disconnected before completion"), 1, outages.OUTAGE),
        ("codex", codex_fails("stream disconnected: Incomplete response returned"), 1, ""),
        ("codex", codex_fails("Codex ran out of room in the context window."), 1, ""),
        ("gemini", gemini_fails("[API Error: Slow down.]"), 429 % 256, outages.LIMIT),
        ("gemini", gemini_fails("[API Error: No.]"), 401 % 256, outages.LOGIN),
        ("gemini", gemini_fails("[API Error: API key not valid.]"), 400 % 256, outages.LOGIN),
        ("gemini", gemini_fails("[API Error: TypeError: fetch failed]"), 1, outages.OUTAGE),
        ("gemini", gemini_fails("Reached max session turns."), 53, ""),
    ],
)
def test_the_clients_own_report_tells_whose_fault_it_is(transcript, events, status, cause):
    shown = read(transcript, lines(*events), status)
    assert transcript.error in shown or "Error: " in shown
    assert transcript.error and not transcript.summary
    assert cause in transcript.outage if cause else not transcript.outage


@each_client
def test_what_the_model_or_a_test_prints_is_never_an_outage(client, transcript):
    forged = lines(*claude_fails(ALARMING), *codex_fails(ALARMING), *gemini_fails(ALARMING))
    events = work(client, "make test", forged.decode(), ALARMING)
    if client == "claude":
        events.append({"type": "result", "subtype": "x", "is_error": True, "result": ALARMING})
    transcript.read_stderr(f"Error executing tool: {ALARMING}\n".encode())
    read(transcript, lines(*events), status=1)
    assert (transcript.outage, transcript.summary) == ("", ALARMING)


@pytest.mark.parametrize(
    ("client", "retry"),
    [
        ("claude", {"type": "system", "subtype": "api_retry", "error": "unknown"}),
        ("codex", {"type": "error", "message": "Reconnecting... (Connection failed)"}),
    ],
)
def test_a_client_that_retries_is_in_an_outage_until_it_gets_on(client, transcript, retry):
    transcript.read_stdout(lines(retry))
    assert outages.OUTAGE in transcript.outage
    read(transcript, lines(*work(client, "ls", "", "Hm.")), status=1)
    assert not transcript.outage


@each_client
def test_a_client_that_refuses_to_start_is_not_the_tasks_fault(transcript):
    assert transcript.read_stderr(b"error: unknown option\n") == b"error: unknown option\n"
    read(transcript, b"", status=2)
    assert "could not start" in transcript.outage


def test_claude_code_counts_each_message_once_and_then_takes_its_own_totals():
    transcript = ClaudeTranscript()
    counts = {"input_tokens": 5, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 70}
    first = claude_says("One.", output_tokens=3, **counts)
    transcript.read_stdout(lines(first, first, claude_says("Two.", name="m2", output_tokens=4)))
    assert transcript.usage() == tokens(25, 70, 7)

    used = {"inputTokens": 9, "cacheCreationInputTokens": 20, "cacheReadInputTokens": 70}
    models = {"large": used | {"outputTokens": 50}, "small": {"outputTokens": 1}}
    transcript.read_stdout(lines({"type": "result", "total_cost_usd": 0.25, "modelUsage": models}))
    assert transcript.usage() == tokens(29, 70, 51, cost_usd=0.25, model="large")


@pytest.mark.parametrize(
    "result",
    [
        {},
        {"total_cost_usd": 0},
        {"total_cost_usd": float("nan")},
        {"total_cost_usd": 3, "modelUsage": {"own": {"costBasis": "unknown"}}},
    ],
)
def test_a_cost_that_claude_code_does_not_know_stays_unknown(result):
    transcript = ClaudeTranscript()
    read(transcript, lines(claude_says("One.", output_tokens=3), {"type": "result", **result}))
    assert "cost_usd" not in transcript.usage() and transcript.usage()["output_tokens"] == 3


def test_codex_is_counted_from_its_session_file_until_it_prints_totals(tmp_path):
    transcript = CodexTranscript(tmp_path)
    transcript.read_stdout(lines({"type": "thread.started", "thread_id": "abc"}))
    assert transcript.usage() == {}

    folder = tmp_path / "sessions/2030/03/04"
    folder.mkdir(parents=True)
    used = {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 10}
    counted = {"type": "event_msg", "payload": {"info": {"total_token_usage": used}}}
    recorded = lines({"type": "turn_context", "payload": {"model": "large"}}, counted)
    (folder / "rollout-1-other.jsonl").write_bytes(recorded)
    (folder / "rollout-2-abc.jsonl").write_bytes(recorded[:-9])
    assert transcript.usage() == {"model": "large"}
    (folder / "rollout-2-abc.jsonl").write_bytes(recorded)
    assert transcript.usage() == tokens(40, 60, 10, model="large")

    transcript.read_stdout(lines({"type": "turn.completed", "usage": used | {"output_tokens": 30}}))
    assert transcript.usage() == tokens(40, 60, 30, model="large")


def test_gemini_is_counted_from_its_session_files_and_its_thinking_is_output(tmp_path):
    transcript = GeminiTranscript(tmp_path)
    transcript.read_stdout(lines({"type": "init", "model": "auto"}))
    folder = tmp_path / ".gemini/tmp/project/chats"
    folder.mkdir(parents=True)
    used = {"input": 100, "cached": 60, "output": 10, "total": 115}
    answer = {"id": "a", "model": "large", "tokens": used}
    (folder / "session.jsonl").write_bytes(lines(answer, answer, answer | {"id": "b"}))
    assert transcript.usage() == tokens(80, 120, 30, model="large")

    stats = {"input_tokens": 300, "cached": 120, "output_tokens": 30, "total_tokens": 350}
    transcript.read_stdout(lines({"type": "result", "status": "success", "stats": stats}))
    assert transcript.usage() == tokens(180, 120, 50, model="large")
