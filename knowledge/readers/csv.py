"""Comma-, semicolon- and tab-separated files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from knowledge.documents import Document
from knowledge.errors import KnowledgeError
from knowledge.readers.limits import CHARACTERS
from knowledge.readers.rows import entries, filled
from knowledge.readers.text import decode

_SEPARATORS = "\t;,|，；"  # In a tie the earlier wins: commas also turn up in numbers and prose.


def read(data: bytes, title: str) -> Document:
    csv.field_size_limit(CHARACTERS)
    text = decode(data).lstrip("\ufeff")
    if hint := re.match(r'"?sep=(.)"?\r?\n', text):  # Excel's convention.
        text, separator = text[hint.end() :], hint[1]
    else:
        separator = max(_SEPARATORS, key=lambda separator: _regularity(text[:100_000], separator))
    return Document(title, tuple(entries(filled(_checked_rows(text, separator)))))


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _checked_rows(text: str, separator: str) -> Iterator[list[str]]:
    """A quote that never closes takes in the rest of the file, so a row added at the end goes missing."""
    rows = _rows(f"{text}\n\nend", separator)
    line, row = 1, next(rows)
    for following in rows:
        yield row
        line, row = line + 1 + sum(cell.count("\n") for cell in row), following
    if row != ["end"]:
        raise KnowledgeError("reading.open_quote", line=line)


def _regularity(text: str, separator: str) -> int:
    """How many rows split into the same number of cells. `csv.Sniffer` is misled by a title row."""
    widths = Counter(len(row) for row in islice(_rows(text, separator), 200) if len(row) > 1)
    return max(widths.values(), default=0)
