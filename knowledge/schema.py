"""The tables. A document is `pending` while it is indexed, then `live`, then `retired` until it is erased."""

from sqlite_utils import Database, Migrations

migrations = Migrations("knowledge")

TABLES = """
CREATE TABLE kb_documents (
    version INTEGER PRIMARY KEY AUTOINCREMENT,
    id INTEGER, -- What people call it. Every version of a source has the same.
    collection TEXT NOT NULL,
    source TEXT NOT NULL,
    title TEXT NOT NULL,
    url TEXT NOT NULL,
    added_by TEXT NOT NULL,
    added_at REAL NOT NULL,
    passages INTEGER NOT NULL DEFAULT 0,
    digest TEXT NOT NULL,
    model TEXT NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX kb_documents_in_order ON kb_documents (collection, state, id);
CREATE INDEX kb_documents_by_source ON kb_documents (collection, source);
CREATE INDEX kb_documents_by_digest ON kb_documents (collection, digest);
CREATE INDEX kb_documents_by_state ON kb_documents (state, model);
CREATE TABLE kb_texts (
    version INTEGER PRIMARY KEY REFERENCES kb_documents ON DELETE CASCADE,
    sections TEXT NOT NULL
);
CREATE TABLE kb_passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    version INTEGER NOT NULL REFERENCES kb_documents,
    heading TEXT NOT NULL,
    page INTEGER,
    text TEXT NOT NULL
);
CREATE INDEX kb_passages_by_version ON kb_passages (version);
CREATE TABLE kb_sentences (
    passage INTEGER NOT NULL REFERENCES kb_passages ON DELETE CASCADE,
    digest INTEGER NOT NULL, -- Of the collection, the model and the embedded text.
    vector BLOB NOT NULL, -- float16
    terms BLOB NOT NULL -- uint32 hashes
);
CREATE INDEX kb_sentences_by_passage ON kb_sentences (passage);
CREATE INDEX kb_sentences_by_digest ON kb_sentences (digest);
CREATE TABLE kb_collections ( -- Those that have a live document.
    name TEXT PRIMARY KEY,
    revision INTEGER NOT NULL
);
CREATE TABLE kb_links ( -- Two rows a link, one each way.
    collection TEXT NOT NULL,
    other TEXT NOT NULL,
    label TEXT NOT NULL,
    PRIMARY KEY (collection, other)
);
CREATE TABLE kb_link_codes (
    collection TEXT PRIMARY KEY,
    label TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    expires_at REAL NOT NULL
)
"""


@migrations()
def create_tables(db: Database) -> None:
    for statement in TABLES.split(";\n"):
        db.execute(statement)
