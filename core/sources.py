"""Numbered sources. The model cites numbers; the list is built here, so it cannot invent an entry."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from core.citations import replace_citations, without_own_list
from core.markdown import block_quote, link, shorten
from knowledge.library import Hit

STEM_LETTERS = 5
_HEADING = re.compile(r"^(\[\d+\]) .*\n", re.MULTILINE)  # As `Sources.add` writes it.
_TERM = re.compile(r"(?=([\u3040-\u9fff]{2}))|(\d+)|([^\W\d\u3040-\u9fff]{4,})")


@dataclass(frozen=True, slots=True)
class Source:
    title: str
    url: str = ""
    knowledge: bool = False
    credited: bool = False  # Its `url` is a credit for data, and no page for the model to open.


Lookup = tuple[Source, str]  # What a source other than the knowledge said.


@dataclass(frozen=True, slots=True)
class Cited:
    text: str  # With the citations renumbered and their list below.
    bare: str  # Without either: in a later turn the same numbers would mean other sources.
    sources: tuple[Source, ...]


class Sources:
    def __init__(self) -> None:
        self._texts: dict[Source, str] = {}
        self._lookups: list[Lookup] = []

    def add(self, title: str, url: str, text: str, *, knowledge: bool = False, credited: bool = False) -> str:
        """Register a source, and return `text` under the number that the model should cite.

        A `credited` one is listed even if it is not cited, as a data licence may demand.
        """
        source = Source(title, url, knowledge, credited)
        if not knowledge:
            self._lookups.append((source, text))
        return self._numbered(source, text)

    def add_passages(self, hits: list[Hit]) -> str:
        return "\n\n".join(self.add(title_of(hit), hit.url or "", hit.text, knowledge=True) for hit in hits)

    def add_earlier(self, lookups: list[Lookup]) -> str:
        """An earlier turn's lookups. They can be cited, but are not stored again, so that they expire."""
        return "\n\n".join(self._numbered(source, text) for source, text in lookups)

    def looked_up(self, cited: Collection[Source]) -> list[Lookup]:
        return [(source, text) for source, text in dict.fromkeys(self._lookups) if source in cited]

    @property
    def urls(self) -> list[str]:
        return [source.url for source in self._texts if source.url]

    def cite(self, answer: str, question: str, *, guess: bool = True) -> Cited:
        supplied, texts = dict(enumerate(self._texts, 1)), dict(enumerate(self._texts.values(), 1))
        used: dict[Source, int] = {}

        def renumbered(numbers: list[int]) -> str:
            places = (used.setdefault(supplied[number], len(used) + 1) for number in numbers)
            return "".join(f"[{place}]" for place in dict.fromkeys(places))

        answer = without_own_list(answer) if supplied else answer
        text = replace_citations(answer, question, texts, renumbered).strip()
        bare = replace_citations(answer, question, texts, lambda _: "").strip()
        sources = tuple(used)
        if guess and supplied and not sources:
            sources = self._evidently_used(bare, question)
        credits = (source for source, _ in self._lookups if source.credited)
        sources = tuple(dict.fromkeys((*sources, *credits)))
        return Cited(f"{text}\n\n{source_list(sources)}" if sources and text else text, bare, sources)

    def _numbered(self, source: Source, text: str) -> str:
        self._texts[source] = f"{self._texts.get(source, '')}\n{text}"
        address = f" ({source.url})" if source.url and not (source.knowledge or source.credited) else ""
        return f"[{list(self._texts).index(source) + 1}] {source.title}{address}\n{text}"

    def _evidently_used(self, answer: str, question: str) -> tuple[Source, ...]:
        """Small models answer from a passage without citing it; its words in the answer give that away."""
        said, asked = _terms(answer), _terms(question)
        news = said - asked or said
        shared = {source: len(news & _terms(text)) for source, text in self._texts.items()}
        best = max(shared, key=shared.__getitem__)
        return (best,) if shared[best] and shared[best] >= min(len(news) / 3, 8) else ()


def title_of(hit: Hit) -> str:
    parts = (hit.title, *hit.heading.split(" › "), f"p. {hit.page}" if hit.page else "")
    return " › ".join(dict.fromkeys(shorten(part, 80) for part in parts if part))


def source_list(sources: tuple[Source, ...]) -> str:
    lines = (f"\\[{number}\\] {link(each.title, each.url)}" for number, each in enumerate(sources, 1))
    return "  \n".join(lines)


def excerpts(result: str, length: int) -> list[str]:
    """A tool's result as quotations for people, each citing the source that it came under."""
    unnumbered, *rest = _HEADING.split(result)
    pieces = [("", unnumbered), *zip(rest[::2], rest[1::2], strict=True)]
    return [f"{block_quote(shorten(text, length))} {mark}".strip() for mark, text in pieces if text.strip()]


def _terms(text: str) -> set[str]:
    """A word counts by its start, so that "refund" meets "refunds" in any language with endings."""
    found = _TERM.findall(text.casefold())
    return {pair or number or word[:STEM_LETTERS] for pair, number, word in found}
