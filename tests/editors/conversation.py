"""One run of a client, with the test in the model's place."""

import os
import queue
import signal
import subprocess
import time
import uuid
from collections import Counter
from contextlib import suppress

PATIENCE = 180


class Conversation:
    """`step` answers the client's request, and returns the text that is new in its next one."""

    def __init__(self, model, command, machine):
        self.model = model
        self.log = machine.folder / f"client-{uuid.uuid4().hex}.log"
        self.request = None
        self.opening = ""
        self._heard = []
        self._calls = 0
        self._answers = queue.Queue()
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                command,
                cwd=machine.repo,
                env=machine.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def listen(self):
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(queue.Empty):
                self.request, self._answers = self.model.turns.get(timeout=0.1)
                return self._news()
        raise AssertionError(f"The client did not call the model:\n{self.log.read_text()}")

    def step(self, call):
        self._calls += 1
        self._answers.put(call._replace(id=f"call_{self._calls}"))
        return self.listen()

    def finish(self, words="Done.", status=0):
        """End the turn, and return all that the client printed."""
        self._answers.put(words)
        assert self.process.wait(PATIENCE) == status, self.log.read_text()
        return self.log.read_text()

    def hand_over(self, words, model):
        """End the turn, in a script that goes on to start a client of `model`."""
        self._answers.put(words)
        self.model, self._heard = model, []
        self.opening = self.listen()

    def close(self):
        """Gently at first, so that a wrapper can stop the client that it started."""
        for number in (signal.SIGTERM, signal.SIGKILL):
            if self.process.poll() is None:
                os.killpg(self.process.pid, number)
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(20)
        self._answers.put(None)

    def _news(self):
        texts = list(_texts_in(self.model.api.history(self.request)))
        news = Counter(texts) - Counter(self._heard)
        self._heard = texts
        return "\n".join(news)


def _texts_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(inner)
