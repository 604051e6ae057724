"""The end of a command's output as a note, and the secrets that must not be in it."""

import os
import threading
from pathlib import Path

import pytest

from dibs.client.redaction import known_secrets, redact
from dibs.runner import output
from dibs.runner.output import Output

TAIL = "a1B2" * 10
PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{TAIL}\n{TAIL}\n-----END RSA PRIVATE KEY-----"


def ending(*chunks, secrets=()):
    with Path(os.devnull).open("wb") as null:
        streams = Output(null.fileno(), null.fileno())
        for chunk in chunks:
            os.write(streams.stdout.inlet, chunk.encode())
        streams.drain(lambda: False)
    return streams.ending(secrets)


@pytest.mark.parametrize(
    "shape",
    [
        *(f"{start}{{}}" for start in ("dibs_", "ghp_", "github_pat_", "glpat-", "sk-ant-api03-")),
        *(f"{start}{{}}" for start in ("xoxb-", "sk_live_", "AIza", "npm_", "hf_", "Bearer ")),
        "eyJhbGciOiJIUzI1.eyJzdWIiOiIx.{}",
        "postgres://app:{}@db/app",
        "Authorization: Basic {}",
        '"api_key": "{}"',
        "https://example.com/?access_token={}&page=2",
        PEM,
        PEM[:60],
        PEM[40:],
    ],
)
def test_the_usual_shapes_are_removed(shape):
    text = redact(f"Sent {shape.format(TAIL)}", ())
    assert "[secret]" in text and "a1B2" not in text


def test_ordinary_errors_and_settings_are_kept(monkeypatch):
    monkeypatch.setenv("KEYTIMEOUT", "1")
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    text = "task-list-of-things-to-do.js:1: Unexpected token: identifier is false at http://x:80/a"
    assert redact(text, known_secrets()) == text


def test_a_variables_value_is_removed_however_it_is_printed(monkeypatch):
    monkeypatch.setenv("db_password", 'p@ss "é"')
    monkeypatch.setenv("DEPLOY_KEY", "the first long line\nthe second long line")
    monkeypatch.setenv("MY_SECRET", "long line and more")
    text = r'p@ss "é", p@ss \"\u00e9\", p%40ss%20%22%C3%A9%22, the second long line and more'
    assert redact(text, known_secrets()) == ", ".join(["[secret]"] * 4)


def test_a_secret_in_two_writes_or_two_colours_is_removed():
    assert ending("a open \x1b[31mses", "ame\0\x1b[0m\r\nb", secrets=["open sesame"]) == (
        "a [secret]\nb"
    )


@pytest.mark.parametrize(
    "filler", ["x" * output.NOTE_CHARACTERS, "\0" * output.KEPT_BYTES], ids=["note", "buffer"]
)
def test_a_secret_that_a_limit_cuts_leaves_no_part(filler):
    assert "same" not in ending("open sesame", filler[:-6], secrets=["open sesame"])


def test_a_process_that_keeps_the_pipe_open_is_not_waited_for(tmp_path):
    with (tmp_path / "out").open("wb") as out, (tmp_path / "err").open("wb") as err:
        streams = Output(out.fileno(), err.fileno())
        kept_open = os.dup(streams.stdout.inlet)
        os.write(streams.stderr.inlet, b"Why.")
        os.write(kept_open, b"noise " * 5000)
        streams.drain(lambda: False)
        os.close(kept_open)
    assert streams.ending(()).endswith("noise\nWhy.")
    assert (tmp_path / "err").read_text() == "Why."


def test_a_reader_that_has_gone_does_not_block_the_command():
    reader, writer = os.pipe()
    os.close(reader)
    streams = Output(writer, writer)
    command = threading.Thread(target=os.write, args=(streams.stdout.inlet, b"x" * 500_000 + b"!"))
    command.start()
    command.join(60)
    streams.drain(lambda: False)
    os.close(writer)
    assert streams.ending(()).endswith("x!")


def test_on_a_terminal_the_command_has_a_terminal():
    screen, terminal = os.openpty()
    streams = Output(terminal, terminal)
    assert os.isatty(streams.stdout.inlet)
    os.write(streams.stdout.inlet, b"Hello\n")
    assert os.read(screen, 100) == b"Hello\r\n"
    streams.drain(lambda: False)
    os.close(screen)
    os.close(terminal)
