"""Finds the passages that answer a question, or none."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlite_utils import Database

from knowledge import catalogue
from knowledge.embedding import Embedder
from knowledge.index import Indexes
from knowledge.ranking import rank
from knowledge.storage import Storage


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
    def __init__(self, storage: Storage, embedder: Embedder) -> None:
        self._storage = storage
        self._embedder = embedder
        self.indexes = Indexes(storage, embedder.name)

    async def find(
        self, readable: Sequence[str], query: str, k: int, context: str, gated: bool, wait: bool
    ) -> list[Hit]:
        indexes = await self.indexes.get(await self._storage.read(catalogue.revisions, readable))
        if not indexes or not query.strip():
            return []
        vector = None
        if all(index.vectors is not None for index in indexes):
            vector = (await self._embedder.embed([query], question=True))[0]
        scores = await asyncio.to_thread(rank, indexes, query, vector)
        if gated and scores.max() < 0.5:
            return []
        ids = np.concatenate([index.passages for index in indexes])
        best = {int(ids[at]): float(scores[at]) for at in np.argsort(-scores)[:k]}
        return await self._storage.read(_hits, readable, best)


def _hits(db: Database, readable: Sequence[str], scores: dict[int, float]) -> list[Hit]:
    """Scope is checked again here: a document may have been removed or unlinked during the search."""
    rows = db.execute(
        """SELECT text, title, heading, page, url, source, p.id
           FROM kb_passages p CROSS JOIN kb_documents USING (version)
           WHERE p.id IN (SELECT value FROM json_each(?))
           AND state = 'live' AND collection IN (SELECT value FROM json_each(?))""",
        [json.dumps(list(scores)), catalogue.visible(db, readable)],
    )
    return sorted((Hit(*row[:-1], scores[row[-1]]) for row in rows), key=lambda hit: -hit.score)
