"""Getting deleted text out of the database's files.

`secure_delete` zeroes a row where it is now. That leaves the write-ahead log, and the stray copies
that SQLite makes when it moves rows between pages.
"""

import json
import sqlite3
import time
from collections.abc import Sequence

from sqlite_utils import Database

from core.counters import get_mark, set_marks
from core.store import LOCK_WAIT_SECONDS

LARGEST_REWRITE = 8 << 20  # Bytes. Everything else waits while the file is rewritten.
AMONG = "IN (SELECT value FROM json_each(?))"  # Takes a JSON list.
_TEXT_COLUMNS = {"messages": ("name", "text"), "turns": ("question", "answer", "steps"), "facts": ("text",)}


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
    set_marks(db, {"unswept": str(time.time())})


def sweep(db: Database) -> bool:
    """Clear the files of what was erased, outside any transaction. False if there was nothing to do."""
    if not get_mark(db, "unswept"):
        return False
    db.execute("PRAGMA busy_timeout = 0")  # A backup may be reading; then the next sweep does it.
    try:
        size = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_page_size"
        if db.execute(f"{size}, pragma_freelist_count").fetchone()[0] <= LARGEST_REWRITE:
            db.execute("VACUUM")
        if not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            db.execute("DELETE FROM marks WHERE name = 'unswept'")
    except sqlite3.OperationalError:
        return False
    finally:
        db.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")
    return True
