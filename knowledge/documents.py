"""A document as the readers hand it over, whatever its format was."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

_PLACES_NAMED = 10


@dataclass(frozen=True, slots=True)
class Section:
    """Markdown text under its headings, outermost first. Blank lines separate paragraphs."""

    headings: tuple[str, ...]
    text: str
    page: int | None = None


@dataclass(frozen=True, slots=True)
class Omission:
    """Something in the file that was not read. `key` names the wording, and `which` fills it in."""

    key: str
    which: str

    @classmethod
    def at(cls, key: str, places: Sequence[str]) -> tuple[Self, ...]:
        """None if there are no places."""
        more = f" (+{len(places) - _PLACES_NAMED})" if len(places) > _PLACES_NAMED else ""
        return (cls(key, ", ".join(places[:_PLACES_NAMED]) + more),) if places else ()


@dataclass(frozen=True, slots=True)
class Document:
    title: str
    sections: tuple[Section, ...]
    omissions: tuple[Omission, ...] = ()
