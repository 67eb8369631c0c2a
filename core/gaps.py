"""Questions that the knowledge did not cover, or whose answer got a thumb down, grouped by meaning."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sqlite_utils import Database

from core.events import Message, Place
from core.store import Store
from knowledge.library import Library

LATEST = 500  # Grouping compares every question with every other.
MARK = "❓"  # A message that shows a gap starts with this and the gap's number.
_SHOWN = re.compile(rf"{MARK}\W*#(\d+)")


@dataclass(frozen=True, slots=True)
class Gap:
    turns: tuple[int, ...]  # Oldest first. The first is the gap's number.
    questions: tuple[str, ...]


async def open_gaps(store: Store, library: Library, place: Place) -> list[Gap]:
    """Most asked first. Only those asked before the audience that an answer given in `place` would reach."""
    asked = await store.read(_unanswered, place)
    groups = await library.cluster([question for _, question in asked])
    gaps = [Gap(*zip(*sorted(asked[index] for index in group), strict=True)) for group in groups]
    await store.write(_note_groups, gaps)
    return sorted(gaps, key=lambda gap: (len(gap.turns), gap.turns[-1]), reverse=True)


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
    db.execute(
        "UPDATE gaps SET closed = 1 WHERE first_turn = (SELECT first_turn FROM gaps WHERE turn = ?)", [number]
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


def _note_groups(db: Database, gaps: Sequence[Gap]) -> None:
    """A turn may have been erased, or its gap closed, while the questions were being grouped."""
    db.conn.executemany(
        "INSERT INTO gaps (turn, first_turn) SELECT id, ?1 FROM turns WHERE id = ?2"
        " ON CONFLICT DO UPDATE SET first_turn = ?1 WHERE NOT closed",
        [(gap.turns[0], turn) for gap in gaps for turn in gap.turns],
    )
