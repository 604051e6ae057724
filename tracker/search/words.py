"""Text as search terms. The databases' own tokenizers disagree, so they are given these."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from Stemmer import Stemmer

LONGEST_WORD = 64
# Thai, kana and Han put no spaces between words, so each of their letters counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+|(?=\w)[{_UNSPACED}]")
_FILLERS = frozenset(
    """a an and are as at be been but by did do does for from has have if in into is it its of on or
    s so t than that the their then there this to was were when while with""".split()  # noqa: SIM905
)


def spelled(text: str) -> list[str]:
    """Its distinct words, in order, without case or accents."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(each for each in letters if unicodedata.category(each)[0] != "M")
    return [word[:LONGEST_WORD] for word in dict.fromkeys(_WORD.findall(text.casefold()))]


def telling(text: str) -> list[str]:
    """Its words less "the", "of" and the like, unless it has no others."""
    words = spelled(text)
    return [word for word in words if word not in _FILLERS] or words


def stems(words: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(_stem, words)))


def in_title(stem: str) -> str:
    return f"_title_{stem}"  # No word starts so, so no half-typed one finds these.


def as_id(name: str) -> str:
    """One term for a whole ref or id, so that `sh-2.1` is not `sh-21` or `sh-1.2`."""
    return "_".join(["_id", *_WORD.findall(name.casefold())])[: 4 * LONGEST_WORD]


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    # Porter's first algorithm is frozen, so a stored stem stays right. A stemmer serves one thread.
    return Stemmer("porter", 0).stemWord(word) if len(word) > 2 else word
