"""The words that tell one message from another, in any script."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from Stemmer import Stemmer  # type: ignore[import-not-found]

from core import language
from knowledge.terms import fold

_UNSPACED = "\u0e00-\u0eff\u3040-\ud7af"
_WORD = re.compile(f"[^\\W_{_UNSPACED}]+")
_RUN = re.compile(f"[{_UNSPACED}]+")


def keywords(text: str) -> set[str]:
    """Stems, or characters and their pairs in scripts without spaces. The commonest are left out."""
    return _all_words(text) - _common()


def telling_words(texts: Iterable[str]) -> set[str]:
    """Keywords that would not turn up in another text by chance as a single character does."""
    return {word for word in keywords("\n".join(texts)) if len(word) > 1}


def _all_words(text: str) -> set[str]:
    if text.isascii():
        return set(map(_stem, _WORD.findall(text.lower())))
    text = fold(text)
    found = set(map(_stem, _WORD.findall(text)))
    for run in _RUN.findall(text):
        found.update(run, map(str.__add__, run, run[1:]))
    return found


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    return str(Stemmer("english", 0).stemWord(word[:40]))  # A stemmer may not be shared between threads.


@cache
def _common() -> set[str]:
    return _all_words(" ".join(language.say(each, "memory.common_words") for each in language.languages()))
