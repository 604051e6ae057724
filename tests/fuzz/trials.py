"""One target's inputs: their seed, the cap on each, and the faults that they showed."""

import os
import random
import signal
import traceback
from contextlib import contextmanager

TIMES = int(os.environ.get("DIBS_TEST_FUZZ_TIMES", "1"))
SEED = os.environ.get("DIBS_TEST_FUZZ_SEED", "1")
CPU_SECONDS_EACH = 10
"""Of this process's own time, so a busy machine changes little. Most inputs take milliseconds."""


class Hang(BaseException):
    """Not an Exception, which the code under test might catch."""


def _give_up(*_):
    raise Hang(f"It took over {CPU_SECONDS_EACH} s of CPU time.")


class Trials:
    def __init__(self, name):
        self.random = random.Random(f"{SEED} {name}")
        self.tried = 0
        self.faults = {}
        """The first from each line of code."""

    def rounds(self, in_the_short_form):
        return range(in_the_short_form * TIMES)

    def some(self, choices, in_the_short_form):
        choices = list(choices)
        return self.random.sample(choices, min(len(choices), in_the_short_form * TIMES))

    @contextmanager
    def of(self, *given):
        """Notes a fault and goes on, so that one run shows them all."""
        self.tried += 1
        signal.signal(signal.SIGPROF, _give_up)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_EACH)
        try:
            yield
        except (Exception, Hang) as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [each for each in frames if "/lib/python" not in each.filename][-4:]
            place = "".join(traceback.format_list(ours))
            about = " ".join(_ends(ascii(each)) for each in given)
            name = given[0] if isinstance(error, AssertionError) else ""
            said = f"{about}\n{place}{_ends(ascii(error))}"
            self.faults.setdefault((place, ascii(name)), said)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)


def _ends(text):
    return text if len(text) < 400 else f"{text[:250]} … {text[-100:]}"
