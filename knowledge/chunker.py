"""Cuts a document into passages, which are shown, and those into sentences, which are embedded."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from knowledge.documents import Document

SHORTEST_PASSAGE, LONGEST_PASSAGE = 300, 1100
SHORTEST_SENTENCE, LONGEST_SENTENCE = 50, 400
LONGEST_HEADING = 200

_PARAGRAPH = re.compile(r"(?<=\n\n)(?=[^\n])")
_SENTENCE = re.compile(r"(?<=[.!?؟।]\s)|(?<=[.!?][\"”’)]\s)|(?<=[。！？；\n])(?![”’」』）\n])")
_CLAUSE = re.compile(r"(?<=[,;:]\s)|(?<=[，、：])")
_WORD = re.compile(r"(?<=\s)")
_WIDE = re.compile("[\u2e80-\ud7ff\uf900-\ufaff\uff00-\uffef]")


class View(NamedTuple):
    meaning: str  # What is embedded.
    words: str  # What keywords are taken from.


@dataclass(frozen=True, slots=True)
class Passage:
    title: str
    headings: tuple[str, ...]
    text: str
    page: int | None

    @property
    def heading(self) -> str:
        return " › ".join(self.headings)

    def views(self) -> list[View]:
        """The heading, then each sentence under it. The model reads too little to take a passage whole."""
        pieces = _fit(self.text, LONGEST_SENTENCE, (_SENTENCE, _CLAUSE, _WORD), always=True)
        sentences = [" ".join(piece.split()) for piece in _join(pieces, SHORTEST_SENTENCE, LONGEST_SENTENCE)]
        headings = [heading[:LONGEST_HEADING] for heading in self.headings]
        # A note's title is often just its first words, and a document's its first heading.
        repeated = " ".join([*headings, *sentences]).startswith(self.title.rstrip("…. "))
        title = "" if repeated else self.title[:LONGEST_HEADING]
        nearest = headings[-1] if headings else ""
        return [
            View(nearest or _under(title, sentences[0]), " ".join([title, *headings])),
            *(View(_under(nearest, sentence), sentence) for sentence in sentences),
        ]


def chunk(document: Document) -> list[Passage]:
    passages = []
    for section in document.sections:
        paragraphs = (part for paragraph in _PARAGRAPH.split(section.text) for part in _divide(paragraph))
        for text in _join(paragraphs, SHORTEST_PASSAGE, LONGEST_PASSAGE):
            passages.append(
                Passage(document.title, section.headings, text.strip("\n").rstrip(), section.page)
            )
    return passages


def _under(heading: str, sentence: str) -> str:
    return f"{heading}: {sentence}" if heading else sentence


def _divide(paragraph: str) -> Iterable[str]:
    """A paragraph that is too long, in parts of about equal length."""
    if len(paragraph) <= LONGEST_PASSAGE:
        return [paragraph]
    parts = len(paragraph) // LONGEST_PASSAGE + 1
    sentences = _fit(paragraph, LONGEST_PASSAGE, (_SENTENCE, _CLAUSE, _WORD))
    return _join(sentences, len(paragraph) // parts, LONGEST_PASSAGE, wide=1)


def width(text: str, wide: int = 3) -> int:
    """A Chinese, Japanese or Korean character says about as much as three letters."""
    return len(text) if wide == 1 or text.isascii() else len(text) + (wide - 1) * len(_WIDE.findall(text))


def _fit(text: str, longest: int, breaks: tuple[re.Pattern[str], ...], always: bool = False) -> Iterator[str]:
    """Pieces of at most `longest`, cut at the best kind of break that is there.

    With `always`, even a text that fits is cut at the first kind.
    """
    if not always and width(text) <= longest:
        yield text
    elif not breaks:
        step = longest // 3 if _WIDE.search(text) else longest
        yield from (text[start : start + step] for start in range(0, len(text), step))
    else:
        pieces = (part for piece in breaks[0].split(text) for part in _fit(piece, longest, breaks[1:]))
        yield from pieces if breaks[0] is _SENTENCE else _join(pieces, longest // 2, longest)


def _join(pieces: Iterable[str], shortest: int, longest: int, wide: int = 3) -> list[str]:
    """Join each piece that is under `shortest` to its neighbour, where that stays within `longest`."""
    joined: list[str] = []
    last = 0
    for piece in pieces:
        size = width(piece, wide)
        if joined and last < shortest and last + size <= longest:
            joined[-1] += piece
            last += size
        else:
            joined.append(piece)
            last = size
    if len(joined) > 1 and last < shortest and width(joined[-2], wide) + last <= longest:
        joined[-2:] = [joined[-2] + joined[-1]]
    return [text for text in joined if text.strip()]
