"""Making text fit to store."""

import re

CUT_MARK = "\n[… shortened …]\n"
SURROGATE = re.compile("[\ud800-\udfff]")


def storable(text: str) -> str:
    """The text as it is, but for what a database refuses: NULs, and halves of a character."""
    text = text.replace("\0", "")
    return text if text.isascii() else SURROGATE.sub("\ufffd", text)


def head_and_tail(text: str, most_bytes: int) -> str:
    """Long output says most at its two ends, so the middle goes."""
    if len(text) * 4 <= most_bytes or len(data := text.encode()) <= most_bytes:
        return text
    half = (most_bytes - len(CUT_MARK.encode())) // 2
    return data[:half].decode(errors="ignore") + CUT_MARK + data[-half:].decode(errors="ignore")


def within_length(text: str, most: int) -> str:
    """`head_and_tail`, in characters."""
    half = (most - len(CUT_MARK)) // 2
    return text if len(text) <= most else text[:half] + CUT_MARK + text[-half:]
