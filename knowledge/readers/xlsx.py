"""Excel workbooks: every visible sheet, with values as Excel shows them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any

from openpyxl import load_workbook  # type: ignore[import-untyped]
from openpyxl.utils import range_boundaries  # type: ignore[import-untyped]

from knowledge.documents import Document, Section
from knowledge.readers.limits import office_file
from knowledge.readers.rows import entries, filled

_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_CURRENCY = re.compile(r"[$€£¥￥₽₹₩]")


def read(data: bytes, title: str) -> Document:
    workbook = load_workbook(office_file(data), read_only=True, data_only=True, keep_links=False)
    visible = (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible")
    tables = {sheet.title: rows for sheet in visible if (rows := filled(_rows(sheet)))}
    sections: list[Section] = []
    for name, rows in tables.items():
        sections += entries(rows, (name,) if len(tables) > 1 else ())
    return Document((workbook.properties.title or "").strip() or title, tuple(sections))


def _rows(sheet: Any) -> Iterator[list[str]]:
    """A cell merged downwards, such as a category, is repeated in each of its rows."""
    merges = _downward_merges(sheet)
    carried: dict[int, tuple[int, str]] = {}
    sheet.reset_dimensions()  # Some programs write a wrong size, which would cut rows off.
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = [_shown(cell.value, cell.number_format or "") for cell in cells]
        for column, (last, value) in carried.items():
            if number <= last and any(row):
                row += [""] * (column + 1 - len(row))
                row[column] = value
        carried |= {column: (last, row[column]) for column, last in merges[number] if column < len(row)}
        yield row


def _downward_merges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """Column and last row, by first row. openpyxl lists these only with every cell held in memory."""
    merges = defaultdict(list)
    with sheet._get_source() as source:
        for area in _MERGED.findall(source.read()):
            left, top, _, bottom = range_boundaries(area.decode())
            merges[top].append((left - 1, bottom))
    return merges


def _shown(value: object, style: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case datetime():
            return value.isoformat(" ", "seconds").removesuffix(":00").removesuffix(" 00:00")
        case time():
            return value.isoformat("seconds").removesuffix(":00")
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
        case int() | float():
            return _number(value, style.partition(";")[0])
    return str(value)


def _number(value: float, style: str) -> str:
    if re.fullmatch("00+", style):  # Postcodes and the like.
        return f"{value:0{len(style)}.0f}"
    percent = "%" if "%" in re.sub(r'"[^"]*"|\\.', "", style) else ""
    value *= 100 if percent else 1
    decimals = re.search(r"0\.(0+)(?![0#E])", style)
    currency = _CURRENCY.search(style.replace("[$", ""))
    digits = f"{value:.{len(decimals[1])}f}" if decimals else f"{value:.15g}"
    return f"{currency[0] if currency else ''}{digits}{percent}"
