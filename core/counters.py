"""Counts that lapse by themselves, and named bookmarks. All are transactions."""

import time
from collections.abc import Mapping

from sqlite_utils import Database

MINUTE, HOUR, DAY = 60, 3600, 86400


def count(db: Database, name: str, amount: int, until: float) -> tuple[int, float]:
    """Add to a count and return it with the time it lapses. A lapsed count starts again, up to `until`."""
    rows = db.execute(
        "INSERT INTO counters VALUES (:name, :amount, :until) ON CONFLICT DO UPDATE SET"
        " amount = :amount + iif(until > :now, amount, 0), until = iif(until > :now, until, :until)"
        " RETURNING amount, until",
        {"name": name, "amount": amount, "until": until, "now": time.time()},
    ).fetchall()
    return rows[0][0], rows[0][1]


def counted(db: Database, name: str) -> int:
    row = db.execute(
        "SELECT amount FROM counters WHERE name = ? AND until > ?", [name, time.time()]
    ).fetchone()
    return row[0] if row else 0


def first_time(db: Database, name: str, seconds: float) -> bool:
    """True at most once in so many seconds."""
    return count(db, name, 1, time.time() + seconds)[0] == 1


def set_marks(db: Database, marks: Mapping[str, str]) -> None:
    db.conn.executemany("REPLACE INTO marks VALUES (?, ?)", marks.items())


def get_mark(db: Database, name: str) -> str | None:
    row = db.execute("SELECT value FROM marks WHERE name = ?", [name]).fetchone()
    return row[0] if row else None


def get_marks(db: Database, prefix: str) -> dict[str, str]:
    query = "SELECT name, value FROM marks WHERE name BETWEEN ?1 AND ?1 || char(0x10FFFF)"
    return dict(db.execute(query, [prefix]))
