"""All the knowledge of one installation. Chats reach it only through a `Shelf`."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from knowledge import catalogue, clustering
from knowledge.catalogue import EVERYONE, Entry, rename_collection
from knowledge.embedding import Embedder, Vectors
from knowledge.embedding.local import LocalEmbedder
from knowledge.indexer import Added, Indexer
from knowledge.links import Link
from knowledge.search import Hit, Search
from knowledge.settings import KnowledgeSettings
from knowledge.shelf import Shelf
from knowledge.storage import Storage
from knowledge.upkeep import Upkeep

__all__ = ["EVERYONE", "Added", "Entry", "Hit", "Library", "Link", "Shelf", "rename_collection"]

SAME_QUESTION = 0.55  # From 0, as alike as any two messages, to 1, identical.


class Library:
    def __init__(self, storage: Storage, settings: KnowledgeSettings, cache_dir: Path) -> None:
        self._storage = storage
        self._embedder = _embedder(settings, cache_dir)
        self._indexer = Indexer(storage, self._embedder)
        self._upkeep = Upkeep(self._embedder, self._indexer)
        self._search = Search(storage, self._embedder, self._upkeep)

    async def start(self) -> None:
        """Load the model if there is any knowledge, and resume unfinished work, both in the background."""
        if await self._storage.read(catalogue.has_knowledge):
            self._upkeep.load()
        self._upkeep.resume()

    async def close(self) -> None:
        await self._upkeep.close()
        await self._indexer.close()
        await self._embedder.close()

    def shelf(self, readable: Sequence[str], own: str) -> Shelf:
        """`readable` runs from the widest audience to the narrowest."""
        collections = tuple(dict.fromkeys((*readable, own)))
        return Shelf(collections, own, self._storage, self._indexer, self._search, self._embedder.name)

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector a text. Loads the model if need be."""
        return await self._embedder.embed(texts, question=True) if texts else np.zeros((0, 0), np.float32)

    async def cluster(self, texts: Sequence[str]) -> list[list[int]]:
        """The positions of texts that mean the same, largest group first."""
        if not texts:
            return []
        baseline = (await asyncio.shield(self._upkeep.load())).baseline
        return await clustering.cluster(await self.embed(texts), baseline + SAME_QUESTION * (1 - baseline))

    async def check(self) -> str:
        """Try the model and describe it, or raise a KnowledgeError."""
        vectors = await self.embed(["test"])
        return f"{self._embedder.name}, {vectors.shape[1]} dimensions"


def _embedder(settings: KnowledgeSettings, cache_dir: Path) -> Embedder:
    if settings.embedding_url:
        from knowledge.embedding.service import ServiceEmbedder

        return ServiceEmbedder(settings)
    return LocalEmbedder(settings.embedding_model, cache_dir, settings.embedding_threads)
