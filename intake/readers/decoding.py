"""Bytes to text: by the byte-order mark, else the encoding given or declared, else as UTF-8."""

import codecs
import io
import re
from typing import IO, Any

import webencodings

from .problems import UnreadableFile, Warnings, WrongEncoding

CHUNK = 1 << 20
ZIP = b"PK\x03\x04"

_NOT_TEXT = {
    ZIP: "a ZIP archive or a workbook. Unpack it first",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (.xls), a workbook with a password, or a Word "
    "document. Save it as .xlsx without a password, or save the sheet as CSV",
    b"\x1f\x8b": "a gzip archive. Unpack it first",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"SQLite format 3": "a database. Export from it first",
}
# .NET declares UTF-16 in files that it saves as UTF-8. In real UTF-16 this would not match.
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["'](?!utf-?16)([\w.-]+)""", re.I)
# Stands for bytes that do not decode. Unlike U+FFFD, no valid text holds it.
_STRAY = "\udcff"
codecs.register_error("mark-stray", lambda error: (_STRAY, error.end))


def is_known_encoding(name: str) -> bool:
    """Of the names that browsers know, two stand for no real text."""
    found = webencodings.lookup(name)
    return bool(found and found.name not in ("replacement", "x-user-defined"))


class Source:
    """An uploaded file that can be read as text several times, even at once."""

    def __init__(
        self, file: IO[bytes], encoding: str | None = None, *, replace_stray_bytes: bool = False
    ) -> None:
        self._file = file
        self.warnings = Warnings()
        head = _View(file).read(4096) or b""
        for signature, kind in _NOT_TEXT.items():
            if head.startswith(signature):
                raise UnreadableFile(f"This is {kind}.")
        declared = _DECLARED.match(head)
        if not encoding and declared and is_known_encoding(declared[1].decode()):
            encoding = declared[1].decode()
        text, self._encoding = webencodings.decode(head, encoding or "utf-8")
        self._has_mark = head.startswith((codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE))
        if "\0" in text[:4] or text.count("\0") > max(8, len(text) // 20):
            raise WrongEncoding(
                "This is binary data, or UTF-16 with no byte-order mark. "
                "For that, pass encoding utf-16le or utf-16be (--encoding).",
                1,
            )
        if line := self._first_undecodable_line():
            self._report_stray_bytes(line, replace_stray_bytes)
        self.start = self.open().read(4096).lstrip()
        if not self.start and not self.open().read(CHUNK).strip():
            raise UnreadableFile("The file is empty.")

    def open(self, newline: str | None = None, errors: str = "replace") -> io.TextIOWrapper:
        stream = io.BufferedReader(_View(self._file), 1 << 16)
        text = io.TextIOWrapper(stream, self._encoding.codec_info.name, errors, newline)
        if self._has_mark:
            text.read(1)
        return text

    def _first_undecodable_line(self) -> int | None:
        text, line = self.open(errors="mark-stray"), 1
        while chunk := text.read(1 << 16):
            before, stray, _ = chunk.partition(_STRAY)
            line += before.count("\n")
            if stray:
                return line
        return None

    def _report_stray_bytes(self, line: int, are_replaced: bool) -> None:
        cause = f"This line has bytes that are not valid {self._encoding.name.upper()}."
        advice = (
            "If the file is in another encoding, pass encoding (--encoding), such as "
            "windows-1252 or windows-1250, or save it as UTF-8."
        )
        if self._has_mark:
            advice = "Its byte-order mark names that encoding, so the file is damaged or cut off."
        if not are_replaced:
            raise (UnreadableFile if self._has_mark else WrongEncoding)(f"{cause} {advice}", line)
        self.warnings.add(line, f"{cause} All such bytes were replaced with \ufffd. {advice}")


class _View(io.RawIOBase):
    """Reads a shared file from a position of its own, and never closes it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
