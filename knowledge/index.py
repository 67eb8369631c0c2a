"""A collection's vectors and keywords in memory. Each has its own, so no search touches another chat's."""

import asyncio
from collections import OrderedDict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlite_utils import Database

from knowledge.embedding import Vectors
from knowledge.storage import Storage
from knowledge.terms import Terms

MEMORY_BYTES = 64 << 20
ROWS_AT_ONCE = 2000

Row = tuple[int, bool, bytes, bytes]  # A sentence's passage, whether its heading asks, its vector and terms.
Numbers = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Index:
    """Sentences are numbered in order. The first of each passage is its heading."""

    passages: Numbers  # Their ids.
    starts: Numbers  # Each passage's first sentence.
    asks: NDArray[np.bool_]  # Whether a passage's heading is a question.
    owners: Numbers  # Each sentence's passage.
    lengths: Numbers  # Each sentence's number of terms.
    terms: Terms  # Every term as often as it occurs, sorted...
    places: NDArray[np.uint32]  # ...and the sentence that it occurs in.
    vectors: Vectors | None  # None while any document is still in another model's vectors.
    spans: Vectors  # The length of the sum of each passage's vectors.

    @property
    def size(self) -> int:
        vectors = 0 if self.vectors is None else self.vectors.nbytes
        return vectors + 2 * self.terms.nbytes + 4 * self.owners.nbytes + 2000


class Builder:
    """Takes rows a page at a time, so that loading needs little more memory than the result."""

    def __init__(self, embedded: bool) -> None:
        self._embedded = embedded
        self._passages: list[int] = []
        self._asks: list[bool] = []
        self._lengths: list[int] = []
        self._terms = bytearray()
        self._pages: deque[bytes] = deque()  # Of float16 vectors.
        self._widths: set[int] = set()

    def add(self, rows: Sequence[Row]) -> None:
        passages, asks, vectors, terms = zip(*rows, strict=True)
        self._asks += asks
        self._passages += passages
        self._lengths += (len(each) // 4 for each in terms)
        self._terms += b"".join(terms)
        if self._embedded:
            self._widths.update(map(len, vectors))
            self._pages.append(b"".join(vectors))

    def build(self) -> Index:
        passages, lengths = np.array(self._passages, np.int64), np.array(self._lengths, np.int64)
        first = np.diff(passages, prepend=-1) != 0
        starts = np.flatnonzero(first)
        # A term in the high half and its sentence in the low half, so that one sort in place orders both.
        pairs = np.frombuffer(self._terms, np.uint32).astype(np.uint64)
        pairs <<= np.uint64(32)
        pairs |= np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
        pairs.sort()
        vectors, spans = None, np.ones(len(starts), np.float32)
        if len(self._widths) == 1:
            vectors = self._widened().reshape(len(passages), -1)
            spans = np.array([np.linalg.norm(each.sum(axis=0)) for each in np.split(vectors, starts[1:])])
        places = pairs.astype(np.uint32)
        pairs >>= np.uint64(32)
        owners = np.cumsum(first) - 1
        asks = np.array(self._asks, np.bool_)[starts]
        return Index(
            passages[starts], starts, asks, owners, lengths, pairs.astype(np.uint32), places, vectors, spans
        )

    def _widened(self) -> Vectors:
        """numpy fills it without the GIL, whereas growing one buffer page by page stalls the event loop."""
        values, end = np.empty(sum(map(len, self._pages)) // 2, np.float32), 0
        while self._pages:
            page = np.frombuffer(self._pages.popleft(), np.float16)
            values[end : end + len(page)] = page
            end += len(page)
        return values


class Indexes:
    """Loads collections when they are searched, and drops the least recently used beyond `MEMORY_BYTES`."""

    def __init__(self, storage: Storage, model: str) -> None:
        self._storage = storage
        self._model = model
        self._loaded: OrderedDict[str, tuple[int, Index]] = OrderedDict()
        self._size = 0
        self._loading = asyncio.Lock()

    async def get(self, revisions: Mapping[str, int]) -> list[Index]:
        indexes = [await self._get(name, revision) for name, revision in sorted(revisions.items())]
        while self._size > MEMORY_BYTES and (oldest := next(iter(self._loaded))) not in revisions:
            self.drop(oldest)
        return [index for index in indexes if len(index.passages)]

    def drop(self, collection: str) -> None:
        if collection in self._loaded:
            self._size -= self._loaded.pop(collection)[1].size

    async def _get(self, collection: str, revision: int) -> Index:
        if not self._holds(collection, revision):
            async with self._loading:
                if not self._holds(collection, revision):
                    self.drop(collection)
                    index = await self._load(collection)
                    self._loaded[collection] = revision, index
                    self._size += index.size
        self._loaded.move_to_end(collection)
        return self._loaded[collection][1]

    def _holds(self, collection: str, revision: int) -> bool:
        return collection in self._loaded and self._loaded[collection][0] == revision

    async def _load(self, collection: str) -> Index:
        versions = await self._storage.read(_live_versions, collection)
        builder = Builder(embedded=all(model == self._model for _, model in versions))
        waiting = [(version, 0) for version, _ in reversed(versions)]
        while rows := await self._storage.read(_next_rows, waiting):
            await asyncio.to_thread(builder.add, rows)
        return await asyncio.to_thread(builder.build)


def _live_versions(db: Database, collection: str) -> list[tuple[int, str]]:
    query = "SELECT version, model FROM kb_documents WHERE collection = ? AND state = 'live' ORDER BY id"
    return db.execute(query, [collection]).fetchall()


def _next_rows(db: Database, waiting: list[tuple[int, int]]) -> list[Row]:
    """Whole passages, taken off `waiting`: versions, each with the last passage that has been read of it."""
    rows: list[Row] = []
    while waiting and len(rows) < ROWS_AT_ONCE:
        version, after = waiting.pop()
        for row in db.execute(
            """SELECT passage, substr(heading, -1) IN ('?', '？', '؟'), vector, terms
               FROM kb_passages JOIN kb_sentences ON passage = id
               WHERE version = ? AND id > ? ORDER BY id, kb_sentences.rowid""",
            [version, after],
        ):
            if len(rows) >= ROWS_AT_ONCE and row[0] != rows[-1][0]:
                waiting.append((version, rows[-1][0]))
                break
            rows.append(row)
    return rows
