"""Putting notes, files and web pages on a shelf, the same way from a chat and from the command line."""

import asyncio
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from knowledge.documents import Document, Section
from knowledge.errors import KnowledgeError
from knowledge.fetch import Fetcher
from knowledge.indexer import Added, Progress
from knowledge.library import Entry, Shelf
from knowledge.readers import read_file, read_text
from knowledge.terms import fold

_URL = re.compile(r"https?://\S+", re.IGNORECASE)
_NOTE = "note:"


def is_url(text: str) -> bool:
    return bool(_URL.fullmatch(text))


def is_page(entry: Entry) -> bool:
    """Whether it can be fetched again. Other documents' `url` is that of a chat message."""
    return is_url(entry.source)


def origin(entry: Entry) -> str:
    """Its URL or file name, but not the operator's folders. A note has none."""
    if entry.source.startswith(_NOTE):
        return ""
    return entry.url if is_page(entry) else entry.source.rpartition("/")[2]


def is_called(entry: Entry, name: str) -> bool:
    """`Shelf.find` also matches part of a title, which is too loose to remove a document by."""
    names = (str(entry.id), f"#{entry.id}", entry.title, entry.source, entry.url)
    return fold(name).strip() in map(fold, names)


async def pages(shelf: Shelf) -> list[Entry]:
    """What a refresh of everything fetches."""
    return [entry for entry in await shelf.documents() if is_page(entry) and shelf.may_change(entry)]


@dataclass(frozen=True, slots=True)
class Feeder:
    shelf: Shelf
    fetcher: Fetcher
    added_by: str
    progress: Progress | None = None

    async def note(self, text: str, title: str, first_words: str, link: str = "") -> Added:
        """A note replaces one that was given the same title. Without one it goes by `first_words`."""
        document = await asyncio.to_thread(read_text, text, first_words)
        source = _NOTE + (fold(title) or secrets.token_hex(8))
        return await self._add(document, title, source, link)

    async def answer(self, question: str, answer: str, title: str, link: str = "") -> Added:
        document = Document(title, (Section((question,), answer),))
        return await self._add(document, "", _NOTE + fold(question), link)

    async def file(
        self, source: str, data: bytes, media_type: str = "", title: str = "", link: str = ""
    ) -> Added:
        """`source` is the file's name or path."""
        return await self._add(await read_file(source, data, media_type), title, source, link)

    async def page(self, url: str, title: str = "") -> Added:
        download = await self.fetcher.get(url)
        document = await read_file(download.name, download.data, download.media_type)
        return await self._add(document, title, url.partition("#")[0], download.url)

    async def refresh(self, entry: Entry) -> Added:
        if not is_page(entry):
            raise KnowledgeError("kb.not_a_page")
        if not self.shelf.may_change(entry):
            raise KnowledgeError("kb.not_ours")
        # A staff channel may refresh the server's page, which must not become a copy of its own.
        keeper = replace(self, shelf=replace(self.shelf, own=entry.collection))
        return await keeper.page(entry.source, entry.title)

    async def _add(self, document: Document, title: str, source: str, url: str) -> Added:
        titled = replace(document, title=title or document.title)
        return await self.shelf.add(
            titled, source=source, url=url, added_by=self.added_by, progress=self.progress
        )


Work = tuple[str, Callable[[Feeder], Awaitable[Added]]]  # A name to show, and what adds it.
