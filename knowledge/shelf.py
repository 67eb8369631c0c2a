"""The library as one place sees it. Nothing here takes a collection to read or change."""

import asyncio
import hashlib
import time
from dataclasses import dataclass, replace

from knowledge import catalogue, links, naming
from knowledge.catalogue import EVERYONE, Entry
from knowledge.documents import Document
from knowledge.drafts import Draft
from knowledge.errors import KnowledgeError
from knowledge.indexer import Added, Indexer, Progress
from knowledge.links import Link
from knowledge.search import Hit, Search
from knowledge.storage import Storage


@dataclass(frozen=True, slots=True)
class Shelf:
    """Reads `readable`, what is linked to those, and `EVERYONE`. Adds to `own`."""

    readable: tuple[str, ...]  # Widest audience first.
    own: str
    _storage: Storage
    _indexer: Indexer
    _search: Search
    _model: str

    async def search(
        self, query: str, *, k: int = 4, context: str = "", gated: bool = True, wait: bool = False
    ) -> list[Hit]:
        """The best passages, or none if `gated` and nothing is relevant.

        `context` is the previous question or the quoted message. Without `wait`, keywords serve while the
        model loads or fails; with it, a failure is a KnowledgeError.
        """
        return await self._search.find(self.readable, query, k, context, gated, wait)

    async def has_documents(self) -> bool:
        return bool(await self._storage.read(catalogue.revisions, self.readable))

    async def add(
        self,
        document: Document,
        *,
        source: str,
        url: str = "",
        added_by: str = "",
        progress: Progress | None = None,
    ) -> Added:
        """Return once `document` can be found. It replaces the one of the same `source`."""
        if not any(section.text.strip() for section in document.sections):
            raise KnowledgeError("library.no_text")
        sections = await asyncio.to_thread(catalogue.pack, document)
        digest = await asyncio.to_thread(lambda: hashlib.sha256(sections.encode()).hexdigest())
        draft = Draft(self.own, source, document.title, url, added_by, time.time(), digest, self._model)
        return replace(await self._indexer.add(draft, sections, progress), omissions=document.omissions)

    async def count(self) -> int:
        return await self._storage.read(catalogue.count, self.readable)

    async def documents(self, offset: int = 0, limit: int | None = None) -> list[Entry]:
        """Oldest first."""
        return await self._storage.read(
            catalogue.entries, self.readable, offset, -1 if limit is None else limit
        )

    async def find(self, name: str) -> list[Entry]:
        """The documents that someone who types `name` may mean."""
        return await asyncio.to_thread(naming.matching, await self.documents(), name)

    async def read(self, entry: Entry) -> Document:
        """The whole text, as it was added."""
        stored = await self._storage.read(catalogue.text, self.readable, entry.id)
        if not stored:
            raise KnowledgeError("library.gone")
        return await asyncio.to_thread(catalogue.unpack, *stored)

    def may_change(self, entry: Entry) -> bool:
        return entry.collection in self.readable

    async def remove(self, entry: Entry) -> None:
        if not self.may_change(entry):
            raise KnowledgeError("library.for_everyone" if entry.collection == EVERYONE else "library.linked")
        if not await self._storage.write(catalogue.retire, entry.collection, entry.id):
            raise KnowledgeError("library.gone")
        self._search.indexes.drop(entry.collection)
        await self._indexer.erase_retired()

    async def link_code(self, label: str = "") -> str:
        """A code that another place can `link` with, once and soon. `label` names this place there."""
        return await self._storage.write(links.offer, self._linkable(), label)

    async def link(self, code: str, label: str = "") -> Link:
        return await self._storage.write(links.accept, self._linkable(), label, code)

    async def links(self) -> list[Link]:
        return await self._storage.read(links.of, self.readable[0])

    async def unlink(self, collection: str) -> None:
        """End the link with `collection`, for both sides."""
        await self._storage.write(links.cut, self.readable[0], collection)

    def _linkable(self) -> str:
        # The other side's audience is unknown, so a link could put a staff channel's documents before anyone.
        if self.own != self.readable[0] or self.own == EVERYONE:
            raise KnowledgeError("library.restricted")
        return self.own
