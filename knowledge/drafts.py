"""A document's way from pending to live, in transactions that are short and safe to repeat."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Literal

from sqlite_utils import Database

from knowledge.catalogue import COLUMNS, Entry, touch
from knowledge.chunker import Passage
from knowledge.errors import KnowledgeError

Outcome = Literal["added", "unchanged", "replaced"]
Row = tuple[int, bytes, bytes]  # A sentence's digest, vector and terms.

ERASED_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class Draft:
    collection: str
    source: str
    title: str
    url: str
    added_by: str
    added_at: float
    digest: str
    model: str


def stage(db: Database, draft: Draft, sections: str) -> tuple[int, Outcome]:
    """The version that will hold this text: one that is there or under way, or else a new one."""
    versions = db.execute(
        """SELECT version, id, state, digest, title, model FROM kb_documents INDEXED BY kb_documents_by_source
           WHERE collection = ? AND source = ? AND state != 'retired' ORDER BY state""",
        [draft.collection, draft.source],
    ).fetchall()
    outcome: Outcome = "replaced" if any(state == "live" for _, _, state, *_ in versions) else "added"
    for version, _, state, digest, title, model in versions:
        if (digest, title) != (draft.digest, draft.title):
            continue
        if state == "live":
            _retire_others(db, version, "state = 'pending' AND digest != :digest")
            return version, "unchanged"
        if model == draft.model:
            return version, outcome
    if not versions:
        twin = db.execute(
            """SELECT version FROM kb_documents INDEXED BY kb_documents_by_digest
               WHERE collection = ? AND digest = ? AND (state = 'live' OR state = 'pending' AND model = ?)""",
            [draft.collection, draft.digest, draft.model],
        ).fetchone()
        if twin:
            return twin[0], "unchanged"
    version = db.execute(
        """INSERT INTO kb_documents (collection, source, title, url, added_by, added_at, digest, model, state)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'pending')""",
        astuple(draft),
    ).lastrowid
    assert version
    db.execute(
        "UPDATE kb_documents SET id = ? WHERE version = ?", [versions[0][1] if versions else version, version]
    )
    db.execute("INSERT INTO kb_texts VALUES (?, ?)", [version, sections])
    _retire_others(db, version, "state = 'pending'")
    return version, outcome


def unfinished(db: Database, model: str, skipped: Sequence[int]) -> int | None:
    """A version that was cut short or else one that another model embedded, unless its id is `skipped`."""
    for wanted in (
        "state = 'pending'",
        "state = 'live' AND model < :model",  # Two ranges, because != cannot use the index.
        "state = 'live' AND model > :model",
    ):
        for version, id in db.execute(
            f"SELECT version, id FROM kb_documents WHERE {wanted}", {"model": model}
        ):
            if id not in skipped:
                return int(version)
    return None


def restage(db: Database, old: int, model: str) -> int:
    """The version to finish so that `model` has embedded the newest text of `old`'s source."""
    newest = db.execute(
        """SELECT b.version, b.model FROM kb_documents a JOIN kb_documents b USING (collection, source)
           WHERE a.version = ? AND b.state != 'retired' ORDER BY b.version DESC""",
        [old],
    ).fetchone()
    if not newest:  # Removed meanwhile, which `status` will report.
        return old
    original, original_model = newest
    if original_model == model:
        return int(original)
    kept = "id, collection, source, title, url, added_by, added_at, digest"
    version = db.execute(
        f"""INSERT INTO kb_documents ({kept}, model, state)
            SELECT {kept}, ?, 'pending' FROM kb_documents WHERE version = ?""",
        [model, original],
    ).lastrowid
    assert version
    db.execute("INSERT INTO kb_texts SELECT ?, sections FROM kb_texts WHERE version = ?", [version, original])
    _retire_others(db, version, "state = 'pending'")
    return version


def status(db: Database, version: int) -> tuple[Entry, bool]:
    """How far a version has come, and whether it is live."""
    row = db.execute(
        f"SELECT {COLUMNS}, state FROM kb_documents WHERE version = ? AND state != 'retired'", [version]
    ).fetchone()
    if not row:
        raise KnowledgeError("library.superseded")
    return Entry(*row[:-1]), row[-1] == "live"


def sections(db: Database, version: int) -> str:
    status(db, version)
    return str(db.execute("SELECT sections FROM kb_texts WHERE version = ?", [version]).fetchone()[0])


def known_vectors(db: Database, digests: Sequence[int]) -> dict[int, bytes]:
    query = "SELECT digest, vector FROM kb_sentences WHERE digest = ? LIMIT 1"
    return dict(row for digest in digests for row in db.execute(query, [digest]))


def append(
    db: Database, version: int, start: int, batch: Sequence[tuple[Passage, Sequence[Row]]], total: int
) -> tuple[Entry, bool]:
    """Store the passages from `start` on, unless another process has. The last makes it live."""
    entry, live = status(db, version)
    if live or entry.passages != start:
        return entry, live
    for passage, rows in batch:
        id = db.execute(
            "INSERT INTO kb_passages (version, heading, page, text) VALUES (?, ?, ?, ?)",
            [version, passage.heading, passage.page, passage.text],
        ).lastrowid
        db.conn.executemany("INSERT INTO kb_sentences VALUES (?, ?, ?, ?)", [(id, *row) for row in rows])
    db.execute("UPDATE kb_documents SET passages = ? WHERE version = ?", [start + len(batch), version])
    if start + len(batch) >= total:
        db.execute("UPDATE kb_documents SET state = 'live' WHERE version = ?", [version])
        _retire_others(db, version, "state = 'live'")
        touch(db, entry.collection)
    return status(db, version)


def abandon(db: Database, version: int) -> None:
    db.execute("UPDATE kb_documents SET state = 'retired' WHERE version = ? AND state = 'pending'", [version])


def has_retired(db: Database) -> bool:
    return bool(db.execute("SELECT 1 FROM kb_documents WHERE state = 'retired' LIMIT 1").fetchone())


def erase_some(db: Database) -> None:
    retired = db.execute("SELECT version FROM kb_documents WHERE state = 'retired' LIMIT 1").fetchone()
    if not retired:
        return
    (version,) = retired
    erased = db.execute(
        "DELETE FROM kb_passages WHERE id IN (SELECT id FROM kb_passages WHERE version = ? LIMIT ?)",
        [version, ERASED_AT_ONCE],
    ).rowcount
    if erased < ERASED_AT_ONCE:
        db.execute("DELETE FROM kb_documents WHERE version = ?", [version])


def _retire_others(db: Database, version: int, condition: str) -> None:
    """Retire the other versions of the same source that meet `condition`."""
    (this,) = db.query(
        "SELECT version, collection, source, digest FROM kb_documents WHERE version = ?", [version]
    )
    db.execute(
        f"""UPDATE kb_documents INDEXED BY kb_documents_by_source SET state = 'retired'
            WHERE collection = :collection AND source = :source AND version != :version AND {condition}""",
        this,
    )
