"""The keywords of a text, in any script, as numbers."""

import re
import unicodedata
import zlib

import numpy as np
from numpy.typing import NDArray

Terms = NDArray[np.uint32]

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_RUN = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")


def fold(text: str) -> str:
    """Without case, accents or full-width forms."""
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))


def terms(text: str) -> Terms:
    found: list[str] = []
    for unspaced, word in _RUN.findall(fold(text)):
        found += (
            [word[:5]] if word else [*unspaced, *(unspaced[at : at + 2] for at in range(len(unspaced) - 1))]
        )
    return np.array([zlib.crc32(term.encode()) for term in found], dtype=np.uint32)
