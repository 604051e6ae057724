"""The checks that every issue and case format applies to a record's values."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from operations.text import storable

from . import limits, vocabulary
from .dates import Dates
from .problems import BadRecord, Warnings, quoted
from .records import KEYED_BY_TITLE, IssueFields
from .text import digest, fold, one_line, plain_title, shorten

_URL = re.compile(r"https?://[^\s\x00-\x1f]+", re.I)
_NO_ID = re.compile(r"[-–—?]*|#?n/a|tbd|new|#[a-z/0]+[!?]", re.I)
_NO_DATE = {"", "none", "null", "n a", "tbd", "never"}


class Values:
    """Cleans the values of the record at `line`, warning of each that is changed or left out."""

    def __init__(self, warnings: Warnings, dates: Dates, *, exact: bool = False) -> None:
        """`exact` is for Dibs' own exports, whose text must come back as it was."""
        self._tidy = storable if exact else one_line
        self.line = 0
        self.warnings = warnings
        self._dates = dates
        self._titles: Counter[str] = Counter()

    def warn(self, text: str) -> None:
        self.warnings.add(self.line, text)

    def not_understood(self, what: str, word: str, outcome: str) -> None:
        self.warnings.add_once(self.line, f"The {what} {quoted(word)} is not known, so {outcome}.")

    def fit(self, what: str, text: str, most: int) -> str:
        if len(text) > most:
            self.warn(f"The {what} was shortened from {len(text):,} to {most:,} characters.")
        return shorten(text, most)

    def title(self, text: str) -> str:
        if not (title := self._tidy(text).strip()):
            raise BadRecord("it has no title")
        return self.fit("title", title, limits.TITLE_CHARS)

    def prose(self, what: str, text: str, most: int = limits.DESCRIPTION_CHARS) -> str:
        return self.fit(what, storable(text), most)

    def name(self, what: str, text: str, most: int = limits.NAME_CHARS) -> str:
        return self.fit(what, self._tidy(text), most)

    def labels(self, names: Iterable[str]) -> list[str]:
        labels = [label for label in dict.fromkeys(self.name("label", n) for n in names) if label]
        if len(labels) > limits.LABELS:
            self.warn(f"Only the first {limits.LABELS} of {len(labels):,} labels were kept.")
        return labels[: limits.LABELS]

    def priority(self, word: str) -> str:
        priority = vocabulary.priority(word[:200])
        if priority is None:
            self.not_understood("priority", word, "it is left unset")
        return priority or ""

    def set_kind(self, fields: IssueFields, word: str) -> None:
        if kind := vocabulary.kind(word[:200]):
            fields["kind"] = kind
        elif word.strip() and "kind" not in fields and fold(word) != "issue":
            self.not_understood("type", word, "it counts as a bug")

    def url(self, text: str) -> str:
        text = storable(text).strip()
        return text if len(text) <= limits.URL_CHARS and _URL.fullmatch(text) else ""

    def date(self, text: str) -> datetime | None:
        text = text.strip()
        if not text or text.startswith("0001-01-01"):  # Go's way to write "no time".
            return None
        try:
            return self._dates.read(text, self.line)
        except ValueError:
            if fold(text) not in _NO_DATE:
                self.warn(f"{quoted(text)} is not a date, and was left out.")
            return None

    def set_due(self, fields: IssueFields, text: str) -> None:
        """A date that cannot be read must not clear the one that an earlier import set."""
        due_at = self.date(text)
        if due_at or fold(text) in _NO_DATE:
            fields["due_at"] = due_at

    def key(self, text: str) -> str:
        key = one_line(text)
        if key.endswith(".0") and key[:-2].isdecimal():  # A spreadsheet took it for a number.
            key = key[:-2]
        return key if len(key) <= limits.KEY_CHARS else digest(key)

    def own_id(self, text: str) -> str:
        """A row's id, or "" where its cell only says that it has none."""
        return "" if _NO_ID.fullmatch(text.strip()) else self.key(text)

    def key_from_title(self, title: str) -> str:
        """Where a file has no ids. Rows with one title are told apart by their order."""
        hashed = digest(plain_title(title))
        self._titles[hashed] += 1
        return f"{KEYED_BY_TITLE}{hashed}:{self._titles[hashed]}"
