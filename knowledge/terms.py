"""The keywords of a text, in any script, as numbers."""

import re
import unicodedata
import zlib
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from Stemmer import Stemmer  # type: ignore[import-not-found]

Terms = NDArray[np.uint32]

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_RUN = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")


def encodable(text: str) -> str:
    """Without the half characters that JSON and PDF can carry, and that SQLite and tokenizers refuse."""
    return text.encode(errors="replace").decode()


def fold(text: str) -> str:
    """Without case, accents or full-width forms."""
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))


def terms(text: str) -> Terms:
    """A word gives its English stem and its runs of four letters, which survive other languages' endings
    and typing errors. Scripts without spaces give each character and each pair."""
    runs = _RUN.findall(fold(text))
    return np.frombuffer(
        b"".join(_of_word(word[:40]) if word else _of_run(run) for run, word in runs), np.uint32
    )


@lru_cache(maxsize=4096)
def _of_word(word: str) -> bytes:
    stem = Stemmer("english", 0).stemWord(word)  # A stemmer may not be shared between threads.
    return _hashed([f"{stem}$", *_grams(f"<{word}>", 4)])


def _of_run(run: str) -> bytes:
    return _hashed([*run, *_grams(run, 2)])


def _grams(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]


def _hashed(found: list[str]) -> bytes:
    return np.array([zlib.crc32(term.encode()) for term in found], np.uint32).tobytes()
