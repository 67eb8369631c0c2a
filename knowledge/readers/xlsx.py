"""Excel workbooks: every visible sheet and column, with values as Excel shows them."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any

from openpyxl import load_workbook  # type: ignore[import-untyped]

from knowledge.documents import Document, Omission, Section
from knowledge.readers.limits import office_file
from knowledge.readers.rows import entries, filled
from knowledge.readers.xlsx_extras import Extras

# Parts of a number format, such as [Red]"HK$"#,##0.00_) or 0.0" kg".
_LAYOUT = re.compile(r"[_*].|\[[^$\]]*\]")
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|([ $€£¥￥₽₹₩元])')
_NUMBER = re.compile(r"General|([#,0]|\\,)*[#0](\.[#0]+)?%?(?P<scaled>,*)")
_WITH_UNITS = re.compile(
    f"(?P<before>(?:{_LITERAL.pattern})*)(?:{_NUMBER.pattern})(?P<after>(?:{_LITERAL.pattern})*)"
)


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
    columns = [f"{sheet.title}!{letters}" for sheet, extras in visible for letters in extras.hidden_columns()]
    omissions = (
        *Omission.at("reading.unsaved_formulas", unsaved),
        *Omission.at("reading.hidden_sheets", hidden),
        *Omission.at("reading.hidden_columns", columns),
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
    digits = f"{abs(value):.{len(decimals[1])}f}" if decimals else f"{abs(value):.15g}"
    before, after = _units(style)
    return f"{'-' if value < 0 else ''}{before}{digits}{percent}{after}"


def _units(style: str) -> tuple[str, str]:
    """The text that a format puts before and after a number."""
    parts = _WITH_UNITS.fullmatch(_LAYOUT.sub("", style))
    if not parts:
        return "", ""
    before, after = (_LITERAL.sub(r"\1\2\3\4", parts[side]) for side in ("before", "after"))
    # The number is given in full, so the "k" of a format in thousands would be wrong.
    return before.lstrip(), "" if parts["scaled"] else after.rstrip()
