"""Documents as Markdown files, which can be read anywhere and added again."""

import asyncio
import io
import json
import re
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime

from knowledge.documents import Document
from knowledge.library import Entry, Shelf
from knowledge.naming import origin


def as_markdown(document: Document) -> str:
    return "\n\n".join(_blocks(document))


def day_added(entry: Entry) -> str:
    return datetime.fromtimestamp(entry.added_at, UTC).date().isoformat()


async def export(shelf: Shelf) -> bytes:
    """A ZIP file of everything that `shelf` reads."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for entry in await shelf.documents():
            await asyncio.to_thread(_write, archive, entry, await shelf.read(entry))
    return buffer.getvalue()


def _write(archive: zipfile.ZipFile, entry: Entry, document: Document) -> None:
    facts = {
        "title": entry.title,
        "source": origin(entry) or entry.url,
        "added_by": entry.added_by,
        "added": day_added(entry),
    }
    lines = "".join(
        f"{name}: {json.dumps(fact, ensure_ascii=False)}\n" for name, fact in facts.items() if fact
    )
    name = "-".join([str(entry.id), *re.findall(r"\w+", entry.title[:60])])
    archive.writestr(f"{name}.md", f"---\n{lines}---\n\n{as_markdown(document)}\n")


def _blocks(document: Document) -> Iterator[str]:
    above: tuple[str, ...] = ()
    for section in document.sections:
        path = section.headings
        for depth, heading in enumerate(path, 1):
            returns_to_it = depth == len(path) < len(above)
            if path[:depth] != above[:depth] or returns_to_it:
                yield f"{'#' * min(depth, 6)} {heading}"
        yield section.text
        above = path
