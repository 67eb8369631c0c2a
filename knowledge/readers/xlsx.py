"""Excel workbooks: every visible sheet, with values as Excel shows them."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any

from openpyxl import load_workbook  # type: ignore[import-untyped]

from knowledge.documents import Document, Omission, Section
from knowledge.readers.limits import office_file
from knowledge.readers.rows import entries, filled
from knowledge.readers.xlsx_extras import Extras

_CURRENCY = re.compile(r"[$€£¥￥₽₹₩]")


def read(data: bytes, title: str) -> Document:
    workbook = load_workbook(office_file(data), read_only=True, data_only=True, keep_links=False)
    visible = [(sheet, Extras(sheet)) for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    tables = {sheet.title: rows for sheet, extras in visible if (rows := filled(_rows(sheet, extras)))}
    sections: list[Section] = []
    for name, rows in tables.items():
        sections += entries(rows, (name,) if len(tables) > 1 else ())
    unsaved = [f"{sheet.title}!{cell}" for sheet, extras in visible for cell in extras.unsaved]
    # By number, as the name of a hidden sheet may be what its author wanted to hide.
    hidden = [str(at) for at, sheet in enumerate(workbook.worksheets, 1) if sheet.sheet_state != "visible"]
    omissions = Omission.at("reading.unsaved_formulas", unsaved) + Omission.at(
        "reading.hidden_sheets", hidden
    )
    return Document((workbook.properties.title or "").strip() or title, tuple(sections), omissions)


def _rows(sheet: Any, extras: Extras) -> Iterator[list[str]]:
    """A cell merged downwards, such as a category, is repeated in each of its rows."""
    carried: dict[int, tuple[int, str]] = {}
    sheet.reset_dimensions()  # Some programs write a wrong size, which would cut rows off.
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = [_shown(cell.value, cell.number_format or "") for cell in cells]
        row = [extras.complete(number, column, text) for column, text in enumerate(row, 1)]
        for column, (last, value) in carried.items():
            if number <= last and any(row):
                row += [""] * (column + 1 - len(row))
                row[column] = value
        carried |= {at: (last, row[at]) for at, last in extras.merges.get(number, ()) if at < len(row)}
        yield row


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
