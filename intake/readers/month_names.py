"""The words of a date, as Unicode's locale data spells them. No unknown word is passed over."""

import re
from functools import cache, lru_cache

from babel.dates import get_day_names, get_month_names

LANGUAGES = "en cs da de es fi fr it ja ko nb nl pl pt ru sv tr uk zh"

_NO_MONTH = 0
_FILLERS = "t st nd rd th at of de den à um uhr г р 年 日 년 일"
_OLDER_SPELLINGS = {"mrz": 3, "fev": 2, "aout": 8, "фев": 2, "сен": 9, "ноя": 11, "sep": 9}
_WORD_OR_NUMBER = re.compile(r"(\d\d?[月월]|[^\W\d_]+)|(\d+)")
# Croatian, which puts a dot after the day, has these Polish and Czech names for other months.
_CROATIAN = re.compile(r"\d\. ?(lip|lis|srp|listopada?)\b")


@lru_cache(maxsize=4096)
def months_and_numbers(text: str) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The months that a date names, and its other numbers. Raises ValueError at any other word."""
    months: list[int] = []
    numbers = []
    for word, number in _WORD_OR_NUMBER.findall(text):
        if number:
            numbers.append(number)
            continue
        word = word.lstrip("0")
        meanings = _meanings("en").get(word) or _meanings(LANGUAGES).get(word, set())
        if len(meanings) != 1 or _CROATIAN.search(text):
            raise ValueError(text)
        months += meanings - {_NO_MONTH}
    if len(months) == 2 and re.search(r"\bmar\b", text):  # Tuesday, in French, Spanish or Italian.
        months.remove(3)
    return tuple(months), tuple(numbers)


@cache
def _meanings(languages: str) -> dict[str, set[int]]:
    """Each word's month, or `_NO_MONTH` for a weekday or a filler. Languages may disagree."""
    names = [*_OLDER_SPELLINGS.items(), *((word, _NO_MONTH) for word in _FILLERS.split())]
    for language in languages.split():
        for width in ("wide", "abbreviated"):
            names += [(day, _NO_MONTH) for day in get_day_names(width, locale=language).values()]
            for context in ("format", "stand-alone"):
                names += [(v, k) for k, v in get_month_names(width, context, language).items()]
    meanings: dict[str, set[int]] = {}
    for name, month in names:
        meanings.setdefault(name.lower().rstrip("."), set()).add(month)
    return meanings
