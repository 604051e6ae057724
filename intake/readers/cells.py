"""How Dibs writes text into a CSV cell, and takes it out again unchanged."""

import json
import re

from .json_values import list_in

# A spreadsheet runs a cell that starts like this. Text that already starts with apostrophes
# before such a sign gets one more, so that removing one always gives the original.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])")
_SEPARATOR = re.compile(r"[,;\n]")


def defuse(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def restore(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def restore_foreign(cell: str) -> str:
    """Trackers defuse formulas too. Linear counts more signs, such as a Markdown quote's."""
    return cell[1:] if cell.startswith(("'<", "'>")) else restore(cell)


def join(items: list[str]) -> str:
    """A list as one cell: with commas, or as JSON if commas would be misread."""
    if any(_SEPARATOR.search(item) or item.startswith("[") for item in items):
        return json.dumps(items, ensure_ascii=False)
    return ", ".join(items)


def split(cells: list[str]) -> list[str]:
    """The items of a list, whether it has a cell for each or one cell for all."""
    if len(cells) == 1:
        listed = list_in(cells[0], str) if cells[0].startswith('["') else None
        cells = listed or _SEPARATOR.split(cells[0])
    return [item for cell in cells if (item := cell.strip())]
