"""Opening the database at today's format. A file in `schema/` is a migration, never edited once released."""

import logging
import sqlite3
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from sqlite_utils import Database, Migrations

from core.errors import ConfigurationError
from core.store import connect
from knowledge.schema import migrations as knowledge_migrations

log = logging.getLogger(__name__)


def _run_script(script: Path, db: Database) -> None:
    # `executescript` would commit the transaction that makes a migration all or nothing.
    statement = ""
    for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""


def migration_sets() -> list[Migrations]:
    core = Migrations("core")
    for script in sorted(Path(__file__).with_name("schema").glob("*.sql")):
        core(name=script.stem)(partial(_run_script, script))  # type: ignore[type-var]
    return [core, knowledge_migrations]


def pending_migrations(db: Database, path: Path) -> list[Migrations]:
    """The sets that have work to do. Refuses a database from a newer release without writing to it."""
    sets = migration_sets()
    with closing(Database(memory=True, execute_plugins=False)) as empty:
        known = {(each.name, step.name) for each in sets for step in each.pending(empty)}
    ledger = db.table(Migrations.migrations_table)
    applied = {(row["migration_set"], row["name"]) for row in ledger.rows} if ledger.exists() else set()
    if applied - known:
        raise ConfigurationError(
            f"{path} was written by a newer kibitz and is untouched: upgrade, or restore an older backup."
        )
    return [each for each in sets if any(name == each.name for name, _ in known - applied)]


def copy_database(db: Database, target: Path) -> None:
    """Write a consistent copy, also while others write. `target` appears only when it is whole."""
    unfinished = target.with_name(target.name + ".part")
    unfinished.unlink(missing_ok=True)
    try:
        with closing(connect(unfinished)) as copy:
            db.conn.backup(copy.conn)
            copy.execute("PRAGMA journal_mode=DELETE")
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


def open_database(path: Path) -> Database:
    try:
        db = connect(path)
    except (OSError, sqlite3.Error) as error:
        raise ConfigurationError(f"Cannot open {path} ({error}): check KIBITZ_DATA_DIR.") from None
    try:
        if pending := pending_migrations(db, path):
            _migrate(db, path, pending)
    except BaseException as error:
        db.close()
        if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise ConfigurationError(f"{path} is damaged ({error}): run `kibitz restore BACKUP`.") from None
        raise
    return db


def _migrate(db: Database, path: Path, pending: list[Migrations]) -> None:
    if db.table_names():
        backup = path.parent / "backups" / time.strftime("before-migration-%Y%m%d-%H%M%S.db")
        copy_database(db, backup)
        log.info("migrating the database; the old one is kept as %s", backup)
    db.execute("BEGIN IMMEDIATE")
    with db.conn:
        for migrations in pending:
            migrations.apply(db)
