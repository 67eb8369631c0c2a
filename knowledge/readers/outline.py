"""Collecting headings and paragraphs, in reading order, into a document."""

import re
from itertools import groupby

from knowledge.documents import Document, Section

LONGEST_TITLE = 200
LONGEST_HEADING = 300
# What programs put in place of a title that nobody gave.
_PLACEHOLDER = re.compile(
    r"untitled( \w+)?|(word )?document|microsoft \w+ - .*|powerpoint presentation"
    r"|.*\.(docx?|pdf|pptx?|xlsx?)",
    re.IGNORECASE,
)
_LONGEST_LABEL_BYTES = 24


class Outline:
    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []
        self._headings: list[tuple[int, str]] = []
        self._paragraphs: list[Section] = []
        self._bare = False  # Nothing has followed the last heading yet.
        self._page: int | None = None

    def heading(self, level: int, text: str, page: int | None = None) -> None:
        text = " ".join(text.split())
        if not 0 < len(text) <= LONGEST_HEADING:
            self.paragraph(text, page)
            return
        if self._bare and level <= self._open[-1][0]:
            self._keep_statement()
        self._open = [*(entry for entry in self._open if entry[0] < level), (level, text)]
        self._headings.append((level, text))
        self._bare, self._page = True, page

    def paragraph(self, text: str, page: int | None = None) -> None:
        if text.strip():
            path = tuple(heading for _, heading in self._open)
            self._paragraphs.append(Section(path, text.strip("\n").rstrip(), page))
            self._bare = False

    def document(self, name: str, declared_title: str = "") -> Document:
        """Titled as it declares, else by its only top heading, else `name`."""
        if self._bare:
            self._keep_statement()
        if not self._paragraphs:
            self._open = []
            self.paragraph("\n".join(text for _, text in self._headings), self._page)
        sections = tuple(
            Section(headings, "\n\n".join(paragraph.text for paragraph in run), page)
            for (headings, page), run in groupby(self._paragraphs, lambda each: (each.headings, each.page))
        )
        declared = declared_title.strip()
        title = ("" if _PLACEHOLDER.fullmatch(declared) else declared) or self._top_heading() or name
        return Document(" ".join(title.split())[:LONGEST_TITLE], sections)

    def _keep_statement(self) -> None:
        """A heading over nothing is an unused label, unless it is long enough to say something itself."""
        _, text = self._open.pop()
        guessed = self._page is not None  # On a page, it may be no more than large type.
        if guessed or len(text.encode()) > _LONGEST_LABEL_BYTES:
            self.paragraph(text, self._page)

    def _top_heading(self) -> str:
        if not self._headings:
            return ""
        (top, text), *others = self._headings
        leads = top == 1 or not self._paragraphs or self._paragraphs[0].headings
        return text if leads and all(level > top for level, _ in others) else ""
