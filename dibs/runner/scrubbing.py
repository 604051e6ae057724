"""Makes a stream of output fit to leave the machine, however it is cut into chunks."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from dibs.client.redaction import MARK, secret_spans
from dibs.runner.output import TERMINAL_CODES

LONGEST_SECRET = 16_384
"""Of those known by their shape alone. The largest private keys are about half of this."""
UNFINISHED_CODE = re.compile(
    r"(?:\x1b(?:\[[0-?]{0,200}[ -/]{0,9}|\][^\x07\x1b\n]{0,4000}\x1b?)?|\r)\Z"
)


@dataclass
class Gap:
    """Output that was dropped. Its end is kept, to recognise a secret that began in it."""

    length: int = 0
    ending: str = ""

    def widen(self, text: str) -> None:
        self.length += len(text)
        self.ending = (self.ending + text)[-LONGEST_SECRET:]


class Scrubber:
    """Takes out terminal codes and secrets. Text waits until no later chunk can make it a secret.

    That is usually at the end of its line.
    """

    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = {plain for secret in secrets if (plain := _plain(secret))}
        self._reach = max([LONGEST_SECRET, *map(len, self._secrets)])
        self._first_lines = [
            secret[: line_end.end()]
            for secret in self._secrets
            for line_end in re.finditer("\n", secret)
        ]
        self._unfinished_code = ""
        self._context = ""
        """Already passed on, but needed to recognise what follows it."""
        self._waiting = ""
        self._is_hiding = False

    def feed(self, chunk: str, *, final: bool = False) -> str:
        """What is safe to pass on by now."""
        self._take_in(chunk)
        return self._pass_on(len(self._waiting) if final else self._settled())

    def skip(self, gap: Gap) -> int:
        """A secret may straddle either edge. Returns how many characters are left out in all."""
        left_out = gap.length + len(self._waiting)
        if gap.length > len(gap.ending):
            self._unfinished_code = self._context = self._waiting = ""
        self._take_in(gap.ending)
        self._context, self._waiting = (self._context + self._waiting)[-self._reach :], ""
        self._is_hiding = False
        return left_out

    def _take_in(self, chunk: str) -> None:
        chunk = self._unfinished_code + chunk
        unfinished = UNFINISHED_CODE.search(chunk)
        self._unfinished_code = unfinished[0] if unfinished else ""
        self._waiting += _plain(chunk.removesuffix(self._unfinished_code))

    def _settled(self) -> int:
        """How much of the waiting text no later chunk can change."""
        text = self._waiting
        lines_end = text.rfind("\n") + 1
        begun = (len(lines) for lines in self._first_lines if text.endswith(lines, 0, lines_end))
        return max(lines_end - max(begun, default=0), len(text) - self._reach)

    def _pass_on(self, length: int) -> str:
        if not length:
            return ""
        text, done = self._context + self._waiting, len(self._context)
        cut = still_needed = done + length
        parts = []
        for start, end in secret_spans(text, self._secrets):
            if end <= done or start >= cut:
                continue
            if start >= done or not self._is_hiding:
                parts += [text[done:start], MARK]
            done = end
            if end >= cut:
                still_needed = start
        self._is_hiding = done >= cut
        line_start = text.rfind("\n", 0, still_needed) + 1
        self._context, self._waiting = text[max(line_start, cut - self._reach) : cut], text[cut:]
        return "".join([*parts, text[done:cut]])


def _plain(text: str) -> str:
    return TERMINAL_CODES.sub("", re.sub(r"\r\n?", "\n", text))
