"""Two places that read each other's documents, joined by a one-time code."""

import hashlib
import secrets
import time
import unicodedata
from dataclasses import dataclass

from sqlite_utils import Database

from knowledge.errors import KnowledgeError

CODE_MINUTES = 10
_ALPHABET = "ABCDEFGHJKMNPQRSTVWXYZ23456789"  # Nothing that is misread for something else.


@dataclass(frozen=True, slots=True)
class Link:
    collection: str
    label: str  # What the other place was called when it was linked.


def offer(db: Database, collection: str, label: str) -> str:
    """A new code, which cancels the collection's earlier one."""
    code = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(4))
    db.execute(
        "INSERT OR REPLACE INTO kb_link_codes VALUES (?, ?, ?, ?)",
        [collection, label, _digest(code), time.time() + CODE_MINUTES * 60],
    )
    return code


def accept(db: Database, collection: str, label: str, code: str) -> Link:
    row = db.execute(
        "SELECT collection, label FROM kb_link_codes WHERE digest = ? AND expires_at > ?",
        [_digest(code), time.time()],
    ).fetchone()
    if not row:
        raise KnowledgeError("library.bad_code", minutes=CODE_MINUTES)
    other = Link(*row)
    if other.collection == collection:
        raise KnowledgeError("library.own_code")
    db.execute("DELETE FROM kb_link_codes WHERE collection = ?", [other.collection])
    db.conn.executemany(
        "INSERT OR REPLACE INTO kb_links VALUES (?, ?, ?)",
        [(collection, other.collection, other.label), (other.collection, collection, label)],
    )
    return other


def of(db: Database, collection: str) -> list[Link]:
    rows = db.execute("SELECT other, label FROM kb_links WHERE collection = ? ORDER BY other", [collection])
    return [Link(*row) for row in rows]


def cut(db: Database, collection: str, other: str) -> None:
    db.execute(
        "DELETE FROM kb_links WHERE (collection, other) IN (VALUES (:here, :there), (:there, :here))",
        {"here": collection, "there": other},
    )
    db.execute("DELETE FROM kb_link_codes WHERE collection = ?", [collection])


def bare(code: str) -> str:
    """One spelling, however the code was typed."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", code))).upper()


def _digest(code: str) -> str:
    return hashlib.sha256(bare(code).encode()).hexdigest()
