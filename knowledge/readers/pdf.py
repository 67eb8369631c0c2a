"""PDF files. They hold only placed lines, so paragraphs and headings are recovered from the layout."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_low
from typing import Any

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from knowledge.documents import Document, Omission
from knowledge.errors import KnowledgeError
from knowledge.readers.limits import PAGES
from knowledge.readers.markdown import clean
from knowledge.readers.outline import Outline

_UNSPACED = re.compile("[\u2e80-\u9fff\uff00-\uffef]")
# Ligatures, and the radicals that some fonts report in place of the characters they look like.
_LOOKALIKES = re.compile("[\ufb00-\ufb06\u2e80-\u2fdf]")
_LIST_ITEM = re.compile(
    r"[•●▪◦·\uf0b7]|[-–*] |\(?\d{1,2}[.)] |\d{1,2}、|[一二三四五六七八九十]+、|第\w{1,4}条"
)
_SENTENCE_END = re.compile(r"[.!?:。！？：][\"'”’)）]?$")
_HEADING_SCALE = 1.12
_LONGEST_HEADING = 150
_LONGEST_STAMP = 100


@dataclass(frozen=True, slots=True)
class _Line:
    text: str
    size: float
    baseline: float
    right: float


def read(data: bytes, title: str) -> Document:
    pdf = _open(data)
    pages = [list(_lines(page)) for page in pdf]
    scans = [at + 1 for at, lines in enumerate(pages) if _is_scan(pdf, at, lines)]
    typed = {re.sub(r"\d+", "", line.text) for lines in pages for line in lines}
    only_stamped = len(typed) == 1 and len(scans) == len(pages)  # Some scanners put a line on every page.
    if scans and (not typed or only_stamped):
        raise KnowledgeError("reading.scanned")
    sizes: Counter[float] = Counter()
    for line in (line for lines in pages for line in lines):
        sizes[line.size] += len(line.text)
    body = max(sizes, key=sizes.__getitem__, default=0)
    _drop_running_heads(pages, body)
    heading_sizes = sorted((size for size in sizes if size > body * _HEADING_SCALE), reverse=True)
    outline = Outline()
    for number, lines in enumerate(pages, 1):
        for size, text in _paragraphs(lines):
            if size in heading_sizes and len(text) <= _LONGEST_HEADING:
                outline.heading(heading_sizes.index(size) + 1, text, number)
            else:
                outline.paragraph(text, number)
    document = outline.document(title, clean(pdf.get_metadata_value("Title")))
    return replace(document, omissions=Omission.at("reading.scanned_pages", _ranges(scans)))


def _open(data: bytes) -> Any:
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise KnowledgeError("reading.locked" if locked else "reading.damaged") from None
    if len(pdf) > PAGES:
        raise KnowledgeError("reading.too_many_pages", pages=f"{PAGES:,}")
    return pdf


def _is_scan(pdf: Any, at: int, lines: list[_Line]) -> bool:
    """Pictures and no text, or pictures over half the page and no more text than a stamp or a footer."""
    if sum(len(line.text) for line in lines) > _LONGEST_STAMP:
        return False
    with closing(pdf[at]) as page:
        boxes = [picture.get_bounds() for picture in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])]
        covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
        return bool(covered > (math.prod(page.get_size()) / 2 if lines else 0))


def _ranges(numbers: list[int]) -> list[str]:
    """[1, 2, 3, 5] gives "1–3" and "5"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return [f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]


def _lines(page: Any) -> Iterator[_Line]:
    characters = page.get_textpage()
    offset = 0  # In UTF-16 units, as PDFium counts.
    for raw in characters.get_text_range(errors="replace").split("\r\n"):
        width = len(raw.encode("utf-16-le")) // 2
        first, last = (
            pdfium.raw.FPDFText_GetCharIndexFromTextIndex(characters, offset + index)
            for index in (len(raw) - len(raw.lstrip()), width - 1 - len(raw) + len(raw.rstrip()))
        )
        offset += width + 2
        text = " ".join(clean(_LOOKALIKES.sub(lambda it: unicodedata.normalize("NFKC", it[0]), raw)).split())
        if text:
            (size, baseline), (last_size, _) = _type(characters, first), _type(characters, last)
            yield _Line(text, min(size, last_size), baseline, characters.get_charbox(max(last, 0))[2])
    page.close()


def _type(characters: Any, index: int) -> tuple[float, float]:
    """A character's size as drawn, and its baseline."""
    matrix = pdfium.raw.FS_MATRIX()
    pdfium.raw.FPDFText_GetMatrix(characters, index, matrix)
    size = pdfium.raw.FPDFText_GetFontSize(characters, index) * math.hypot(matrix.c, matrix.d)
    return round(size * 2) / 2, matrix.f


def _drop_running_heads(pages: list[list[_Line]], body_size: float) -> None:
    """Drop page numbers, and all but the first of a line that stands apart on most pages."""
    margins = [
        (page, line, _marks(line, page))
        for page, lines in enumerate(pages)
        for line in _standing_apart(lines)
        if line.size <= body_size * _HEADING_SCALE
    ]
    counts = Counter(mark for _, _, marks in margins for mark in marks)
    seen: set[tuple[str, int]] = set()
    for page, line, marks in margins:
        if marks & seen or (line.text.isdecimal() and float(line.text) <= page + 1):
            pages[page].remove(line)
        seen |= {mark for mark in marks if counts[mark] > max(2, len(pages) / 2)}


def _standing_apart(lines: list[_Line]) -> set[_Line]:
    ordered = sorted(lines, key=lambda line: line.baseline)
    ends = [(ordered[0], ordered[1]), (ordered[-1], ordered[-2])] if len(lines) > 1 else []
    return {end for end, inner in ends if abs(end.baseline - inner.baseline) > 2.5 * end.size}


def _marks(line: _Line, page: int) -> set[tuple[str, int]]:
    """What stays the same from page to page: the whole text, or all but a number that keeps step."""
    stepless = re.sub(r"\d{1,4}", lambda number: f"<{int(number[0]) - page}>", line.text, count=1)
    return {(text, round(line.baseline)) for text in (line.text, stepless)}


def _paragraphs(lines: list[_Line]) -> Iterator[tuple[float, str]]:
    if not lines:
        return
    steps = sorted(step for above, below in pairwise(lines) if (step := above.baseline - below.baseline) > 1)
    spacing = steps[len(steps) // 4] if steps else 0
    margin = median_low(sorted(line.right for line in lines)[len(lines) // 2 :])
    text = lines[0].text
    for above, line in pairwise(lines):
        step = above.baseline - line.baseline
        stops_short = above.right < margin - 3 * above.size
        ends = _SENTENCE_END.search(above.text)
        if not ends and not stops_short and line.text[0].islower():
            text += " " + line.text
        elif (
            abs(line.size - above.size) > 0.5
            or step > min(max(spacing * 1.25, line.size * 1.4), line.size * 2.4)
            or ((stops_short or step < 0) and ends)
        ):
            yield above.size, text
            text = line.text
        elif _LIST_ITEM.match(line.text) or above.right < margin - 12 * above.size:
            text += "\n" + line.text
        else:
            text += ("" if _UNSPACED.search(text[-1] + line.text[0]) else " ") + line.text
    yield lines[-1].size, text
