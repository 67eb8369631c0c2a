"""Opening a library, and documents to put in it."""

import contextlib
import os
from pathlib import Path

import psutil

from core.store import Store, connect
from knowledge.documents import Document, Section
from knowledge.library import Library
from knowledge.schema import migrations
from knowledge.settings import KnowledgeSettings

CACHE_DIR = Path(os.environ.get("KIBITZ_CACHE_DIR", Path.home() / ".cache" / "kibitz"))


@contextlib.asynccontextmanager
async def opened(folder, **settings):
    """A library and its store. Opening a folder twice is what a second process or a restart does."""
    db = connect(folder / "kibitz.db")
    migrations.apply(db)
    store = Store(db)
    library = Library(store, KnowledgeSettings(**settings), CACHE_DIR)
    try:
        yield library, store
    finally:
        await library.close()
        await store.close()


def shelf_of(library, name="group"):
    return library.shelf([name], name)


def note(text, title="Note"):
    return Document(title, (Section((), text),))


def handbook(rules, last="The last rule is about zebras."):
    texts = [*(f"Rule {number} concerns item{number} and nothing else." for number in range(rules)), last]
    return Document(
        "Handbook", tuple(Section((f"Part {n}",), text, page=n + 1) for n, text in enumerate(texts))
    )


async def add(shelf, *texts):
    return [(await shelf.add(note(text), source=text)).entry for text in texts]


async def found(shelf, query, **options):
    return [hit.text for hit in await shelf.search(query, **{"wait": True, **options})]


def workers():
    children = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in children if "knowledge.embedding.worker" in child.cmdline()]
