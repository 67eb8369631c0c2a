"""A document as the readers hand it over, whatever its format was."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Section:
    """Markdown text under its headings, outermost first. Blank lines separate paragraphs."""

    headings: tuple[str, ...]
    text: str
    page: int | None = None


@dataclass(frozen=True, slots=True)
class Document:
    title: str
    sections: tuple[Section, ...]
