"""A table's rows as entries that make sense alone: each value under its column's name."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from knowledge.documents import Section
from knowledge.errors import KnowledgeError
from knowledge.readers.limits import ROWS
from knowledge.readers.markdown import clean

Row = Sequence[str]

_QUESTION = re.compile(
    r"q|faq|(\w+ )?questions?|preguntas?|perguntas?|fragen?|domanda|вопросы?"
    r"|问|問|\w{0,3}(问题|問題)(描述|内容|內容)?|提问|質問|질문"
)
_ANSWER = re.compile(
    r"a|(\w+ )?(answers?|reply|response)|respuestas?|respostas?|réponses?|antwort(en)?|risposta|ответы?"
    r"|答|\w{0,3}(答案|回答|回复|答复|解答)(内容|內容)?|답변"
)
_NUMBER = re.compile(r"[\W\d]*\d[\W\d]*")
_ADDRESS = re.compile(r"https?://\S+|\S+@\S+\.\w+")
_UNIT = re.compile(r"[(\[（].{1,8}[)\]）]|[$€£¥%元]|°[CF]|USD|EUR|GBP|CNY|[kcm]?[gm]|ml|min|pcs")
_ROWS_TO_JUDGE_BY = 30


def filled(rows: Iterable[Row]) -> list[Row]:
    """The rows that hold something, tidied."""
    tidied = ([clean(cell).strip() for cell in row] for row in rows)
    kept: list[Row] = list(islice(filter(any, tidied), ROWS + 1))
    if len(kept) > ROWS:
        raise KnowledgeError("reading.too_many_rows", rows=f"{ROWS:,}")
    return kept


def entries(rows: Sequence[Row], headings: tuple[str, ...] = ()) -> Iterator[Section]:
    """One section a row. Where there is a column of questions, the question is the heading."""
    start = _first_table_row(rows)
    if _is_list(rows[start:]):
        yield from (Section(headings, labelled((), row)) for row in rows)
        return
    if start:
        yield Section(headings, "\n".join(labelled((), row) for row in rows[:start]))
    header, names, body = _split_header(rows[start:])
    asks, answers = _column(names, _QUESTION), _column(names, _ANSWER)
    if asks is None:
        asks = _column_of_questions(body[:_ROWS_TO_JUDGE_BY])
    if asks is not None:
        names = _blanked(names, answers)  # Under its question, an answer needs no label.
    for row in body:
        if row in header:  # Repeated for each printed page.
            continue
        question = " ".join(row[asks].split()) if asks is not None and asks < len(row) else ""
        rest = labelled(names, _blanked(row, asks))
        if question and rest:
            yield Section((*headings, question), rest)
        else:
            yield Section(headings, labelled(names, row))


def labelled(names: Row, row: Row) -> str:
    cells = [(name.rstrip(":："), cell) for name, cell in zip_longest(names, row, fillvalue="") if cell]
    return ("\n" if any(names) else " | ").join(f"{name}: {cell}" if name else cell for name, cell in cells)


def heads_questions(row: Row) -> bool:
    """Whether it is the header of a question-and-answer sheet."""
    return _column(row, _QUESTION) is not None and _column(row, _ANSWER) is not None


def _first_table_row(rows: Sequence[Row]) -> int:
    """Titles and notes above a table fill fewer cells than its header."""
    widths = [sum(map(bool, row)) for row in rows[:_ROWS_TO_JUDGE_BY]]
    for index, row in enumerate(rows[:_ROWS_TO_JUDGE_BY]):
        if heads_questions(row):
            return index
    usual = max(set(widths) - {1}, key=lambda width: (widths.count(width), -width), default=1)
    for index, width in enumerate(widths):
        may_leave_one_blank = usual > 3 or (usual == 3 and not rows[index][0])  # Often the corner.
        if width >= (usual - 1 if may_leave_one_blank else usual):
            return index
    return 0


def _split_header(rows: Sequence[Row]) -> tuple[Sequence[Row], Row, Sequence[Row]]:
    """The header's rows, the columns' names and the other rows. A row of units is part of the header."""
    if len(rows) < 2 or not _is_header(rows[0]):
        return (), (), rows
    names = [" ".join(name.split()) for name in rows[0]]
    if len(rows) < 3 or not _holds_units(rows[1]):
        return rows[:1], names, rows[1:]
    units = zip_longest(names, rows[1], fillvalue="")
    return (
        rows[:2],
        [f"{name} ({unit.strip('()[]（）')})" if unit else name for name, unit in units],
        rows[2:],
    )


def _blanked(row: Row, column: int | None) -> Row:
    return ["" if at == column else cell for at, cell in enumerate(row)]


def _is_list(rows: Sequence[Row]) -> bool:
    """One value a row, though the first wide one might pass for a header."""
    below = rows[1:_ROWS_TO_JUDGE_BY]
    return 3 * sum(not any(row[1:]) for row in below) > 2 * len(below)


def _is_header(row: Row) -> bool:
    """Names are not questions or addresses. Some may be years, but not the first of them."""
    cells = [cell for cell in row if cell]
    if any(map(_ADDRESS.fullmatch, cells)):
        return False
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell) and not re.fullmatch(r"(19|20)\d\d", cell)]
    if len(cells) == 2 and (numbers or _is_question(cells[0])):
        return False
    return len(cells) > 1 and not _NUMBER.fullmatch(cells[0])


def _holds_units(row: Row) -> bool:
    return not row[0] and all(_UNIT.fullmatch(cell) for cell in row if cell)


def _column(names: Row, pattern: re.Pattern[str]) -> int | None:
    for column, name in enumerate(names):
        if pattern.fullmatch(unicodedata.normalize("NFKC", name).casefold().strip(" :?*")):
            return column
    return None


def _column_of_questions(rows: Sequence[Row]) -> int | None:
    for column, cells in enumerate(zip_longest(*rows, fillvalue="")):
        if 2 * sum(map(_is_question, cells)) > len(rows):
            return column
    return None


def _is_question(cell: str) -> bool:
    return cell.endswith(("?", "？", "؟"))
