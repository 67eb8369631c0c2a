"""Work that nobody waits for: loading the model, and finishing what was left undone."""

import asyncio
import logging
import time

from knowledge.background import Background
from knowledge.embedding import Embedder
from knowledge.errors import KnowledgeError
from knowledge.indexer import Indexer

log = logging.getLogger(__name__)

RETRY_SECONDS = 30


class Upkeep:
    def __init__(self, embedder: Embedder, indexer: Indexer) -> None:
        self._embedder = embedder
        self._indexer = indexer
        self._background: Background | None = None
        self._loading: asyncio.Task[Background] | None = None
        self._loading_since = 0.0
        self._catching_up: asyncio.Task[None] | None = None
        self._resuming: asyncio.Task[None] | None = None

    def load(self) -> asyncio.Task[Background]:
        """Start loading the model, unless it is loaded or loading."""
        task = self._loading
        if not task or (task.done() and self._needs_loading(task)):
            task = self._loading = asyncio.create_task(self._load())
            task.add_done_callback(_log_failure)
            self._loading_since = time.monotonic()
        return task

    async def loaded(self, patience: float) -> Background | None:
        """`patience` counts from when loading began, so a download does not hold up every question."""
        task = self.load()
        if not task.done() and (left := self._loading_since + patience - time.monotonic()) > 0:
            await asyncio.wait([task], timeout=left)
        return task.result() if task.done() and not task.exception() else None

    def catch_up(self) -> asyncio.Task[None]:
        if not self._catching_up or self._catching_up.done():
            self._catching_up = asyncio.create_task(self._indexer.catch_up())
            self._catching_up.add_done_callback(_log_failure)
        return self._catching_up

    def resume(self) -> None:
        """Catch up, however long it takes the model or the disk to work again."""
        if not self._resuming or self._resuming.done():
            self._resuming = asyncio.create_task(self._resume())

    async def close(self) -> None:
        tasks = [task for task in (self._resuming, self._loading, self._catching_up) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _needs_loading(self, last: asyncio.Task[Background]) -> bool:
        if last.exception():
            return time.monotonic() > self._loading_since + RETRY_SECONDS
        return not self._embedder.ready

    async def _resume(self) -> None:
        while True:
            await asyncio.wait([task := self.catch_up()])
            if not task.exception():
                return
            await asyncio.sleep(RETRY_SECONDS)

    async def _load(self) -> Background:
        if self._background:
            await self._embedder.embed(["test"], question=True)
        else:
            self._background = await Background.measure(self._embedder)
        return self._background


def _log_failure(task: asyncio.Task[object]) -> None:
    error = None if task.cancelled() else task.exception()
    if isinstance(error, KnowledgeError):
        log.warning("searching by keywords alone for now: %s", error.values.get("reason", error.key))
    elif error:
        log.error("upkeep of the knowledge base failed", exc_info=error)
