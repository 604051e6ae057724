"""A workbook is a ZIP archive of XML parts. Each is measured before openpyxl may unpack it.

The same pass notes what openpyxl does not tell when it streams a sheet.
"""

import io
import re
from dataclasses import dataclass, field
from typing import IO, Any
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from openpyxl.xml.constants import SHEET_MAIN_NS

from . import limits
from .decoding import CHUNK
from .problems import TooLarge, UnreadableFile

_ENTRY = b"PK\x01\x02"
_ROW_STYLES = re.compile(rb'(<row r="\d+")(?: \w+="[\w.:]*")+(?=[ />])')
_ROW, _TEXT = f"{SHEET_MAIN_NS} row", f"{SHEET_MAIN_NS} si"


@dataclass
class Survey:
    """What one part holds."""

    last_filled_row: int = 0
    merged: list[str] = field(default_factory=list)
    uncalculated: dict[str, str] = field(default_factory=dict)
    """For each column's letters, its first formula that was saved without a value."""


class Archive(ZipFile):
    def __init__(self, file: IO[bytes]) -> None:
        file.seek(0)
        entries = sum(chunk.count(_ENTRY) for chunk in iter(lambda: file.read(CHUNK), b""))
        _require_within(entries, limits.WORKBOOK_PARTS, "parts")
        super().__init__(file)
        self.surveys: dict[str, Survey] = {}
        self.is_loading = True
        self.texts_part = ""
        self._bytes = 0
        self._surveyor = _Surveyor()

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        size = self.getinfo(name).file_size
        _require_within(size, limits.WORKBOOK_LAYOUT_BYTES, "bytes of styles or names")
        return super().read(name, pwd)

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        if self.is_loading:
            # A part never gives more than the size that it declares.
            part = self.getinfo(name)
            self._bytes += part.file_size
            _require_within(self._bytes, limits.WORKBOOK_BYTES, "bytes when unpacked")
            if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise ValueError("It is packed in a way that workbooks are not")
            with super().open(name) as xml:
                unit = _TEXT if name == self.texts_part else _ROW
                self.surveys[name] = self._surveyor.survey(xml, unit)
        return _WithoutRowStyles(super().open(name, *arguments, **options))  # type: ignore[arg-type]


class _WithoutRowStyles(io.BufferedReader):
    """openpyxl would keep each row's height and style. A tag that two reads share keeps them."""

    def read(self, size: int | None = -1) -> bytes:
        return _ROW_STYLES.sub(rb"\1", super().read(size))


class _Surveyor:
    def __init__(self) -> None:
        self._kept = self._streamed = 0

    def survey(self, xml: IO[bytes], unit: str) -> Survey:
        """Each `unit` is dropped once it is read. Every other element stays in memory."""
        self._found, self._unit = Survey(), unit
        self._row = self._within = 0
        self._cell: dict[str, str] = {}
        self._has_formula = self._has_text = False
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartDoctypeDeclHandler = _refuse_definitions
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        while chunk := xml.read(CHUNK):
            parser.Parse(chunk, False)
            unparsed = xml.tell() - parser.CurrentByteIndex
            _require_within(unparsed, limits.RECORD_CHARS, "bytes in one tag")
        parser.Parse(b"", True)
        return self._found

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(" ")[2]
        if self._within:
            self._within += 1
            _require_within(self._within, limits.WORKBOOK_ELEMENTS, "elements in one row")
            if tag == "c":
                self._cell, self._has_formula = attributes, False
            self._has_formula |= tag == "f"
            self._has_text = False
        elif name == self._unit:
            self._within, self._streamed = 1, self._streamed + 1
            self._row = int(float(attributes.get("r", self._row + 1)))
            _require_within(self._streamed, limits.RECORD_PARTS, "rows and distinct texts")
        else:
            self._kept += 1
            _require_within(self._kept, limits.WORKBOOK_ELEMENTS, "styles, links and ranges")
            if tag == "mergeCell":
                self._found.merged.append(attributes["ref"])

    def _text(self, text: str) -> None:
        self._has_text = True

    def _end(self, name: str) -> None:
        tag = name.rpartition(" ")[2]
        if tag in ("v", "t") and self._has_text:
            self._found.last_filled_row, self._has_formula = self._row, False
        elif tag == "c" and self._has_formula and self._cell.get("t") != "str":
            place = self._cell.get("r", "")
            self._found.uncalculated.setdefault(place.rstrip("0123456789"), place)
        elif name == self._unit:
            self._within = 0


def _refuse_definitions(*_: object) -> None:
    raise UnreadableFile("The workbook has a DTD, which no spreadsheet writes.")


def _require_within(count: int, most: int, what: str) -> None:
    if count > most:
        raise TooLarge(f"The workbook has more than {most:,} {what}. Save the sheet as CSV.")
