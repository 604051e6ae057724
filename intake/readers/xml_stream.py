"""Feeds an XML file to expat: no entities, bounded memory, and errors that name their place."""

import re
from collections.abc import Iterator
from typing import Protocol
from xml.parsers import expat

from . import limits
from .decoding import CHUNK, Source
from .problems import TooLarge, UnreadableFile

_DECLARATION = re.compile(r"\A[\s\ufeff]*<\?xml[^>]*>")
# Test runners copy whatever a test printed, though XML forbids most control characters.
_FORBIDDEN = re.compile(r"\x1b\[[0-9;:?]{0,20}[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(x[0-9a-fA-F]{1,8}|[0-9]{1,10});(\[[0-9;:?]{0,20}[A-Za-z])?")
_UNFINISHED = re.compile(r"[&\x1b][^&\x1b<>]{0,40}\Z")
_SURROGATES = re.compile("[\ud800-\udfff]+")
_ENDS_EARLY = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


class Handler(Protocol):
    def start(self, tag: str, attributes: dict[str, str], line: int) -> None: ...
    def text(self, text: str) -> None: ...
    def end(self) -> None: ...


def feed(source: Source, handler: Handler) -> Iterator[None]:
    """Parses the file into `handler`, pausing after each chunk."""
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True

    def refuse_definitions(name: str, system: object, public: object, has_subset: int) -> None:
        if has_subset:
            cause = "The file has a DTD that may declare entities, which are never resolved."
            raise UnreadableFile(cause, parser.CurrentLineNumber)

    parser.StartDoctypeDeclHandler = refuse_definitions
    parser.StartElementHandler = lambda tag, attributes: handler.start(
        tag.rpartition(":")[2], attributes, parser.CurrentLineNumber
    )
    parser.EndElementHandler = lambda tag: handler.end()
    parser.CharacterDataHandler = handler.text
    fed = 0
    try:
        for chunk in _legal_chunks(source):
            parser.Parse(chunk, False)
            fed += len(chunk)
            if fed - parser.CurrentByteIndex > limits.RECORD_CHARS:
                raise TooLarge("This one tag is too large to read.", parser.CurrentLineNumber)
            yield
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        cause = f"This is not well-formed XML: {expat.ErrorString(error.code)}."
        if error.code in _ENDS_EARLY:
            cause = "The file is cut off: its XML ends before every element is closed."
        raise UnreadableFile(cause, error.lineno, error.offset + 1) from None
    yield


def _legal_chunks(source: Source) -> Iterator[bytes]:
    text = source.open()
    # The text is decoded already, so what the declaration says of its bytes does not hold.
    chunk = _DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), text.read(CHUNK))
    while more := text.read(CHUNK):
        unfinished = _UNFINISHED.search(chunk, max(0, len(chunk) - 41))
        cut = unfinished.start() if unfinished else len(chunk)
        yield _legal(chunk[:cut])
        chunk = chunk[cut:] + more
    yield _legal(chunk)


def _legal(text: str) -> bytes:
    text = _FORBIDDEN.sub("", text)
    if "&#" in text:
        text = _SURROGATES.sub(_paired, _REFERENCE.sub(_legal_reference, text))
    return text.encode()


def _legal_reference(found: re.Match[str]) -> str:
    code = int(found[1][1:], 16) if found[1][0] == "x" else int(found[1])
    after = found[2] or ""
    if 0xD800 <= code <= 0xDFFF:  # Java writes an emoji as two references.
        return chr(code) + after
    if code in (9, 10, 13) or 0x20 <= code <= 0xFFFD or 0x10000 <= code <= 0x10FFFF:
        return found[0]
    return "" if code == 0x1B else after


def _paired(found: re.Match[str]) -> str:
    return found[0].encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
