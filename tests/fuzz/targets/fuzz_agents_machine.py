"""What is read on an agent's machine: a coding client's output, and the input of hooks."""

import json

import pytest

from config.operations import OPERATIONS
from dibs.plugin import hook
from dibs.plugin.hook_input import HookInput
from dibs.plugin.reminder import reminder
from dibs.runner.programs.claude import MODEL_COUNTS, ClaudeTranscript
from dibs.runner.programs.codex import CodexTranscript
from dibs.runner.programs.gemini import GeminiTranscript
from dibs.runner.scrubbing import Scrubber
from tests.agent import hook_events
from tests.agent.clients import transcripts as said
from tests.agent.conftest import machine  # noqa: F401
from tests.agent.test_hook import holding
from tests.fuzz import inputs

SECRET = "correct-horse-battery"
COUNTS = {"input_tokens": 9, "output_tokens": 2}
EVENTS = {
    "claude": [
        {"type": "system", "subtype": "init", "model": "large"},
        {"type": "system", "subtype": "api_retry", "error": "overloaded", "error_status": 529},
        said.claude_says("Counted", **COUNTS),
        {"type": "result", "total_cost_usd": 1, "errors": ["a"], "is_error": True}
        | {"modelUsage": {"large": dict.fromkeys(MODEL_COUNTS, 3)}},
        *said.claude_fails("Rate limit", status=429),
    ],
    "codex": [
        {"type": "thread.started", "thread_id": "t1"},
        said.codex_item("file_change", name="i3", changes=[{"kind": "add", "path": "a"}]),
        said.codex_item("mcp_tool_call", name="i4", server="s", tool="t", arguments={"a": 1}),
        {"type": "turn.completed", "usage": COUNTS},
        *said.codex_fails("stream disconnected"),
    ],
    "gemini": [
        {"type": "init", "model": "auto"},
        {"type": "result", "stats": COUNTS},
        *said.gemini_fails("quota"),
    ],
}
SESSION_FILES = {
    "codex": "sessions/2030/03/04/rollout-a-t1.jsonl",
    "gemini": ".gemini/tmp/a/chats/a.jsonl",
}
RECORDS = [
    {"type": "turn_context", "payload": {"model": "large"}},
    {"type": "event_msg", "payload": {"info": {"total_token_usage": COUNTS}}},
    {"id": "m1", "model": "large", "tokens": {"input": 5, "output": 1, "total": 7}},
]


def spoilt_lines(random, events):
    lines = [
        inputs.with_odd_values(random, each, 1)[0]
        if random.random() < 0.3
        else json.dumps(each).encode()
        for each in events
    ]
    whole = b"\n".join(lines)
    return inputs.damaged(random, whole) if random.random() < 0.2 else whole


def in_chunks(random, data):
    size = random.choice([7, 500, 65_536]) if len(data) < 10_000 else 65_536
    return [data[at : at + size] for at in range(0, len(data), size)]


@pytest.mark.parametrize("client", EVENTS)
def test_a_clients_output_can_be_shown_and_its_usage_reported(trials, client, tmp_path):
    random, events = trials.random, [*said.work(client, "make", "ok", "Done."), *EVENTS[client]]
    session_file = tmp_path / SESSION_FILES.get(client, "unread/file")
    session_file.parent.mkdir(parents=True)
    attempt = {"task_id": "bug:WEB-1", "generation": 1, "session_id": "s"}
    for _ in trials.rounds(150):
        output = spoilt_lines(random, events)
        session_file.write_bytes(spoilt_lines(random, RECORDS) + b"\n")
        transcript = {
            "claude": ClaudeTranscript,
            "codex": lambda: CodexTranscript(tmp_path),
            "gemini": lambda: GeminiTranscript(tmp_path),
        }[client]()
        with trials.of(client, output):
            shown = b"".join(map(transcript.read_stdout, [*in_chunks(random, output), b""]))
            transcript.read_exit(random.choice([0, 1, 41, 173]))
            assert "\x1b" not in shown.decode()
            (transcript.summary + transcript.error + transcript.outage).encode()
            usage = json.loads(json.dumps(transcript.usage()))
            OPERATIONS["report_usage"].validator.run_validation(attempt | usage)


def test_no_output_stalls_the_scrubber_or_hides_a_secret_from_it(trials):
    for piece in trials.some(inputs.PIECES, 6):
        text = f"{piece * (inputs.RUN_LENGTH // len(piece))}\nKey: {SECRET}\n"
        with trials.of(piece):
            scrubber = Scrubber([SECRET])
            passed = "".join(map(scrubber.feed, in_chunks(trials.random, text)))
            assert SECRET not in passed + scrubber.feed("", final=True)


def test_hook_input(trials, machine, monkeypatch):  # noqa: F811
    """A hook that fails is silent, and its editor's activity and messages would be lost."""
    random, root = trials.random, machine.repo
    monkeypatch.setattr(hook, "_detach", lambda *_: None)
    monkeypatch.chdir(root)
    holding(root)
    events = [*hook_events.edits(root), *hook_events.starts(root).items()]
    for _ in trials.rounds(600):
        editor, payload = random.choice(events)
        raw, changes = inputs.with_odd_values(random, payload)
        raw = inputs.damaged(random, raw) if random.random() < 0.1 else raw
        with trials.of(editor, changes, raw):
            try:
                event = HookInput(raw, editor)
            except (ValueError, RecursionError):
                assert not is_json(raw)
                continue
            text = reminder(event, editor) if event.is_start else hook.after_tool(event, 0)
            event.context(text).encode()


def is_json(raw):
    try:
        json.loads(raw)
    except (ValueError, RecursionError):
        return False
    return raw.count(b"[") < 800
