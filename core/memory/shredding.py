"""Getting deleted text out of the database's files.

`secure_delete` zeroes a row where it is now. That leaves the write-ahead log, and the stray copies
that SQLite makes when it moves rows between pages, which only rewriting the file removes.
"""

import json
import logging
import sqlite3
import time
from collections.abc import Sequence

from sqlite_utils import Database

from core.counters import get_mark
from core.store import LOCK_WAIT_SECONDS

log = logging.getLogger(__name__)

LARGEST_REWRITE = 8 << 20  # Bytes. Everything waits for a rewrite, so a larger one is left for a lull.
AMONG = "IN (SELECT value FROM json_each(?))"  # Takes a JSON list.
_TEXT_COLUMNS = {
    "messages": ("name", "text"),
    "turns": ("question", "answer", "steps", "lookups"),
    "facts": ("text",),
}


def blank(db: Database, table: str, ids: Sequence[int]) -> None:
    """Text of the same length is written in place, so no row moves."""
    spaces = (f"{each} = printf('%*s', length(CAST({each} AS BLOB)), '')" for each in _TEXT_COLUMNS[table])
    db.execute(f"UPDATE {table} SET {', '.join(spaces)} WHERE id {AMONG}", [json.dumps(ids)])


def shred(db: Database, table: str, ids: Sequence[int]) -> None:
    """Delete rows. They are blanked first, because each deletion may move the ones after it."""
    if ids:
        blank(db, table, ids)
        db.execute(f"DELETE FROM {table} WHERE id {AMONG}", [json.dumps(ids)])
        note_erasure(db)


def note_erasure(db: Database) -> None:
    db.execute("INSERT OR IGNORE INTO marks VALUES ('unswept', ?1), ('unrewritten', ?1)", [time.time()])


def rewrite_owed_since(db: Database) -> float | None:
    since = get_mark(db, "unrewritten")
    return float(since) if since else None


def is_small(db: Database) -> bool:
    pages = "pragma_page_count, pragma_freelist_count, pragma_page_size"
    size: int = db.execute(f"SELECT (page_count - freelist_count) * page_size FROM {pages}").fetchone()[0]
    return size <= LARGEST_REWRITE


def sweep(db: Database, however_large: bool = False) -> bool:
    """Clear the files of what was erased, outside any transaction. False if nothing was done."""
    rewrite = rewrite_owed_since(db) and (however_large or is_small(db))
    if not (rewrite or get_mark(db, "unswept")):
        return False
    db.execute("PRAGMA busy_timeout = 0")  # A backup may be reading; then the next sweep does it.
    try:
        if rewrite:
            db.execute("VACUUM")
            db.execute("UPDATE OR REPLACE marks SET name = 'unswept' WHERE name = 'unrewritten'")
        if not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            db.execute("DELETE FROM marks WHERE name = 'unswept'")
    except sqlite3.OperationalError as error:
        if however_large:
            log.warning("the database could not be rewritten to clear erased text (%s)", error)
        return False
    finally:
        db.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")
    return True
