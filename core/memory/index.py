"""The keyword index of a conversation, in blocks: cheap to add to, and to erase from for good."""

import asyncio
import json
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlite_utils import Database

from core.memory.lines import NEWEST, Line, hidden_up_to, newest_first, page_of, select
from core.memory.sieve import may_hold, most_promising, sieve_of
from core.memory.words import keywords
from core.store import Store

SIEVES_AT_ONCE = 250
MOST_BLOCKS = 100  # That one search reads.
USUAL_WORDS = 12
NEIGHBOUR_SHARE = 0.3  # An answer often lacks the words of the question before it.


class Block(NamedTuple):
    ids: NDArray[np.int64]
    terms: NDArray[np.uint32]
    places: NDArray[np.uint16]


class Matches(NamedTuple):
    """For each time that a wanted term occurs in a message."""

    ids: NDArray[np.int64]
    positions: NDArray[np.int64]  # Of the message in its block.
    terms: NDArray[np.int64]  # Which of the wanted ones.
    lengths: NDArray[np.int64]  # Of the message, in keywords.


def mark_stale(db: Database, conversation: str, ids: Sequence[int]) -> None:
    db.execute(
        "UPDATE recall_blocks SET sieve = NULL, ids = NULL, terms = NULL, places = NULL WHERE rowid IN"
        " (SELECT (SELECT rowid FROM recall_blocks WHERE conversation = ? AND last >= value"
        " ORDER BY last LIMIT 1) FROM json_each(?)) AND ids NOT NULL",
        [conversation, json.dumps(ids)],
    )


async def catch_up(store: Store, conversation: str, pause: float = 0) -> None:
    if await store.read(_unindexed, conversation):  # A read need not wait for a commit.
        while await store.write(_index_next, conversation):  # noqa: ASYNC110
            await asyncio.sleep(pause)


async def search(store: Store, conversation: str, words: set[str], before: int, count: int) -> list[int]:
    """The messages that match best by BM25, best first. Of equals, the newer wins."""
    await catch_up(store, conversation)
    wanted = np.unique(_hashes(words))
    ends, messages, holds = await _sift(store, conversation, wanted)
    chosen = most_promising(holds, MOST_BLOCKS)
    blocks = await store.read(_read_blocks, conversation, [ends[place] for place in chosen])
    # How much commoner each term is in all the blocks than in those read.
    spread = np.maximum(holds.sum(axis=0), 1) / np.maximum(holds[chosen].sum(axis=0), 1)
    messages += len(blocks[-1].ids)
    return await asyncio.to_thread(_best, blocks, wanted, messages / spread, before, count)


def _hashes(words: Iterable[str]) -> NDArray[np.uint32]:
    return np.fromiter(map(zlib.crc32, map(str.encode, words)), np.uint32)


def _block(lines: Sequence[Line]) -> Block:
    words = [keywords(f"{line.name} {line.text}" if line.person else line.text) for line in lines]
    terms = _hashes(word for each in words for word in each)
    places = np.repeat(np.arange(len(lines), dtype=np.uint16), list(map(len, words)))
    order = np.argsort(terms)
    return Block(np.array([line.id for line in lines], np.int64), terms[order], places[order])


def _lines(db: Database, conversation: str, first: int, last: int) -> list[Line]:
    return page_of(
        select(db, "WHERE conversation = ? AND id BETWEEN ? AND ? ORDER BY id", conversation, first, last)
    )


def _tail(db: Database, conversation: str) -> list[Line]:
    query = "SELECT coalesce(max(last), 0) FROM recall_blocks WHERE conversation = ?"
    after = max(db.execute(query, [conversation]).fetchone()[0], hidden_up_to(db, conversation))
    return _lines(db, conversation, after + 1, NEWEST)


def _unindexed(db: Database, conversation: str) -> tuple[int, list[Line]] | None:
    """The next range's end and first page: a stale block, or new messages that fill one."""
    if hidden_up_to(db, conversation):
        return None
    stale = "SELECT first, last FROM recall_blocks INDEXED BY recall_blocks_stale"
    if row := db.execute(f"{stale} WHERE conversation = ? AND ids IS NULL", [conversation]).fetchone():
        return row[1], _lines(db, conversation, *row)
    lines = _tail(db, conversation)
    if lines and any(newest_first(db, conversation, lines[-1].id)):
        return lines[-1].id, lines
    return None


def _index_next(db: Database, conversation: str) -> bool:
    if not (work := _unindexed(db, conversation)):
        return False
    last, lines = work
    # What edits have pushed out of the page stays behind as a stale block.
    rest = lines[-1].id + 1 if lines else last + 1
    db.execute(
        "UPDATE recall_blocks SET first = ? WHERE conversation = ? AND last = ?", [rest, conversation, last]
    )
    db.execute(
        "DELETE FROM recall_blocks WHERE conversation = ? AND last = ? AND first > last", [conversation, last]
    )
    if lines:
        block = _block(lines)
        db.execute(
            "INSERT INTO recall_blocks VALUES (?, ?, ?, ?, ?, ?, ?)",
            [conversation, lines[0].id, lines[-1].id, sieve_of(block.terms), *(x.tobytes() for x in block)],
        )
    return True


async def _sift(
    store: Store, conversation: str, wanted: NDArray[np.uint32]
) -> tuple[list[int], int, NDArray[np.bool_]]:
    """Where each block ends, how many messages they have in all, and which terms each may hold."""

    def page(db: Database, after: int) -> list[tuple[int, int, bytes]]:
        return db.execute(
            "SELECT last, length(ids) / 8, sieve FROM recall_blocks"
            " WHERE conversation = ? AND last > ? AND sieve NOT NULL ORDER BY last LIMIT ?",
            [conversation, max(after, hidden_up_to(db, conversation)), SIEVES_AT_ONCE],
        ).fetchall()

    ends: list[int] = []
    messages, holds = 0, [may_hold([], wanted)]
    while rows := await store.read(page, ends[-1] if ends else 0):
        lasts, sizes, sieves = zip(*rows, strict=True)
        ends += lasts
        messages += sum(sizes)
        holds.append(may_hold(sieves, wanted))
    return ends, messages, np.concatenate(holds)


def _read_blocks(db: Database, conversation: str, ends: Sequence[int]) -> list[Block]:
    """Those blocks, and then the messages that do not fill one yet."""
    rows = db.execute(
        "SELECT ids, terms, places FROM recall_blocks WHERE conversation = ?"
        " AND last IN (SELECT value FROM json_each(?)) AND length(ids) ORDER BY last",
        [conversation, json.dumps(ends)],
    )
    blocks = [
        Block(np.frombuffer(ids, np.int64), np.frombuffer(terms, np.uint32), np.frombuffer(places, np.uint16))
        for ids, terms, places in rows
    ]
    return [*blocks, _block(_tail(db, conversation))]


def _matches(block: Block, wanted: NDArray[np.uint32]) -> Matches:
    starts, ends = block.terms.searchsorted(wanted), block.terms.searchsorted(wanted, "right")
    places = np.concatenate([block.places[:0], *map(block.places.__getitem__, map(slice, starts, ends))])
    terms = np.repeat(np.arange(len(wanted)), ends - starts)
    lengths = np.bincount(block.places)[places] if len(places) else terms
    return Matches(block.ids[places], places.astype(np.int64), terms, lengths)


def _best(
    blocks: list[Block], wanted: NDArray[np.uint32], among: NDArray[np.float64], before: int, count: int
) -> list[int]:
    """`among` is, for each term, the number of messages that its uses in these blocks are a share of."""
    found = [_matches(block, wanted) for block in blocks]
    ids, positions, terms, lengths = map(np.concatenate, zip(*found, strict=True))
    starts = np.cumsum([0, *(len(block.ids) for block in blocks)])
    positions += np.repeat(starts[:-1], [len(each.ids) for each in found])
    rarity = np.log((among + 1) / (np.bincount(terms, minlength=len(wanted)) + 0.5)).clip(0.001)
    own = np.bincount(positions + 1, rarity[terms] / (0.8 + 0.2 * lengths / USUAL_WORDS), starts[-1] + 2)
    scores = own[positions + 1] + NEIGHBOUR_SHARE * np.maximum(own[positions], own[positions + 2])
    older = ids < before
    ranked = ids[older][np.lexsort((ids[older], scores[older]))[::-1]]
    # A message is listed once for each of its terms.
    return list(dict.fromkeys(ranked[: count * len(rarity)].tolist()))[:count]
