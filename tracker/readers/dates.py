"""Dates as trackers and spreadsheets spell them. One without a zone is taken as UTC.

General parsers guess: dateutil reads 03/04/26 month first, and turns the sign of JavaScript's
"GMT+0100" round. Here a date is either certain, settled by the rest of the file, or refused.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

from .problems import AmbiguousDate, quoted
from .text import fold

DATE_ORDERS = ("dmy", "mdy", "ymd")

_MONTH_STARTS = [
    "jan ene gen янв sty",
    "feb fev фев lut",
    "mar mrz maa mrt мар",
    "apr avr abr апр kwi",
    "may mai mag mei maj мая маи",
    "jun juin giu июн cze",
    "jul juil lug июл lip",
    "aug aou ago авг sie",
    "sep set сен wrz",
    "oct okt out ott окт paz",
    "nov ноя lis",
    "dec dez dic дек gru",
]
_MONTHS = {start: n for n, starts in enumerate(_MONTH_STARTS, 1) for start in starts.split()}
_ZONE_HOURS = {
    "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11,
    "est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip
_FILLER = re.compile(
    r"|z|utc?|gmt|t|st|nd|rd|th|at|of|de|um|uhr|a|г|[年月日년월일]|(mon|tue|wed|thu|fri|sat|sun)\w*"
    r"|\w+tag|mittwoch|(lun|mer|jeu|ven|sam|dim|mie|jue|vie|sab|dom|gio)\w*"
)
_TIME = re.compile(
    r"(?:(?P<before>午前|午後|上午|下午|오전|오후) ?)?"
    r"(?<!\d)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?: ?(?P<after>[ap]\.? ?m\b\.?|午前|午後|上午|下午|오전|오후))?"
    r"(?: ?(?:gmt|utc)? ?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?!\d))?"
)
_ZONE_IN_BRACKETS = re.compile(r"\(((?:gmt|utc) ?[+-][\d:]+|[a-z]{2,3}t)\)")
_AFTERNOON = ("p", "午後", "下午", "오후")
_NUMERIC = re.compile(r"(?<![\d:])(\d\d?) ?([-/.]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?![\d:])")
# Jira in Chinese, Japanese and Korean: 03/九月/25, 03/9月/25, 03/9월/25.
_NUMERALS = ["一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二"]
_JIRA_MONTH = re.compile(rf"(?<=\d/)(1[0-2]|0?[1-9]|{'|'.join(_NUMERALS)})[月월](?=/)")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


class Dates:
    """Reads one file's dates. `all_dates` is called only if one of them is ambiguous."""

    def __init__(
        self, order: str | None = None, all_dates: Callable[[], Iterable[str]] = tuple
    ) -> None:
        self._order = order
        self._all_dates = all_dates
        self._searched = order is not None

    def read(self, text: str, line: int) -> datetime:
        """The moment in UTC. Raises ValueError if the text is no date."""
        try:
            moment = _from_iso(text) or self._from_words(text, line)
            if not 1900 <= moment.year <= 9000:
                raise ValueError(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except OverflowError:
            raise ValueError(text) from None

    def _from_words(self, original: str, line: int) -> datetime:
        if len(original) > 100:
            raise ValueError(original)
        text = unicodedata.normalize("NFKC", original).lower().strip()
        if re.fullmatch(r"\d+([.,]\d+)?", text):
            return _from_number(float(text.replace(",", ".")))
        text = _without_remarks(text)
        if not text.isascii():
            text = _JIRA_MONTH.sub(_month_by_name, text)
        clock = _TIME.search(text)
        if clock:
            text = f"{text[: clock.start()]} {text[clock.end() :]}"
        month, zone = _month_and_zone(text)
        numbers = re.findall(r"\d+", text)
        if month and len(numbers) == 2:
            year, day = numbers if len(numbers[0]) == 4 else reversed(numbers)
        elif not month and len(numbers) == 3:
            parts = dict(zip(self._order_of(numbers, text, original, line), numbers, strict=True))
            year, month, day = parts["y"], int(parts["m"]), parts["d"]
        else:
            raise ValueError(original)
        century = 0 if len(year) > 2 else 2000 if int(year) < 70 else 1900
        midnight = datetime(century + int(year), month, int(day), tzinfo=UTC)
        return midnight + _since_midnight(clock, zone) if clock else midnight

    def _order_of(self, numbers: list[str], text: str, original: str, line: int) -> str:
        if len(numbers[0]) == 4 or re.search("[年년]", text):
            return "ymd"
        if self._order == "ymd" and len(numbers[2]) <= 2:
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


def _from_iso(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if text[4:5] == "-" or len(text) == 8 else None
    except ValueError:
        return None


def _without_remarks(text: str) -> str:
    """Brackets hold a weekday or an offset's name; but in Notion's dates, the zone itself."""
    bare = re.sub(r"\(.*\)", " ", text)
    zone, clock = _ZONE_IN_BRACKETS.search(text), _TIME.search(bare)
    if zone and clock and not clock["sign"]:
        return f"{bare[: clock.end()].rstrip()} {zone[1]} {bare[clock.end() :]}"
    return bare


def _month_by_name(found: re.Match[str]) -> str:
    index = int(found[1]) - 1 if found[1].isdigit() else _NUMERALS.index(found[1])
    return _MONTH_STARTS[index][:3]


def _from_number(number: float) -> datetime:
    if 20_000 < number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1000):
        if 1e9 <= number / per_second < 4e9:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError(number)


def _month_and_zone(text: str) -> tuple[int, timedelta]:
    month, zone = 0, timedelta()
    for word in map(fold, re.findall(r"[^\W\d_]+", text)):
        if word in _ZONE_HOURS:
            zone = timedelta(hours=_ZONE_HOURS[word])
        elif named := _MONTHS.get(word[:4]) or _MONTHS.get(word[:3]):
            # "mar." is also Tuesday in French, Spanish and Italian.
            month = month if month and named == 3 else named
        elif not _FILLER.fullmatch(word):
            raise ValueError(text)
    return month, zone


def _since_midnight(clock: re.Match[str], zone: timedelta) -> timedelta:
    hour, minute, second = int(clock["hour"]), int(clock["minute"]), int(clock["second"] or 0)
    if hour > 24 or minute > 59 or second > 60:
        raise ValueError(clock[0])
    if (half := clock["before"] or clock["after"]) and hour <= 12:
        hour = hour % 12 + (12 if half.startswith(_AFTERNOON) else 0)
    if clock["sign"]:
        zone = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = -zone if clock["sign"] == "-" else zone
    fraction = float(f"0.{clock['fraction'] or 0}")
    return timedelta(hours=hour, minutes=minute, seconds=second + fraction) - zone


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
