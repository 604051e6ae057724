"""Making text from a file fit to store: no NULs, no lone surrogates, no terminal codes."""

import hashlib
import re
import unicodedata

from operations.text import storable

# ESC is illegal in XML, so pytest writes it as "#x1B" and Surefire as "&amp#27;".
_TERMINAL_CODE = re.compile(
    r"(?:\x1b|#x1B|&(?:amp)?#27;)\[[0-9;:?]{0,40}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufeff]")
_BREAK = re.compile(r"[\t\r\n\u2028\u2029][\t\r\n\u2028\u2029 ]*")
_NOT_A_WORD = re.compile(r"[\W_]+")
_ACCENT = re.compile("[\u0300-\u036f]")


def paragraphs(text: str) -> str:
    """Prose that reads the same whichever system saved it."""
    text = unicodedata.normalize("NFC", storable(text))
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def output(text: str) -> str:
    """What a program printed, without its colours and control characters."""
    return paragraphs(_CONTROL.sub("", _TERMINAL_CODE.sub("", text))) if text else ""


def one_line(text: str) -> str:
    if text.isascii() and text.isprintable() and not ("#" in text and _TERMINAL_CODE.search(text)):
        return text.strip()
    return " ".join(part.strip() for part in _BREAK.split(output(text))).replace("\xa0", " ")


def fold(text: str) -> str:
    """A keyword in the form it is looked up in: "Won't Do." and "WON'T-DO" are "won t do"."""
    text = text[:200]
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", text)
    return _NOT_A_WORD.sub(" ", text.casefold()).strip()


def plain_title(title: str) -> str:
    return " ".join(title.casefold().split())


def digest(text: str) -> str:
    """Short enough to stand for the text in a key."""
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


class Capture:
    """Collects text that arrives in pieces, keeping only enough for `head_and_tail`."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._head = ""
        self._tail = ""

    def add(self, text: str) -> None:
        room = self._most - len(self._head)
        self._head += text[:room]
        if len(text) > room:
            self._tail = (self._tail + text[room:])[-self._most :]

    def __str__(self) -> str:
        return self._head + self._tail
