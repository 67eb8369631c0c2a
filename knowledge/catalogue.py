"""Which documents there are, and where. Every function here is a query or a transaction."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from sqlite_utils import Database

from knowledge.documents import Document, Section
from knowledge.terms import encodable

EVERYONE = "everyone"

COLUMNS = "id, collection, source, title, url, added_by, added_at, passages"
_LIVE_IN = "state = 'live' AND collection IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True, slots=True)
class Entry:
    """A stored document. `id` stays the same when a new version replaces it."""

    id: int
    collection: str
    source: str
    title: str
    url: str
    added_by: str
    added_at: float  # Unix time.
    passages: int


def revisions(db: Database, readable: Sequence[str]) -> dict[str, int]:
    """The collections with documents that `readable` opens. Links are followed one step only."""
    return dict(
        db.execute(
            """SELECT name, revision FROM kb_collections WHERE name IN (
                SELECT value FROM json_each(:own) UNION ALL SELECT :everyone
                UNION ALL SELECT other FROM json_each(:own) CROSS JOIN kb_links ON collection = value)""",
            {"own": json.dumps(list(readable)), "everyone": EVERYONE},
        )
    )


def visible(db: Database, readable: Sequence[str]) -> str:
    """The names of those collections, as a list for `json_each`."""
    return json.dumps(list(revisions(db, readable)))


def has_knowledge(db: Database) -> bool:
    return bool(db.execute("SELECT 1 FROM kb_collections LIMIT 1").fetchone())


def count(db: Database, readable: Sequence[str]) -> int:
    query = f"SELECT count(*) FROM kb_documents WHERE {_LIVE_IN}"
    return int(db.execute(query, [visible(db, readable)]).fetchone()[0])


def entries(db: Database, readable: Sequence[str], offset: int, limit: int) -> list[Entry]:
    rows = db.execute(
        f"SELECT {COLUMNS} FROM kb_documents WHERE {_LIVE_IN} ORDER BY id LIMIT ? OFFSET ?",
        [visible(db, readable), limit, offset],
    )
    return [Entry(*row) for row in rows]


def text(db: Database, readable: Sequence[str], id: int) -> tuple[str, str] | None:
    """The title and the packed sections."""
    row: tuple[str, str] | None = db.execute(
        f"SELECT title, sections FROM kb_documents JOIN kb_texts USING (version) WHERE {_LIVE_IN} AND id = ?",
        [visible(db, readable), id],
    ).fetchone()
    return row


def pack(document: Document) -> str:
    sections = [(part.headings, part.text, part.page) for part in document.sections]
    return encodable(json.dumps(sections, ensure_ascii=False))


def unpack(title: str, sections: str) -> Document:
    return Document(title, tuple(Section(tuple(headings), *rest) for headings, *rest in json.loads(sections)))


def retire(db: Database, collection: str, id: int) -> bool:
    """Hide every version of a document at once. `drafts.erase_some` does the slow part."""
    found = db.execute(
        """UPDATE kb_documents SET state = 'retired'
           WHERE collection = ? AND state IN ('live', 'pending') AND id = ?""",
        [collection, id],
    ).rowcount
    touch(db, collection)
    return found > 0


def touch(db: Database, collection: str) -> None:
    """Tell every process that what it has loaded of `collection` is out of date."""
    db.execute("DELETE FROM kb_collections WHERE name = ?", [collection])
    db.execute(
        """INSERT INTO kb_collections
           SELECT collection, ? FROM kb_documents WHERE collection = ? AND state = 'live' LIMIT 1""",
        [secrets.randbits(63), collection],
    )


def rename_collection(db: Database, old: str, new: str) -> None:
    """Move documents and links to a chat's new id. Where both have a source, `new` keeps its own."""
    if old == new:
        return
    names = {"old": old, "new": new}
    for column in ("source", "digest"):
        db.execute(
            f"""UPDATE kb_documents SET state = 'retired' WHERE collection = :old AND {column} IN (
                SELECT {column} FROM kb_documents WHERE collection = :new AND state = 'live')""",
            names,
        )
    db.execute("UPDATE kb_documents SET collection = :new WHERE collection = :old", names)
    db.execute("UPDATE OR REPLACE kb_link_codes SET collection = :new WHERE collection = :old", names)
    db.execute("UPDATE OR REPLACE kb_links SET collection = :new WHERE collection = :old", names)
    db.execute("UPDATE OR REPLACE kb_links SET other = :new WHERE other = :old", names)
    db.execute("DELETE FROM kb_links WHERE collection = other")
    touch(db, old)
    touch(db, new)
