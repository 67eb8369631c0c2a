"""Putting notes, files and web pages on a shelf, the same way from a chat and from the command line."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from knowledge.documents import Document, Section
from knowledge.errors import KnowledgeError
from knowledge.fetch import Fetcher
from knowledge.indexer import Added, Progress
from knowledge.library import Entry, Shelf
from knowledge.naming import NOTE, is_page
from knowledge.readers import read_file, read_text
from knowledge.terms import fold

Work = tuple[str, Callable[["Feeder"], Awaitable[Added]]]  # A name to show, and what adds it.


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
        source = NOTE + (fold(title) or secrets.token_hex(8))
        return await self._add(document, title, source, link)

    async def answer(self, question: str, answer: str, title: str, link: str = "") -> Added:
        document = Document(title, (Section((question,), answer),))
        return await self._add(document, "", NOTE + fold(question), link)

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
