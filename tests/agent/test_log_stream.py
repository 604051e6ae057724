"""An attempt's output on its way to the server, and `dibs logs`."""

import json
import os
import random
import re
import threading
import tracemalloc

import pytest

from dibs.client import Client
from dibs.commands import logs
from dibs.log_limits import HEAD, LONGEST_APPEND, TAIL
from dibs.runner import log_buffer, log_stream, reporter, scrubbing
from dibs.runner.log_buffer import LogBuffer
from dibs.runner.log_stream import LogStream
from dibs.runner.output import Output
from dibs.runner.programs import Transcript
from tests.agent.stub_server import HANG_UP, STALL, StubServer
from tests.support.services import eventually

pytestmark = pytest.mark.only_on("sqlite")

LEASE = {"task_id": "bug:WEB-1", "session_id": "s1", "generation": 1}
# Only secrets have a Q or a ß.
BODY = "Q7" * 20
KEY_LINES = f"{BODY}\r\n" * 5
KNOWN = ["Qß🎉 QßQ", "QQ\nßß\nQ", "ßQß\r\nQQ"]
SECRETS = [
    *((secret, "[secret]") for secret in KNOWN),
    ("Qß\x1b[1;31m🎉 Qß\x1b]0;title\x07Q", "[secret]"),
    (f"ghp_{BODY}", "[secret]"),
    (f"Authorization: Bearer {BODY}", "Authorization: Bearer [secret]"),
    (f"postgres://app:{BODY}@db", "postgres://app:[secret]@db"),
    (f"-----BEGIN EC PRIVATE KEY-----\n{KEY_LINES}Q=\n-----END EC PRIVATE KEY-----", "[secret]"),
]
ORDINARY = [
    *((text, text) for text in ("plain", "é🎉表", "\n", "x" * 700)),
    ("\x1b[32mok\x1b[0m", "ok"),
    ("\r\n", "\n"),
]


def made_up_output(dice, length):
    """What is printed, and what the log must say."""
    parts = dice.choices(SECRETS + ORDINARY, k=length)
    return tuple(" ".join(side) for side in zip(*parts, strict=True))


def cut_up(dice, whole):
    while whole:
        size = dice.choice([1, 1, 2, 3, 7, 50, 400])
        yield whole[:size]
        whole = whole[size:]


def take_all(buffer, final=False):
    taken = []
    while (piece := buffer.take(final=final))[1]:
        taken.append(piece)
    return taken


def joined(pieces):
    return "".join(text for _, text in pieces)


@pytest.fixture
def short_reach(monkeypatch):
    """So that short outputs have lines that are too long to wait for."""
    monkeypatch.setattr(scrubbing, "LONGEST_SECRET", 400)


class InStep(Transcript):
    """Lets a writer wait until its chunk is read, so that the pipe joins no two."""

    def __init__(self):
        self.was_read = threading.Semaphore(0)

    def read_stdout(self, chunk):
        self.was_read.release()
        return chunk


def test_the_log_is_the_same_wherever_the_bytes_are_cut(short_reach):
    for seed in range(60):
        dice = random.Random(seed)
        printed, expected = made_up_output(dice, 15)
        buffer, step, taken = LogBuffer(KNOWN), InStep(), []

        def write_and_take(text, buffer=buffer, taken=taken):
            buffer.write(text)
            taken += take_all(buffer)

        output = Output(None, None, step, [write_and_take])
        for chunk in cut_up(dice, printed.encode()):
            os.write(output.stdout.inlet, chunk)
            step.was_read.acquire()
        output.drain(lambda: False)
        assert joined(taken + take_all(buffer, final=True)) == expected, seed


def test_a_secret_at_the_edge_of_a_gap_leaves_no_part(short_reach, monkeypatch):
    for name, value in {"HEAD": 300, "TAIL": 300, "PIECE_CHARACTERS": 30}.items():
        monkeypatch.setattr(log_buffer, name, value)
    for seed in range(100):
        dice = random.Random(seed)
        buffer, taken = LogBuffer(KNOWN), []
        for chunk in cut_up(dice, made_up_output(dice, 40)[0] + "\nThe end"):
            buffer.write(chunk)
            taken += take_all(buffer) if dice.random() < 0.05 else []
        text = joined(taken + take_all(buffer, final=True))
        assert not re.search("[Qß]", text) and text.endswith("The end"), seed


def test_one_streams_chunk_does_not_split_the_others_secret():
    buffer = LogBuffer(["open sesame"])
    buffer.write("say open ")
    other = threading.Thread(target=buffer.write, args=["a warning"])
    other.start()
    other.join()
    assert take_all(buffer) == [(0, "a warning")]
    buffer.write("sesame\n")
    assert take_all(buffer) == [(9, "say [secret]\n")]


def test_a_streams_unfinished_last_line_keeps_its_place():
    buffer = LogBuffer([])
    agent = threading.Thread(target=buffer.write, args=["Done."])
    agent.start()
    agent.join()
    buffer.write("$ make test\n")
    assert take_all(buffer) == [(0, "Done.$ make test\n")]


def test_what_is_not_taken_keeps_its_head_and_tail_in_flat_memory():
    buffer, line = LogBuffer([]), "." * 99 + "\n"
    tracemalloc.start()
    buffer.write("The start\n")
    for _ in range(500):
        buffer.write(line * 600)
    buffer.write("The end")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * (HEAD + TAIL)
    taken = take_all(buffer, final=True)
    text, (offset, last) = joined(taken), taken[-1]
    assert text.startswith("The start\n") and text.endswith("The end")
    assert len(text) == pytest.approx(HEAD + TAIL, rel=0.05)
    assert offset + len(last) == 30_000_017
    assert max(len(text) for _, text in taken) <= LONGEST_APPEND


@pytest.fixture
def stream_to(machine, monkeypatch):
    for name in ("FIRST_PAUSE", "USUAL_PAUSE", "LONGEST_PAUSE"):
        monkeypatch.setattr(log_stream, name, 0.01)
    return lambda server: LogStream(Client(server.url, "key"), LEASE, [], threading.Event())


def sent(server):
    return [
        (body["offset"], body["text"]) for body in (json.loads(r.body) for r in server.requests)
    ]


def test_what_was_written_in_an_outage_arrives_afterwards(stream_to):
    with StubServer(HANG_UP) as server, stream_to(server) as log:
        log.write("one\n")
        eventually(lambda: len(server.requests) > 1)
        log.write("two")
        server.answers[:] = [(503, b""), (200, {"next_offset": 0})]
    assert set(sent(server)[:-1]) == {(0, "one\n")} and sent(server)[-1] == (4, "two")
    assert "Idempotency-Key" not in server.requests[0].headers


def test_a_server_that_hangs_holds_up_neither_the_writer_nor_the_end(stream_to, monkeypatch):
    monkeypatch.setattr(reporter, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(reporter, "REQUEST_SECONDS", 3600)
    with StubServer(STALL) as server, stream_to(server) as log:
        log.write("one\n")
        eventually(lambda: server.requests)
        log.write("two\n" * TAIL)
    assert sent(server) == [(0, "one\n")]


def test_a_refusal_ends_the_sending(stream_to):
    with StubServer((404, {"code": "not_found", "detail": ""})) as server, stream_to(server) as log:
        log.write("one\n" * HEAD)
    assert len(server.requests) == 1


def test_a_plain_command_is_streamed_as_it_runs(laptop, boss):
    task_id = boss.pool_issue()
    script = (
        'echo "Using $MY_TOKEN"; until [ -e ../go ]; do sleep 0.05; done; printf Oh >&2; exit 1'
    )
    runner = laptop.spawn("run", "--", "sh", "-c", script, env={"MY_TOKEN": "open sesame"})
    eventually(lambda: boss.get_task_log(task_id=task_id)["text"] == "Using [secret]\n")
    (laptop.folder / "go").touch()
    runner.communicate(timeout=120)
    assert laptop.dibs("logs", task_id).stdout.startswith("Using [secret]\nOh")


def test_follow_waits_for_an_attempt_and_ends_with_it(laptop, boss, alpha, monkeypatch):
    attempt = {"task_id": boss.pool_issue(), "generation": 1}
    steps = [
        lambda: alpha.claim_task(task_id=attempt["task_id"]),
        lambda: alpha.append_log(**attempt, offset=0, text="one\x1b[2J"),
        lambda: alpha.update(attempt, "release"),
        lambda: boss.claim_task(task_id=attempt["task_id"]),
        lambda: alpha.append_log(**attempt, offset=7, text=" two\n"),
    ]

    class Time:
        now = 1

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds
            if steps:
                steps.pop(0)()

    monkeypatch.setattr(logs, "time", Time())
    assert laptop.dibs("logs", "web-1", "--follow").stdout == "one\ufffd[2J two\n"
    assert laptop.json("logs", "web-1")["generation"] == 2
