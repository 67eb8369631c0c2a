"""`kibitz doctor`: everything that could keep the bot quiet, each failure with its fix."""

import asyncio
import contextlib
import os
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

import click
from sqlite_utils import Database

from bot.backup import check_integrity
from bot.checks import FALLBACK_MODEL, MAIN_MODEL, Caution, check_model, check_platforms, show
from bot.lock import is_running
from bot.logs import start_logging
from bot.owner import NO_PLATFORM
from bot.settings import Settings, environment, load_settings, misspelt, refuse_socks_proxy
from core.access import owners
from core.errors import ConfigurationError
from core.mcp.servers import McpServers
from core.migrations import pending_migrations
from core.platform import Finding
from core.store import Store, connect
from knowledge.errors import KnowledgeError
from knowledge.library import Library

LEAST_FREE_MEGABYTES = 200


@click.command()
def doctor() -> None:
    """Check everything that could keep the bot quiet. It is safe while the bot runs."""
    sys.exit(0 if asyncio.run(_examine()) else 1)


async def _examine() -> bool:
    try:
        variables = environment()
        for name, advice in misspelt(variables).items():
            show(Caution(name, True, advice))
        refuse_socks_proxy()
        settings = load_settings(variables)
    except ConfigurationError as error:
        show(Finding("Settings", False, str(error)))
        return False
    start_logging("debug" if settings.log_level == "debug" else "critical", settings.secrets)
    checks = {
        "Platforms": _platforms,
        "Model": _models,
        "Disk": _disks,
        "Database": _database,
        "Embeddings": _embeddings,
        "MCP servers": _mcp_servers,
    }
    failures = 0
    for subject, check in checks.items():
        try:
            async for finding in check(settings):
                show(finding)
                failures += not finding.ok
        except ConfigurationError as error:
            show(Finding(subject, False, str(error)))
            failures += 1
    click.echo(f"\nChecks that failed: {failures}." if failures else "\nAll is well.")
    return not failures


async def _platforms(settings: Settings) -> AsyncIterator[Finding]:
    findings = await check_platforms(settings, may_poll=not is_running(settings.data_dir, "run"))
    if not findings:
        raise ConfigurationError(NO_PLATFORM)
    for finding in findings:
        yield finding


async def _models(settings: Settings) -> AsyncIterator[Finding]:
    if main := settings.main_endpoint():
        yield await check_model(settings, main, MAIN_MODEL)
    else:
        yield Caution("Model", True, "None is set, so the bot only quotes passages. Run `kibitz setup`.")
    if fallback := settings.fallback_endpoint():
        yield await check_model(settings, fallback, FALLBACK_MODEL)


async def _disks(settings: Settings) -> AsyncIterator[Finding]:
    yield _disk("Data folder", settings.data_dir, "KIBITZ_DATA_DIR")
    yield _disk("Cache folder", settings.cache_dir, "KIBITZ_CACHE_DIR")


def _disk(subject: str, folder: Path, setting: str) -> Finding:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"probe")
            os.fsync(probe.fileno())
    except OSError as error:
        return Finding(subject, False, f"Cannot write to {folder} ({error.strerror}): check {setting}.")
    free = shutil.disk_usage(folder).free >> 20
    if free < LEAST_FREE_MEGABYTES:
        return Finding(subject, False, f"{folder} has only {free} MB free: make room, or change {setting}.")
    return Finding(subject, True, f"{folder} has {free:,} MB free.")


async def _database(settings: Settings) -> AsyncIterator[Finding]:
    """Only reads: a migration here would change the tables under a running bot."""
    path = settings.database
    try:
        if not path.exists():
            yield Finding("Database", True, "There is none yet. The first start makes it.")
            return
        with contextlib.closing(connect(path)) as db:
            check_integrity(db)
            outdated = pending_migrations(db, path)
            unclaimed = not outdated and not owners(db)
    except (OSError, sqlite3.OperationalError) as error:
        yield Finding("Database", False, f"Cannot read {path} ({error}): check its owner and the disk.")
    except sqlite3.Error as error:
        yield Finding("Database", False, f"{path}: {error}. Stop the bot and run `kibitz restore BACKUP`.")
    else:
        update = " The next start updates it." if outdated else ""
        yield Finding("Database", True, f"{path} is sound.{update}")
        if unclaimed:
            yield Caution("Owner", True, "Nobody can approve chats or get alerts. Run `kibitz claim-code`.")


async def _embeddings(settings: Settings) -> AsyncIterator[Finding]:
    store = Store(Database(sqlite3.connect(":memory:", check_same_thread=False), execute_plugins=False))
    library = Library(store, settings, settings.cache_dir)
    try:
        yield Finding("Embeddings", True, await library.check())
    except KnowledgeError as error:
        if settings.embedding_url:
            fix = "Check KIBITZ_EMBEDDING_URL and KIBITZ_EMBEDDING_KEY."
        else:
            fix = "Check KIBITZ_EMBEDDING_MODEL and the network."
        cause = error.values.get("reason", error)
        yield Finding("Embeddings", False, f"{cause}. {fix}")
    finally:
        await library.close()
        await store.close()


async def _mcp_servers(settings: Settings) -> AsyncIterator[Finding]:
    servers = McpServers(settings)
    try:
        for finding in await servers.diagnose():
            yield finding
    finally:
        await servers.close()
