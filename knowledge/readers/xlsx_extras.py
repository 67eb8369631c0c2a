"""A sheet's merges, links, formulas and hidden columns, which openpyxl's streaming reader leaves out."""

import io
import re
from collections import defaultdict
from typing import Any
from xml.etree.ElementTree import Element, iterparse

from openpyxl.packaging.relationship import get_dependents, get_rels_path  # type: ignore[import-untyped]
from openpyxl.utils import (  # type: ignore[import-untyped]
    coordinate_to_tuple,
    get_column_letter,
    range_boundaries,
)
from openpyxl.xml.constants import ARC_WORKBOOK, REL_NS  # type: ignore[import-untyped]

_ANY_EXTRA = re.compile(rb"[<:](f|mergeCell|hyperlink)[ >]|[<:]col [^>]*hidden")
_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*"([^"]+)"\s*(?:[,;]\s*"([^"]*)"\s*\)$|[,;)])', re.IGNORECASE)
_WORKS_ANYWHERE = re.compile(r"(https?://|mailto:).+", re.IGNORECASE)


class Extras:
    def __init__(self, sheet: Any) -> None:
        self.merges: dict[int, list[tuple[int, int]]] = defaultdict(list)  # Column and last row, by row.
        self.unsaved: list[str] = []  # Cells whose formula has no saved value.
        self._texts: dict[tuple[int, int], str] = {}
        self._links: dict[tuple[int, int], str] = {}
        self._hidden: set[int] = set()  # Columns.
        self._withheld: set[int] = set()  # Those of them that hold something.
        archive, relations = sheet.parent._archive, get_rels_path(sheet._worksheet_path)
        source, parts = archive.read(sheet._worksheet_path), archive.namelist()
        if not _ANY_EXTRA.search(source):
            return
        related = get_dependents(archive, relations) if relations in parts else ()
        targets = {each.Id: each.Target for each in related}
        # Programs that cannot calculate may save 0 for every formula, and ask Excel to calculate on opening.
        stale = ARC_WORKBOOK in parts and b'fullCalcOnLoad="1"' in archive.read(ARC_WORKBOOK)
        for _, element in iterparse(io.BytesIO(source)):
            match element.tag.rpartition("}")[2]:
                case "c" if "r" in element.attrib and (formula := element.findtext("{*}f")) is not None:
                    self._formula(element, formula, stale)
                case "col" if element.get("hidden") in ("1", "true"):
                    self._hidden.update(range(int(element.attrib["min"]), int(element.attrib["max"]) + 1))
                case "mergeCell":
                    left, top, _, bottom = range_boundaries(element.attrib["ref"])
                    self.merges[top].append((left - 1, bottom))
                case "hyperlink" if target := targets.get(element.get(f"{{{REL_NS}}}id")):
                    left, top, _, _ = range_boundaries(element.attrib["ref"])
                    part = element.get("location")
                    self._links[top, left] = f"{target}#{part}" if part else target
                case "row":
                    element.clear()

    def complete(self, row: int, column: int, text: str) -> str:
        """A cell's text with its link, if that works outside the author's computer. Empty if it is hidden."""
        if column in self._hidden:
            if text:
                self._withheld.add(column)
            return ""
        text, address = self._texts.get((row, column), text), self._links.get((row, column), "")
        if not text or not _WORKS_ANYWHERE.match(address):
            return text
        address = address.removeprefix("mailto:")
        return text if address.rstrip("/") in text else f"[{text}]({address})"

    def hidden_columns(self) -> list[str]:
        """The letters of those in which `complete` has left something out."""
        return [get_column_letter(column) for column in sorted(self._withheld)]

    def _formula(self, cell: Element, formula: str, stale: bool) -> None:
        place, value = coordinate_to_tuple(cell.attrib["r"]), cell.findtext("{*}v")
        if link := _LINK_FORMULA.match(formula):
            self._links[place] = link[1]
        saved = cell.get("t") == "str" or (value and not (stale and value == "0"))
        if saved:
            return
        if link:
            self._texts[place] = link[2] or link[1]
        else:
            self._texts[place] = ""
            self.unsaved.append(cell.attrib["r"])
