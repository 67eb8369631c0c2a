"""`kibitz backup` and `kibitz restore`."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import click
from sqlite_utils import Database, Migrations

from bot.lock import sole_process
from bot.settings import load_settings
from core.inbox import close_entry
from core.migrations import copy_database, pending_migrations
from core.store import connect

_NUMBERED = "kibitz-" + "[0-9]" * 8 + "-" + "[0-9]" * 6 + ".db"


@click.command()
@click.argument("path", required=False)
@click.option("--keep", type=click.IntRange(1), metavar="N", help="Then delete all but the newest N there.")
def backup(path: str | None, keep: int | None) -> None:
    """Copy the database, also while the bot runs.

    PATH is a new file or a folder. Without it, the copy goes to `backups` in the data folder.
    """
    settings = load_settings()
    target = Path(path).expanduser().absolute() if path else settings.data_dir / "backups"
    with _explained(f"Cannot back up {settings.database} to {target}"):
        if not settings.database.exists():
            raise click.ClickException(f"There is no database at {settings.database}: check KIBITZ_DATA_DIR.")
        if not path or path.endswith("/") or target.is_dir():
            target /= f"kibitz-{_now()}.db"
        elif keep:
            raise click.UsageError("--keep needs PATH to be a folder. End a new one with a slash.")
        elif target.exists():
            raise click.ClickException(f"{target} exists already: name a new file, or a folder.")
        with contextlib.closing(connect(settings.database)) as db:
            check_integrity(db)  # Or copies of a damaged database would push out the good ones.
            copy_database(db, target)
        _flush(target.parent)
        click.echo(f"Backed up to {target}")
        if keep:
            others = sorted(set(target.parent.glob(_NUMBERED)) - {target}, reverse=True)
            for old in others[keep - 1 :]:
                old.unlink()


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, readable=False, path_type=Path))
@click.option("--resume", is_flag=True, help="Answer what was waiting in FILE. Only if no bot has run since.")
def restore(file: Path, resume: bool) -> None:
    """Put a backup in the database's place. The database that it replaces is kept."""
    settings = load_settings()
    data_dir, database = settings.data_dir, settings.database
    with (
        sole_process(data_dir, "run"),
        sole_process(data_dir, "chat"),
        _explained(f"Cannot restore {file}, and nothing was changed"),
        tempfile.TemporaryDirectory(dir=data_dir) as scratch,
    ):
        staged = Path(scratch, database.name)
        _copy_files(file, staged)
        with contextlib.closing(connect(staged)) as db:
            check_integrity(db)
            if not {"inbox", Migrations.migrations_table} <= set(db.table_names()):
                raise sqlite3.DatabaseError("it is not a kibitz database")
            pending_migrations(db, file)
            db.execute("PRAGMA journal_mode=DELETE")
            if not resume:
                _drop_unfinished(db)
        _flush(staged)
        kept = _set_aside(database)
        staged.replace(database)
        _flush(data_dir)
    click.echo(f"Restored {file}." + (f" The database that it replaced is kept as {kept}" if kept else ""))


def check_integrity(db: Database) -> None:
    if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(f"it is damaged: {verdict.splitlines()[-1]}")


def _drop_unfinished(db: Database) -> None:
    """What was waiting when the backup was made has been answered since, and must not be again."""
    from adapters.discord.catchup import PREFIX

    with db.atomic():
        for (id,) in db.execute("SELECT id FROM inbox WHERE message NOT NULL").fetchall():
            close_entry(db, id)
        db.execute("DELETE FROM outbox")
        # From these bookmarks, Discord's catch-up would read and answer everything since the backup.
        db.execute("DELETE FROM marks WHERE name GLOB ?", [f"{PREFIX}*"])


def _set_aside(database: Path) -> Path | None:
    """Keep a copy, and leave no log behind that SQLite would replay into the next database."""
    kept = None
    if database.exists():
        try:
            with contextlib.closing(connect(database)) as db:
                db.execute("PRAGMA journal_mode=DELETE")  # Takes in the log, unless anyone has it open.
        except sqlite3.DatabaseError as error:  # A damaged one is kept as it is.
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise click.ClickException(f"Another program has {database} open: stop it first.") from None
        (folder := database.with_name("backups")).mkdir(mode=0o700, exist_ok=True)
        handle, name = tempfile.mkstemp(".db", f"replaced-{_now()}-", folder)
        os.close(handle)
        _copy_files(database, kept := Path(name))
        _flush(kept)
    for suffix in ("-wal", "-shm", "-journal"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)
    return kept


def _copy_files(source: Path, target: Path) -> None:
    """A database that was copied from a running bot has its latest writes in a log beside it."""
    for suffix in ("", "-wal") if Path(f"{source}-wal").exists() else ("",):
        Path(f"{target}{suffix}").touch(mode=0o600)
        shutil.copyfile(f"{source}{suffix}", f"{target}{suffix}")


def _flush(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def _now() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}"


@contextlib.contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise click.ClickException(f"{what}: {error}.") from None
