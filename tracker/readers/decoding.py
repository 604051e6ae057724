"""Bytes to text: which encoding a file has, and whether it is text at all."""

import codecs
import io
import re
from typing import IO, Any

from .problems import UnreadableFile, Warnings

CHUNK = 1 << 20

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
]
_NOT_TEXT = {
    b"PK\x03\x04": "a ZIP archive or an Excel workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel or Word document. Save the sheet as CSV",
    b"\x1f\x8b": "a gzip archive. Unpack it first",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"SQLite format 3": "a database. Export from it first",
}
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.-]{1,30})["']""")
# Encodings that an XML declaration is believed about, by the names that Python gives them.
_LEGACY = re.compile(r"cp\d+|iso8859-(?!1$)\d+|shift_jis|euc_(jp|kr)|gb\w+|big5|koi8-[ru]")
# Western text has accents here and there; a long run of them is some other alphabet.
_OTHER_ALPHABET = re.compile(rb"[\x80-\xff]{5}")


class Source:
    """An uploaded file that can be read as text several times, even at once."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.warnings = Warnings()
        self.encoding = self._find_encoding()
        self.start = self.open().read(4096).lstrip()
        if not self.start and not self.open().read(CHUNK).strip():
            raise UnreadableFile("The file is empty.")

    def open(self, newline: str | None = None) -> io.TextIOWrapper:
        return io.TextIOWrapper(self._bytes(), self.encoding, "replace", newline)

    def _bytes(self) -> io.BufferedReader:
        return io.BufferedReader(_View(self._file), 1 << 16)

    def _find_encoding(self) -> str:
        head = self._bytes().read(4096)
        for signature, kind in _NOT_TEXT.items():
            if head.startswith(signature):
                raise UnreadableFile(f"This is {kind}.")
        encoding = next((name for mark, name in _MARKS if head.startswith(mark)), None)
        encoding = encoding or _unmarked_utf16(head)
        if encoding is None:
            if sum(byte < 9 or 13 < byte < 27 for byte in head) > max(8, len(head) // 20):
                raise UnreadableFile("This is binary data, not text.")
            return self._utf8_or_legacy(head)
        if encoding.startswith("utf-16") and self._file.seek(0, io.SEEK_END) % 2:
            raise UnreadableFile("The file is cut off: it ends in the middle of a character.")
        return encoding

    def _utf8_or_legacy(self, head: bytes) -> str:
        decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        stream, good, bad, other_alphabet = self._bytes(), 0, 0, False
        while chunk := stream.read(CHUNK):
            text = decoder.decode(chunk)
            if not text.isascii():
                valid = text.encode(errors="ignore").decode()
                bad += len(text) - len(valid)
                good += len(valid) - len(valid.encode("ascii", "ignore"))
                other_alphabet = other_alphabet or bool(_OTHER_ALPHABET.search(chunk))
        if decoder.getstate()[0]:
            if good and not bad:
                raise UnreadableFile("The file is cut off: it ends in the middle of a character.")
            bad += 1
        if not bad:
            return "utf-8"
        if declared := _declared_encoding(head):
            return declared
        if good >= bad:
            self.warnings.add(None, f"{bad:,} bytes are not valid UTF-8, and were read as \ufffd.")
            return "utf-8"
        if other_alphabet:
            self.warnings.add(
                None,
                "The file is not UTF-8 and was read as Windows-1252, which may be wrong. "
                "If its letters look garbled, save it as UTF-8 and import it again.",
            )
        return "cp1252"


def _unmarked_utf16(head: bytes) -> str | None:
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 20:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _declared_encoding(head: bytes) -> str | None:
    declared = _DECLARED.match(head)
    try:
        name = codecs.lookup(declared[1].decode()).name if declared else ""
    except LookupError:
        return None
    return name if _LEGACY.fullmatch(name) else None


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
