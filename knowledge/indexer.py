"""Embeds and stores documents, and finishes what a kill or a change of model left undone."""

import asyncio
import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from knowledge import catalogue, drafts
from knowledge.catalogue import Entry
from knowledge.chunker import Passage, chunk
from knowledge.documents import Omission
from knowledge.embedding import Embedder
from knowledge.errors import KnowledgeError
from knowledge.storage import Storage
from knowledge.terms import terms

log = logging.getLogger(__name__)

PASSAGES_AT_ONCE = 24

Progress = Callable[[int, int], object]  # Called with the passages done and their total. It must not block.


@dataclass(frozen=True, slots=True)
class Added:
    outcome: drafts.Outcome
    entry: Entry  # When unchanged, the document that already holds the text, perhaps under another title.
    embedded: int  # Sentences given to the model; the others' vectors were there already.
    omissions: tuple[Omission, ...] = ()


@dataclass(slots=True)
class _Job:
    task: asyncio.Task[Entry] = field(init=False)
    watchers: list[Progress] = field(default_factory=list)
    embedded: int = 0


class Indexer:
    def __init__(self, storage: Storage, embedder: Embedder) -> None:
        self._storage = storage
        self._embedder = embedder
        self._jobs: dict[int, _Job] = {}

    async def add(self, draft: drafts.Draft, sections: str, progress: Progress | None) -> Added:
        version, outcome = await self._storage.write(drafts.stage, draft, sections)
        job = self._job(version)
        if progress:
            job.watchers.append(progress)
        try:
            entry = await asyncio.shield(job.task)
        except KnowledgeError:
            await self._storage.write(drafts.abandon, version)
            await self.erase_retired()
            raise
        finally:
            if progress:
                job.watchers.remove(progress)
        return Added(outcome, entry, 0 if outcome == "unchanged" else job.embedded)

    async def catch_up(self) -> None:
        """Nobody is waiting to hear of a failure here, so what fails is kept for the next time."""
        await self.erase_retired()
        failed: list[int] = []
        while unfinished := await self._storage.read(drafts.unfinished, self._embedder.name, failed):
            version = await self._storage.write(drafts.restage, unfinished, self._embedder.name)
            try:
                await asyncio.shield(self._job(version).task)
            except KnowledgeError as error:
                if error.key != "library.superseded":
                    # This raises, and ends the round, if the model is at fault and not the document.
                    await self._embedder.embed(["test"], question=False)
                    entry, _ = await self._storage.read(drafts.status, version)
                    log.error("document %d could not be indexed: %s", entry.id, error.values)
                    failed.append(entry.id)

    async def erase_retired(self) -> None:
        while await self._storage.read(drafts.has_retired):
            await self._storage.write(drafts.erase_some)

    async def close(self) -> None:
        tasks = [job.task for job in self._jobs.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _job(self, version: int) -> _Job:
        """The one job for a version, which outlives a caller that is cancelled."""
        if version not in self._jobs:
            job = self._jobs[version] = _Job()
            job.task = asyncio.create_task(self._index(version, job))
            job.task.add_done_callback(lambda _: self._jobs.pop(version))
        return self._jobs[version]

    async def _index(self, version: int, job: _Job) -> Entry:
        entry, live = await self._storage.read(drafts.status, version)
        if not live:
            title, sections = entry.title, await self._storage.read(drafts.sections, version)
            passages = await asyncio.to_thread(lambda: chunk(catalogue.unpack(title, sections)))
        while not live:
            start = entry.passages
            batch = passages[start : start + PASSAGES_AT_ONCE]
            rows = await self._rows(entry, batch, job)
            entry, live = await self._storage.write(drafts.append, version, start, rows, len(passages))
            for watcher in job.watchers:
                asyncio.get_running_loop().call_soon(watcher, entry.passages, len(passages))
        await self.erase_retired()
        return entry

    async def _rows(
        self, entry: Entry, batch: Sequence[Passage], job: _Job
    ) -> list[tuple[Passage, list[drafts.Row]]]:
        views = [passage.views() for passage in batch]
        digests = {
            view.meaning: self._digest(entry.collection, view.meaning) for each in views for view in each
        }
        vectors = await self._storage.read(drafts.known_vectors, list(digests.values()))
        if missing := [text for text, digest in digests.items() if digest not in vectors]:
            embedded = await self._embedder.embed(missing, question=False)
            for text, vector in zip(missing, embedded.astype(np.float16), strict=True):
                vectors[digests[text]] = vector.tobytes()
            job.embedded += len(missing)

        def row(meaning: str, words: str) -> drafts.Row:
            return digests[meaning], vectors[digests[meaning]], terms(words).tobytes()

        return await asyncio.to_thread(
            lambda: [
                (passage, [row(*view) for view in each]) for passage, each in zip(batch, views, strict=True)
            ]
        )

    def _digest(self, collection: str, text: str) -> int:
        # With the collection in it, the work saved cannot tell anyone what another chat has stored.
        key = f"{collection}\n{self._embedder.name}\n{text}".encode()
        return int.from_bytes(hashlib.blake2b(key, digest_size=8).digest(), signed=True)
