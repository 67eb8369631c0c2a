"""Finds the passages that answer a question, or none."""

import asyncio
import json
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlite_utils import Database

from knowledge import catalogue, gate
from knowledge.background import Background, Meaning
from knowledge.chunker import width
from knowledge.embedding import Embedder
from knowledge.errors import KnowledgeError
from knowledge.index import Index, Indexes
from knowledge.ranking import weigh
from knowledge.storage import Storage
from knowledge.terms import encodable
from knowledge.upkeep import RETRY_SECONDS, Upkeep

log = logging.getLogger(__name__)

LONGEST_QUERY = 1000
LONGEST_FOLLOW_UP = 120  # A longer message says for itself what it is about.
PATIENCE_SECONDS = 8


@dataclass(frozen=True, slots=True)
class Hit:
    text: str
    title: str
    heading: str  # "Outer › Inner", or empty.
    page: int | None
    url: str
    source: str
    score: float


class Search:
    def __init__(self, storage: Storage, embedder: Embedder, upkeep: Upkeep) -> None:
        self._storage = storage
        self._embedder = embedder
        self._upkeep = upkeep
        self._retry_at = 0.0
        self.indexes = Indexes(storage, embedder.name)

    async def find(
        self, readable: Sequence[str], query: str, k: int, context: str, gated: bool, wait: bool
    ) -> list[Hit]:
        texts = [encodable(text.strip()[:LONGEST_QUERY]) for text in (query, context) if text.strip()]
        if texts and width(texts[0]) > LONGEST_FOLLOW_UP:
            del texts[1:]
        hits: list[Hit] = []
        for _ in range(2):  # Once more if a document was replaced under the search.
            if not texts or not (indexes := await self._indexes(readable, wait)):
                return []
            scores = await self._score(indexes, texts, k, gated, wait)
            hits = await self._storage.read(_hits, readable, scores) if scores else []
            if len(hits) == len(scores):
                break
        return hits

    async def _score(
        self, indexes: Sequence[Index], texts: Sequence[str], k: int, gated: bool, wait: bool
    ) -> dict[int, float]:
        if wait:
            meanings = await self._embed(await asyncio.shield(self._upkeep.load()), indexes, texts)
            return await asyncio.to_thread(_choose, indexes, texts, meanings, k, gated)
        if gated and not self._embedder.ready:
            self._upkeep.load()
            if scores := await asyncio.to_thread(_choose, indexes, texts, None, k, gated):
                return scores
        meanings = await self._try_embed(indexes, texts)  # Better a few seconds late than a miss.
        return await asyncio.to_thread(_choose, indexes, texts, meanings, k, gated)

    async def _indexes(self, readable: Sequence[str], wait: bool) -> list[Index]:
        indexes = await self.indexes.get(await self._storage.read(catalogue.revisions, readable))
        if any(index.vectors is None for index in indexes):
            if wait:
                await asyncio.shield(self._upkeep.catch_up())
                return await self._indexes(readable, wait=False)
            self._upkeep.resume()
        return indexes

    async def _embed(
        self, background: Background, indexes: Sequence[Index], texts: Sequence[str]
    ) -> list[Meaning] | None:
        """None where the documents' vectors are another model's."""
        if any(index.vectors is None or index.vectors.shape[1] != background.dimensions for index in indexes):
            return None
        return [background.meaning(vector) for vector in await self._embedder.embed(texts, question=True)]

    async def _try_embed(self, indexes: Sequence[Index], texts: Sequence[str]) -> list[Meaning] | None:
        if time.monotonic() < self._retry_at:
            return None
        background = await self._upkeep.loaded(PATIENCE_SECONDS)
        if not background:
            return None
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                return await self._embed(background, indexes, texts)
        except (KnowledgeError, TimeoutError):
            log.warning("the embedding model is not answering; searching by keywords for %d s", RETRY_SECONDS)
            self._retry_at = time.monotonic() + RETRY_SECONDS
            return None


def _choose(
    indexes: Sequence[Index], texts: Sequence[str], meanings: Sequence[Meaning] | None, k: int, gated: bool
) -> dict[int, float]:
    """Scores by passage id."""
    asked, *context = (
        weigh(indexes, text, meanings[at] if meanings else None) for at, text in enumerate(texts)
    )
    chosen = gate.fitted(bool(meanings)).choose(texts[0], asked, context[0] if context else None, k, gated)
    ids = np.concatenate([index.passages for index in indexes])
    return {int(ids[at]): score for at, score in chosen.items() if meanings or score > 0}


def _hits(db: Database, readable: Sequence[str], scores: dict[int, float]) -> list[Hit]:
    """Scope is checked again here: a document may have been removed or unlinked during the search."""
    rows = db.execute(
        """SELECT p.id, text, title, heading, page, url, source
           FROM kb_passages p CROSS JOIN kb_documents USING (version)
           WHERE p.id IN (SELECT value FROM json_each(?))
           AND state = 'live' AND collection IN (SELECT value FROM json_each(?))""",
        [json.dumps(list(scores)), catalogue.visible(db, readable)],
    )
    found = {id: row for id, *row in rows}
    return [Hit(*found[id], score=score) for id, score in scores.items() if id in found]  # type: ignore[misc]
