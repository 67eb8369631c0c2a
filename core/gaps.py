"""Questions that the knowledge did not cover, or whose answer got a thumb down, grouped by meaning."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlite_utils import Database

from core.events import Message, Place
from core.markdown import shorten
from core.store import Store
from knowledge.library import Library

LATEST = 500  # Grouping compares every question with every other.
WORDINGS = 6  # As many as fit in one Discord message.
MARK = "❓"  # A message that shows a gap starts with this and the gap's number.
_SHOWN = re.compile(rf"{MARK}\W*#(\d+)")


@dataclass(frozen=True, slots=True)
class Gap:
    turns: tuple[int, ...]  # Those that an answer closes.
    wordings: tuple[str, ...]  # Of all those turns, most asked first.
    asked: int  # Counts further wordings too, which stay open.

    @property
    def number(self) -> int:
        return max(self.turns)


async def open_gaps(store: Store, library: Library, place: Place) -> list[Gap]:
    """Most asked first. Only those asked before the audience that an answer given in `place` would reach."""
    asked = await store.read(_unanswered, place)
    groups = await library.cluster([question for _, question in asked])
    gaps = [_gap([asked[index] for index in group]) for group in groups]
    return sorted(gaps, key=lambda gap: (gap.asked, gap.number), reverse=True)


def note_shown(db: Database, gaps: Sequence[Gap]) -> None:
    """Record which turns each number stands for, in place of those that it stood for before."""
    db.conn.executemany("UPDATE gaps SET number = turn WHERE number = ?", [(gap.number,) for gap in gaps])
    # A turn may have been erased, or its gap closed, while the questions were being grouped.
    db.conn.executemany(
        "INSERT INTO gaps (turn, number) SELECT id, ?1 FROM turns WHERE id = ?2"
        " ON CONFLICT DO UPDATE SET number = ?1",
        [(gap.number, turn) for gap in gaps for turn in gap.turns],
    )


def gap_replied_to(message: Message) -> int | None:
    shown = message.quote and message.quote.from_bot and _SHOWN.match(message.quote.text)
    return int(shown[1]) if shown else None


def question_of(db: Database, place: Place, number: int) -> str | None:
    """None if there is no such gap here, or it is closed."""
    row = db.execute(
        "SELECT question FROM turns JOIN gaps ON turn = id WHERE id = ? AND collection = ? AND NOT closed",
        [number, place.own_collection],
    ).fetchone()
    return row[0] if row else None


def close(db: Database, number: int) -> None:
    """A gap's number is its latest turn, so an old message closes nothing that was asked after it."""
    db.execute(
        "UPDATE gaps SET closed = 1 WHERE turn <= ?1 AND number = (SELECT number FROM gaps WHERE turn = ?1)",
        [number],
    )


def _unanswered(db: Database, place: Place) -> list[tuple[int, str]]:
    return db.execute(
        """SELECT id, question FROM turns WHERE id IN (
               SELECT id FROM turns WHERE collection = :own AND gap
               UNION SELECT turn FROM ratings WHERE chat = :chat AND rating < 0)
           AND +collection = :own AND question != ''
           AND NOT EXISTS (SELECT 1 FROM gaps WHERE turn = id AND closed)
           ORDER BY id DESC LIMIT :latest""",
        {"own": place.own_collection, "chat": place.chat, "latest": LATEST},
    ).fetchall()


def _gap(asked: Sequence[tuple[int, str]]) -> Gap:
    """Grouping is loose, so a gap holds no more wordings than an admin can be shown."""
    turns = defaultdict(list)
    for turn, question in sorted(asked):
        turns[shorten(question, 200)].append(turn)
    wordings = sorted(turns, key=lambda wording: len(turns[wording]), reverse=True)[:WORDINGS]
    return Gap(tuple(turn for wording in wordings for turn in turns[wording]), tuple(wordings), len(asked))
