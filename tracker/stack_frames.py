"""The places in the code that a failure's text names, whichever language wrote it."""

import re
from itertools import islice
from typing import NamedTuple

LOCATION = re.compile(
    r"""
    (?<![\w.-]) (?P<file> [\w.-]{1,100} \.
        (?: py | [cm]?[jt]sx? | vue | java | kts? | groovy | scala | clj | go | rs | rb | php
          | cs | fs | vb | swift | mm? | [ch](?:pp|xx|c)? | exs? | erl | dart | lua | feature )
    )
    (?: : | :line\ | ",\ line\ | \( ) (?P<line> \d{1,7} ) (?: :\d+ )?
    """,
    re.VERBOSE,
)
_LIBRARY = re.compile(
    r"""
      node_modules | node:internal | (?:site|dist)-packages | [/\\]lib[/\\]python | __cypress
    | [/\\](?:gems|vendor|rustc|\.cargo|pkg[/\\]mod|src[/\\](?:runtime|testing))[/\\]
    | \bat\ (?:\S*/)?(?: javax? | jdk | sun | kotlin | scala | junit | io\.kotest | System
        | org\.(?:junit|testng|assertj|hamcrest|opentest4j|mockito|spockframework|gradle)
        | org\.apache\.maven | Xunit | NUnit )\.
    """,
    re.VERBOSE,
)
_PLAYWRIGHT_HEADING = " › "
_MOST_FRAMES = 200
_LINE_START_CHARS = 300


class Frame(NamedTuple):
    at: str
    """A file's name and a line. Its folders are left out, since they differ between checkouts."""
    in_library: bool


def frames_in(text: str) -> list[Frame]:
    """Innermost first."""
    frames = []
    for found in islice(LOCATION.finditer(text), _MOST_FRAMES):
        if not text.startswith(_PLAYWRIGHT_HEADING, found.end()):
            before = text[max(found.start() - _LINE_START_CHARS, 0) : found.start()]
            in_library = bool(_LIBRARY.search(before.rpartition("\n")[2]))
            frames.append(Frame(f"{found['file']}:{found['line']}", in_library))
    is_python = frames and ".py:" in frames[0].at
    return frames[::-1] if is_python else frames
