"""Dates as trackers and spreadsheets spell them. One without a zone is taken as UTC.

A date is certain, or settled by the rest of the file, or refused. So dateutil reads only the time
of day: given a whole date, it picks an order and fills what is missing from today.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

from dateutil import parser

from .month_names import months_and_numbers
from .problems import AmbiguousDate, quoted

DATE_ORDERS = ("dmy", "mdy", "ymd")

# Those that mean one thing. CST, IST and BST each name several zones.
_ZONE_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0,
    "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11,
    "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
_ZONES = {name: hours * 3600 for name, hours in _ZONE_HOURS.items()}
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d(?:[T ]|\Z)")
_HALF = r"[ap]\.? ?m\b\.?|午前|午後|上午|下午|오전|오후"
_CLOCK = re.compile(
    rf"(?:(?P<before>{_HALF}) ?)?(?<!\d)(?P<time>\d\d?:\d\d)"
    r"(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
    rf"(?: ?(?P<after>{_HALF}))?(?: ?\(?(?:"
    r"(?:gmt|utc)? ?(?P<offset>[+-]\d\d?(?::?\d\d)?)(?!\d)(?: ?\(.*\)| [a-z]{3,4}\Z)?"
    r"|(?P<zone>z|utc|(?!oct)[a-z]{1,3}t)\b))?"
)
_NUMERIC = re.compile(r"(?<![\d:])(\d\d?) ?([-/.]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?![\d:])")
_DAYS_WITHOUT_A_YEAR = re.compile(r"\d ?[-–/&+] ?\d\d?(?![\d月월])")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


class Dates:
    """Reads one file's dates. `all_dates` is called only if one of them is ambiguous."""

    def __init__(
        self,
        order: str | None = None,
        all_dates: Callable[[], Iterable[str]] = tuple,
        epoch: datetime | None = None,
    ) -> None:
        """`epoch` is a workbook's day zero, which may be in 1904."""
        self._epoch = epoch or _SPREADSHEET_EPOCH
        self._order = order
        self._all_dates = all_dates
        self._searched = order is not None

    def read(self, text: str, line: int) -> datetime:
        """The moment in UTC. Raises ValueError if the text is no date."""
        with suppress(OverflowError):
            moment = self._moment(text, line) if len(text) <= 100 else None
            if moment and 1900 <= moment.year <= 9000:
                return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        raise ValueError(text)

    def _moment(self, original: str, line: int) -> datetime:
        if _ISO.match(original):
            with suppress(ValueError):
                return datetime.fromisoformat(original)
        text = unicodedata.normalize("NFKC", original).lower().strip()
        if re.fullmatch(r"\d+([.,]\d+)?", text):
            return _from_number(float(text.replace(",", ".")), self._epoch)
        clock = _CLOCK.search(text)
        day = self._day(_CLOCK.sub(" ", text, 1), original, line)
        if not clock:
            return datetime.combine(day, time())
        half, zone = clock["before"] or clock["after"], clock["offset"] or clock["zone"] or "utc"
        seconds = timedelta(seconds=float((clock["seconds"] or "0").replace(",", ".")))
        return datetime.combine(day, _time_of_day(clock["time"], half, zone.upper())) + seconds

    def _day(self, text: str, original: str, line: int) -> date:
        months, numbers = months_and_numbers(text)
        if len(months) == 1 and len(numbers) == 2 and not _DAYS_WITHOUT_A_YEAR.search(text):
            numbers = (numbers[0], str(months[0]), numbers[1])
            order = "ymd" if _starts_with_the_year(numbers, text) else "dmy"
        elif not months and len(numbers) == 3:
            order = self._order_of(numbers, text, original, line)
        else:
            raise ValueError(original)
        year, month, day = (numbers[order.index(part)] for part in "ymd")
        century = 0 if len(year) != 2 else 2000 if int(year) < 70 else 1900
        return date(century + int(year), int(month), int(day))

    def _order_of(self, numbers: tuple[str, ...], text: str, original: str, line: int) -> str:
        if _starts_with_the_year(numbers, text) or (self._order == "ymd" and len(numbers[2]) <= 2):
            return "ymd"
        first, second = int(numbers[0]), int(numbers[1])
        if first > 12 or first == second:
            return "dmy"
        if second > 12:
            return "mdy"
        if not self._searched:
            self._order, self._searched = _order_shown_by(self._all_dates()), True
        if self._order in ("dmy", "mdy"):
            return self._order
        if re.search(r"\d\. ?\d+\.", text):  # Nobody who writes dots puts the month first.
            return "dmy"
        raise AmbiguousDate(
            f"The date {quoted(original)} could have the day or the month first, and no other "
            "date in the file settles it. Give date_order: dmy, mdy or ymd.",
            line,
        )


def _starts_with_the_year(numbers: tuple[str, ...], text: str) -> bool:
    return len(numbers[0]) == 4 or "年" in text or "년" in text


@lru_cache(maxsize=4096)
def _time_of_day(minute: str, half: str | None, zone: str) -> time:
    """dateutil would turn the sign of "GMT+0100" round, so `zone` is an offset or a name alone."""
    if zone.isalpha() and zone not in _ZONES:
        raise ValueError(zone)
    half = half and ("PM" if half.startswith(("p", "午後", "下午", "오후")) else "AM")
    return parser.parse(f"{minute} {half or ''} {zone}", tzinfos=_ZONES).timetz()


def _from_number(number: float, epoch: datetime) -> datetime:
    if 20_000 < number < 80_000:
        return epoch + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1000):
        if 1e9 <= number / per_second < 4e9:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError(number)


def _order_shown_by(dates: Iterable[str]) -> str | None:
    """The one order that the file's unambiguous dates have, if they agree."""
    orders = set()
    for text in dates:
        if found := _NUMERIC.search(text[:100]):
            first, second = int(found[1]), int(found[3])
            if second <= 12 < first <= 31:
                orders.add("dmy")
            elif first <= 12 < second <= 31:
                orders.add("mdy")
    return orders.pop() if len(orders) == 1 else None
