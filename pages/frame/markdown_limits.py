"""Stops the Markdown parser where a text would cost too much to draw, or lose a part.

A few kilobytes can ask for millions of table cells or megabytes of links, so the length of a text
says little. Work is counted in steps, not timed, so that a text looks the same on every refresh.
"""

from dataclasses import dataclass
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline

MOST_STEPS = 80_000
STEPS_TO_START = 30
STEPS_PER_ADDRESS = 30
DEEPEST = 40
CHARACTERS_PER_STEP = 20
ASKED_AT_EVERY_LINE = ["paragraph", "reference", "blockquote", "list"]


class TooCostly(Exception):
    pass


@dataclass
class Meter:
    steps: int = 0
    tokens_seen: int = 0

    def charge(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MOST_STEPS:
            raise TooCostly


def install(parser: MarkdownIt) -> None:
    # At its own limit the parser drops the rest of the text. A list opens two levels at once.
    parser.options["maxNesting"] = DEEPEST + 3
    parser.block.ruler.before("table", "meter", _meter_line, {"alt": ASKED_AT_EVERY_LINE})
    parser.block.ruler.after("meter", "long_row", _row_is_too_long, {"alt": ["blockquote"]})
    parser.inline.ruler.before("text", "meter", _meter_inline)
    parser.core.ruler.push("meter", _meter_output)


def render(parser: MarkdownIt, text: str, meter: Meter) -> str:
    meter.charge(STEPS_TO_START + len(text) // CHARACTERS_PER_STEP)
    return parser.render(text, {"meter": meter})


def _meter_line(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    if state.level > DEEPEST:
        raise TooCostly
    meter, made = state.env["meter"], len(state.tokens)
    cells = state.src.count("|", state.bMarks[line], state.eMarks[line])
    meter.charge(2 + cells + made - meter.tokens_seen)
    meter.tokens_seen = made
    return False


def _row_is_too_long(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Ends a table before a row whose last cells it would drop. That row is then a paragraph."""
    if not silent or state.parentType != "table":
        return False
    last_row = takewhile(lambda token: token.type != "tr_open", reversed(state.tokens))
    columns = sum(token.type == "inline" for token in last_row)
    row = state.src[state.bMarks[line] : state.eMarks[line]].strip().removeprefix("|")
    return any(cell.strip() for cell in escapedSplit(row)[columns:])


def _meter_inline(state: StateInline, silent: bool) -> bool:
    steps = 1 + state.level // 2  # brackets are scanned again by each pair around them
    if state.src.startswith("://", state.pos):
        steps += STEPS_PER_ADDRESS + (state.posMax - state.pos) // 1_000  # it reads all the rest
    state.env["meter"].charge(steps)
    return False


def _meter_output(state: StateCore) -> None:
    """A reference's address is written out at each use."""
    for block in state.tokens:
        for token in block.children or ():
            if token.level > DEEPEST:
                raise TooCostly
            written = sum(len(str(value)) for value in token.attrs.values())
            state.env["meter"].charge(written // CHARACTERS_PER_STEP)
