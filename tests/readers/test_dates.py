from datetime import UTC, datetime

import pytest

from intake.readers.dates import Dates
from intake.readers.problems import AmbiguousDate

from .reading import issues


@pytest.mark.parametrize(
    "text",
    [
        "2026-04-23T15:30:00Z",
        "2026-04-23 21:00:00+0530",
        "2026-04-23 15:30:00 UTC",
        "2026-04-23 10:30:00 -0500",
        "2026/4/23 15:30",
        "23/04/2026 15:30",
        "4/23/26 3:30 PM",
        "23.04.26 15:30 Uhr",
        "23/Apr/26 3:30 pm",
        "23-Apr-2026 15:30",
        "23/avr./26 3:30 PM",
        "23 abr 2026, 3:30 p. m.",
        "April 23rd, 2026 at 11:30\u202fAM EDT",
        "Thu Apr 23 2026 17:30:00 GMT+0200 (Central European Summer Time)",
        "April 23, 2026 5:30 PM (GMT+2)",
        "April 23, 2026 8:30 AM (PDT)",
        "Thu Apr 23 2026 18:30:00 GMT+0300 (GMT+03:00)",
        "2026/04/23 (Sat) 15:30",
        "Donnerstag, 23. April 2026 15:30",
        "jeudi 23 avril 2026 15:30",
        "23 avr. 2026, mar. 15:30",
        "Thu, 23 Apr 2026 15:30:00 GMT",
        "2026年4月23日 午後3:30",
        "23/四月/26 3:30 下午",
        "23/4월/26 3:30 오후",
        "23. huhtikuuta 2026 15:30",
        "23 kwietnia 2026 15:30",
        "23 апреля 2026 г. 15:30",
        "2026-04-23 21:00:00 +0530 IST",
        "Thu Apr 23 17:30:00 CEST 2026",
        "46135.645833333",
        "1776958200000",
    ],
)
def test_spellings(text):
    assert Dates().read(text, 1) == datetime(2026, 4, 23, 15, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["12. marraskuuta 2026", "12 listopada 2026", "12/lis/26", "12. listopadu 2026"]
)
def test_a_month_is_known_by_its_whole_name(text):
    assert Dates().read(text, 1) == datetime(2026, 11, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        *("soon", "tomorrow", "31/02/2026", "7", "0001-02-03", "2026-04-23 25:00", "9" * 99),
        *("Apr 23", "April 2026", "12. marraskuuta", "12-14 April", "2026-W17", "15:30"),
        *("12. listopada 2026", "12 Marketing 2026", "12 decks 2026"),
        *("23 Apr 2026 15:30 IST", "23 Apr 2026 15:30 (CST)", "2026-04-23 15:30 (Berlin)"),
        *("23 Apr 2026 15:30 ART", "23 Apr 2026 15:30 PT"),
    ],
)
def test_not_dates(text):
    with pytest.raises(ValueError):
        Dates().read(text, 1)


def due(*dates, **options):
    read = issues("Title,Due\n" + "".join(f"T,{date}\n" for date in dates), **options)
    return read.values("due_at")[0].date().isoformat()


def test_a_later_row_settles_the_order():
    assert due("03/04/26", "25/04/26") == "2026-04-03"
    assert due("03/04/26", "04/25/26") == "2026-03-04"


@pytest.mark.parametrize("others", [(), ("05/06/26",), ("25/04/26", "04/25/26")])
def test_an_unsettled_date_is_refused_with_the_option_that_settles_it(others):
    with pytest.raises(AmbiguousDate, match=r'Line 2: The date "03/04/26".*date_order'):
        due("03/04/26", *others)


@pytest.mark.parametrize(
    ("order", "date"), [("dmy", "2026-04-03"), ("mdy", "2026-03-04"), ("ymd", "2003-04-26")]
)
def test_the_option(order, date):
    assert due("03/04/26", date_order=order) == date
