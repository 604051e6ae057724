"""When two failures have the same error.

Failures with one `signature` may share a task. A verdict passes to a repeat only if its `place` is
the same too, because an outage reaches many lines, and a verdict is about the one that was seen.
"""

import hashlib
import re
from itertools import islice
from typing import NamedTuple

from tracker.stack_frames import LOCATION, frames_in

COMPARED_CHARACTERS = 1_000
COMPARED_VALUES = 6
IN_A_TABLE = "each:"
"""Starts the place of a test that Jest ran for a row of a table, which its name need not show."""
_VARYING = r"""
      \b[a-z][a-z0-9+]{1,15}://\S+                    # a URL
    | (?<![\w.~-])(?![\d./]+(?![\w./\\~-]))           # a path, which a fraction is not
      (?:[a-z]:)?[\w.~-]*[/\\][\w./\\~-]+(?::\d+)*
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b # a UUID
    | ^thread\ '[^']*'(?:\ \(\d+\))?                  # Rust's thread, named for its test
    | \b0x[0-9a-f]{4,} | @[0-9a-f]{5,}\b              # a memory address
    | \b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}\b        # a hash
"""
VARIES_IN_AN_ASSERTION = re.compile(
    rf"""{_VARYING}
    | \b\d{{4}}[-/]\d\d[-/]\d\d[T\ ]\d\d:[\d:.,]+     # a moment
    | (?:\b\d{{1,3}}(?:\.\d{{1,3}}){{3}}|localhost)(?::\d+)?
    | (?<![\d.])[\d.]+\ ?(?:[mµn]?s|(?:milli)?seconds)\b
    """,
    re.VERBOSE | re.IGNORECASE,
)
VARIES_IN_AN_ERROR = re.compile(
    rf"""{_VARYING}
    | (?P<kept> \b(?:status|code|HTTP)[ :=]{{1,3}}\d{{1,3}}\b )
    | \d+(?:[.,:/]\d+)*                               # a number, a time or an IP address
    """,
    re.VERBOSE | re.IGNORECASE,
)
ASSERTION = re.compile(
    r"""
      assert | \bexpect | \bshould\b | \bwant(?:ed)?\b | \bgot\b | \bbut\ (?:was|found)\b | [=!]=
    | \b(?:not|to|must)\ equal | \b(?:check|require)(?:_\w+)?\( | condition\ not\ satisfied
    | _test\.go:\d
    """,
    re.VERBOSE | re.IGNORECASE,
)
ASSERTION_TYPE = re.compile(r"Assertion(?:Error|Fail)|ComparisonFailure|Failed asserting")
OTHER_TYPE = re.compile(r"(?![\w.]*(?:Assert|Expect))[\w.]+(?:Error|Exception)\b")
# Where the message only names the check, its values are on such lines of the trace.
VALUES = re.compile(
    r"^[ \t]*(?:E +assert |Failed asserting |(?:expected|received|actual|but was|got) ?:).*",
    re.IGNORECASE | re.MULTILINE,
)
NO_CONNECTION = re.compile(
    r"""
      \bE(?:CONN(?:REFUSED|RESET|ABORTED)|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH|TIMEDOUT|NOSPC)\b
    | connect(?:ion)?.{0,80}(?:refused|reset|timed\ ?out|failed|aborted)
    | connect(?:ion)?\w{0,12}(?:error|exception) | ERR_(?:CONNECTION|NAME_NOT) | actively\ refused
    | (?:not|n't|unable\ to|failed\ to|error)\ (?:connect|resolve\ host|translate\ host)
    | dial\ tcp | no\ such\ host | UnknownHost | name\ resolution | service\ not\ known
    | no\ route\ to\ host | socket\ hang\ up | no\ space\ left
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Words that tell of an outage, unless they are what an assertion compares.
UNAVAILABLE = re.compile(
    r"""
      unavailable | unreachable | not\ (?:available|reachable|running|responding) | is\ down
    | bad\ gateway | (?:status|code|HTTP)[ :=]{1,3}50[234]\b | timed\ ?out | timeout
    | deadline\ exceeded | connection | database\ is | gone\ away | too\ many\ (?:open|clients|req)
    | out\ ?of\ ?memory | certificate | fetch\ failed | network
    """,
    re.VERBOSE | re.IGNORECASE,
)
GATEWAY_FOR_SUCCESS = re.compile(
    r"\b50[234]\b.{1,40}\b20[014]\b|\b20[014]\b.{1,40}\b50[234]\b", re.S
)
# What a runner, or each caller in Go, puts around the one error.
WRAPPING = re.compile(r'\Afailed on (?:setup|teardown) with "|"\Z|\A.*(?=dial tcp)', re.S)
# Every library words an outage in its own way, around what the system told it.
SYSTEM_SAID = re.compile(
    r"""
      \[(?:Errno|WinError)\ -?\d+\] | \(os\ error\ \d+\) | \bE(?:CONN|NOT|AI_|HOST|NET|NOSPC)[A-Z]*
    | (?<=failed:\ )Connection\ refused
    """,
    re.VERBOSE,
)
# Chromium, Firefox and WebKit, which one suite often runs side by side.
BROWSER_REFUSED = re.compile(
    r"(?:net::ERR|NS_ERROR)_CONNECTION_REFUSED|Could not connect to (?:the server|\S+: Connection)"
)
NAMED_HOST = re.compile(
    r"""
      (?:(?<=host=')|(?<=server\ at\ ")|(?<=ENOTFOUND\ )|(?<=EAI_AGAIN\ )|(?<![\w.-])(?=[\w.-]+:\d))
      (?!localhost)[a-z][\w.-]*
    """,
    re.VERBOSE,
)


class Error(NamedTuple):
    signature: str
    """What it says and, unless it tells of an outage, where it was raised. Empty for no error."""
    place: str
    """The lines of the project's own code that led to it. Empty if it names none."""


def identify(message: str, trace: str = "") -> Error:
    said = (message.strip() or trace.strip())[:COMPARED_CHARACTERS]
    if not said:
        return Error("", "")
    frames = frames_in(trace) or frames_in(message)
    own = [frame for frame in frames if not frame.in_library] or frames
    if NO_CONNECTION.search(said):
        words, raised = _outage(LOCATION.sub("", WRAPPING.sub("", said))), []
    elif _is_assertion(said, trace):
        values = [line[0][:200] for line in islice(VALUES.finditer(trace), COMPARED_VALUES)]
        words = _plain(" ".join([LOCATION.sub("", said), *values]), VARIES_IN_AN_ASSERTION)
        raised = [] if GATEWAY_FOR_SUCCESS.search(words) else frames_in(said) or own
    else:
        words, raised = _plain(said, VARIES_IN_AN_ERROR), [] if UNAVAILABLE.search(said) else frames
    signature = digest(f"{words} at {raised[0].at}" if raised else words)
    place = digest(" ".join(frame.at for frame in own)) if own else ""
    if place and "jest-each" in trace:
        place = IN_A_TABLE + place[len(IN_A_TABLE) :]
    return Error(signature, place)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _outage(said: str) -> str:
    said = BROWSER_REFUSED.sub(" ECONNREFUSED ", said)
    cause, host = SYSTEM_SAID.search(said), NAMED_HOST.search(said)
    if not cause or said.lower().startswith(("assert", "expect")):
        return _plain(said, VARIES_IN_AN_ERROR)
    return f"{cause[0]} {_plain(host[0], VARIES_IN_AN_ERROR) if host else ''}"


def _is_assertion(said: str, trace: str) -> bool:
    return bool(
        not OTHER_TYPE.match(said) and (ASSERTION.search(said) or ASSERTION_TYPE.search(trace))
    )


def _plain(text: str, varying: re.Pattern[str]) -> str:
    return " ".join(varying.sub(lambda found: found[0] if found.lastgroup else "#", text).split())
