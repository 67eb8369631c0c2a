"""Adding documents from a terminal: a progress bar, a line for each, and on past a bad one."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

import click

from bot.kb_scope import in_words
from core.language import say
from knowledge.errors import KnowledgeError
from knowledge.feeding import Feeder, Work
from knowledge.fetch import Fetcher
from knowledge.library import Added, Shelf
from knowledge.naming import is_url
from knowledge.readers import is_supported
from knowledge.readers.limits import check_size

_OUTCOMES = {"added": "added as", "replaced": "replaced", "unchanged": "skipped, the same as"}
_UNLISTED = (".", "~$", "__MACOSX")  # Hidden files, and what Office and macOS leave beside real ones.


def files_under(path: str) -> list[str]:
    """What to add for one argument. A file or URL stands for itself."""
    if not path or not Path(path).is_dir():
        return [path]
    files: list[Path] = []
    unreadable: list[OSError] = []
    for folder, inner, names in os.walk(path, onerror=unreadable.append):
        inner[:] = sorted(name for name in inner if not name.startswith(_UNLISTED))
        files += (Path(folder, name) for name in sorted(names) if not name.startswith(_UNLISTED))
    wanted = [str(file) for file in files if is_supported(file.name) and file.is_file()]
    if len(wanted) < len(files):
        click.echo(f"{path}: files of other types left out: {len(files) - len(wanted)}", err=True)
    return wanted + [error.filename for error in unreadable] or [path]


def source_of(name: str) -> str:
    """The whole path, so that two folders' files of one name are two documents."""
    return click.format_filename(os.path.realpath(name))


async def add_path(feeder: Feeder, name: str) -> Added:
    if is_url(name):
        return await feeder.page(name)
    return await feeder.file(source_of(name), await asyncio.to_thread(_read, Path(name)))


def _read(path: Path) -> bytes:
    check_size(path.stat().st_size)
    if path.is_dir() and os.access(path, os.R_OK):
        raise KnowledgeError("kb.empty_folder")
    return path.read_bytes()


async def feed(shelf: Shelf, works: Sequence[Work]) -> int:
    """Return how many failed."""
    from rich.console import Console
    from rich.progress import Progress

    console, fetcher, failures = Console(stderr=True), Fetcher(), 0
    bar = Progress(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)
    task, finished = bar.add_task("Indexing", total=len(works)), 0
    feeder = Feeder(
        shelf,
        fetcher,
        "the operator",
        lambda done, total: bar.update(task, completed=finished + done / total),
    )
    try:
        for finished, (name, work) in enumerate(works):
            bar.update(task, completed=finished)
            try:
                with bar:
                    added = await work(feeder)
            except (KnowledgeError, OSError) as error:
                failures += 1
                cause = in_words(error) if isinstance(error, KnowledgeError) else error.strerror
                click.echo(f"{click.format_filename(name)}: {cause}", err=True)
            else:
                outcome = f"{_OUTCOMES[added.outcome]} #{added.entry.id} {added.entry.title}"
                click.echo(f"{click.format_filename(name)}: {outcome}")
                for omission in added.omissions:
                    words = say("en", omission.key, which=omission.which)
                    click.echo(f"{click.format_filename(name)}: {words}", err=True)
    finally:
        await fetcher.close()
    return failures
