"""`kibitz kb`: the knowledge base from the command line, also while the bot runs."""

import json
import sys
import textwrap
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import click

from bot.kb_feeding import add_path, feed, files_under, source_of
from bot.kb_scope import on_shelf
from core.access import TERMINAL
from core.sources import title_of
from knowledge import feeding
from knowledge.export import as_markdown, day_added, export
from knowledge.feeding import Feeder
from knowledge.library import EVERYONE, Entry, Hit, Shelf
from knowledge.naming import is_called, origin

_HOW_TO_SHARE = (
    "Only the terminal chat knows this. To share it, add it again with --everyone, "
    "or with --chat ID for one chat."
)


@click.group()
def kb() -> None:
    """Manage and search the knowledge base.

    Each command works on the terminal chat's knowledge, unless given --everyone or --chat.
    """


@kb.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@on_shelf
async def add(shelf: Shelf, paths: tuple[str, ...]) -> None:
    """Add files, folders and URLs, and return when all is indexed."""
    names = dict.fromkeys(name for path in paths for name in files_under(path))
    failures = await feed(shelf, [(name, partial(add_path, name=name)) for name in names])
    if shelf.own == TERMINAL.chat and failures < len(names):
        click.echo(_HOW_TO_SHARE)
    if failures:
        raise click.ClickException(f"{failures} of {len(names)} could not be added.")


@kb.command()
@click.argument("query", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line a query.")
@click.option(
    "-k", "count", type=click.IntRange(1), default=4, show_default=True, help="Most passages to show."
)
@click.option("--ungated", is_flag=True, help="Show the best passages even if none seems relevant.")
@on_shelf
async def search(shelf: Shelf, query: tuple[str, ...], as_json: bool, count: int, ungated: bool) -> None:
    """Search as the bot does. Without QUERY, read one a line from standard input."""
    typed = (line.decode("utf-8-sig", "replace").rstrip("\r\n") for line in sys.stdin.buffer)
    for line in [" ".join(query)] if query else typed:
        hits = await shelf.search(line, k=count, gated=not ungated, wait=True)
        click.echo(_as_json(line, hits) if as_json else _as_text(hits))


@kb.command("list")
@on_shelf
async def list_documents(shelf: Shelf) -> None:
    """List the documents."""
    click.echo(
        _listing(await shelf.documents()) or "There are no documents. Add some with `kibitz kb add PATH`."
    )


@kb.command()
@click.argument("name")
@on_shelf
async def show(shelf: Shelf, name: str) -> None:
    """Print a document, named by its number, title, path or URL."""
    entry = await _chosen(shelf, name)
    click.echo(f"{_listing([entry])}\n\n{as_markdown(await shelf.read(entry))}")


@kb.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@on_shelf
async def remove(shelf: Shelf, names: tuple[str, ...]) -> None:
    """Remove documents, named by their numbers, whole titles, paths or URLs."""
    for entry in dict.fromkeys([await _chosen(shelf, name, exactly=True) for name in names]):
        await shelf.remove(entry)
        click.echo(f"Removed #{entry.id} {entry.title}")


@kb.command()
@click.argument("name", required=False)
@on_shelf
async def refresh(shelf: Shelf, name: str | None) -> None:
    """Fetch a web page again, or all of them."""
    entries = [await _chosen(shelf, name)] if name else await feeding.pages(shelf)
    if not entries:
        click.echo("No document here came from a URL. To update a file, add it again.")
        return
    works = [(entry.source, partial(Feeder.refresh, entry=entry)) for entry in entries]
    if failures := await feed(shelf, works):
        raise click.ClickException(
            f"{failures} of {len(entries)} could not be refreshed and were left as they were."
        )


@kb.command("export")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), default="knowledge.zip")
@on_shelf
async def export_documents(shelf: Shelf, file: Path) -> None:
    """Write the documents to a new ZIP file, as Markdown."""
    _create(file, await export(shelf))
    click.echo(f"Wrote {file}. Documents: {await shelf.count()}.")


def _create(file: Path, content: bytes) -> None:
    try:
        with file.open("xb") as stream:
            stream.write(content)
    except OSError as error:
        raise click.ClickException(f"Cannot write {file}: {error.strerror}. Name another file.") from None


async def _chosen(shelf: Shelf, name: str, exactly: bool = False) -> Entry:
    for spelling in (name, source_of(name)):
        found = await shelf.find(spelling)
        if len(found) == 1 and (not exactly or is_called(found[0], spelling)):
            return found[0]
        if found:
            raise click.ClickException(f"Give the number of the one that you mean:\n{_listing(found)}")
    raise click.ClickException(f"Nothing is called {name}. `kibitz kb list` shows what there is.")


def _listing(entries: Iterable[Entry]) -> str:
    return "\n".join(
        f"#{entry.id} {entry.title}\n    {entry.source if origin(entry) else 'a note'}, "
        f"added by {entry.added_by} on {day_added(entry)} for "
        f"{'every chat' if entry.collection == EVERYONE else entry.collection}"
        for entry in entries
    )


def _as_json(query: str, hits: list[Hit]) -> bytes:
    fields = ("source", "title", "heading", "page", "url", "text", "score")
    found = [{field: getattr(hit, field) for field in fields} for hit in hits]
    return json.dumps({"query": query, "hits": found}, ensure_ascii=False).encode(errors="replace")


def _as_text(hits: list[Hit]) -> str:
    blocks = (f"{title_of(hit)} ({hit.score:.2f})\n{textwrap.indent(hit.text, '    ')}\n" for hit in hits)
    return "\n".join(blocks) or "Nothing relevant was found."
