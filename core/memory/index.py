"""The keyword index of a conversation, in blocks: cheap to add to, and to erase from for good."""

import asyncio
import json
import math
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlite_utils import Database

from core.memory.lines import NEWEST, Line, hidden_up_to, newest_first, page_of, select
from core.memory.words import keywords
from core.store import Store

BLOCKS_AT_ONCE = 100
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
        "UPDATE recall_blocks SET ids = NULL, terms = NULL, places = NULL WHERE rowid IN (SELECT"
        " (SELECT rowid FROM recall_blocks WHERE conversation = ? AND last >= value ORDER BY last LIMIT 1)"
        " FROM json_each(?)) AND ids NOT NULL",
        [conversation, json.dumps(ids)],
    )


async def catch_up(store: Store, conversation: str, pause: float = 0) -> None:
    if await store.read(_unindexed, conversation):  # A read need not wait for a commit.
        while await store.write(_index_next, conversation):  # noqa: ASYNC110
            await asyncio.sleep(pause)


async def search(store: Store, conversation: str, words: set[str], before: int, count: int) -> list[int]:
    """The messages that match best by BM25, best first. Of equals, the newer wins."""
    await catch_up(store, conversation)
    wanted, after = np.unique(_hashes(words)), 0
    found: list[tuple[int, Matches]] = []
    while after < NEWEST:
        after, more = await store.read(_scan, conversation, wanted, after)
        found += more
    return await asyncio.to_thread(_best, found, before, count)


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
        db.execute(
            "INSERT INTO recall_blocks VALUES (?, ?, ?, ?, ?, ?)",
            [conversation, lines[0].id, lines[-1].id, *(array.tobytes() for array in _block(lines))],
        )
    return True


def _scan(
    db: Database, conversation: str, wanted: NDArray[np.uint32], after: int
) -> tuple[int, list[tuple[int, Matches]]]:
    """Where to go on from, and each further block's size and matches."""
    rows = db.execute(
        "SELECT last, ids, terms, places FROM recall_blocks"
        " WHERE conversation = ? AND last > ? AND ids NOT NULL ORDER BY last LIMIT ?",
        [conversation, max(after, hidden_up_to(db, conversation)), BLOCKS_AT_ONCE],
    ).fetchall()
    blocks = [
        Block(np.frombuffer(ids, np.int64), np.frombuffer(terms, np.uint32), np.frombuffer(places, np.uint16))
        for _, ids, terms, places in rows
    ]
    if finished := len(rows) < BLOCKS_AT_ONCE:
        blocks.append(_block(_tail(db, conversation)))
    return NEWEST if finished else rows[-1][0], [(len(each.ids), _matches(each, wanted)) for each in blocks]


def _matches(block: Block, wanted: NDArray[np.uint32]) -> Matches:
    starts, ends = block.terms.searchsorted(wanted), block.terms.searchsorted(wanted, "right")
    places = np.concatenate([block.places[:0], *map(block.places.__getitem__, map(slice, starts, ends))])
    terms = np.repeat(np.arange(len(wanted)), ends - starts)
    lengths = np.bincount(block.places)[places] if len(places) else terms
    return Matches(block.ids[places], places.astype(np.int64), terms, lengths)


def _best(found: list[tuple[int, Matches]], before: int, count: int) -> list[int]:
    ids, positions, terms, lengths = (
        np.concatenate(part) for part in zip(*(m for _, m in found), strict=True)
    )
    starts = np.cumsum([0, *(size for size, _ in found)])
    positions += np.repeat(starts[:-1], [len(each.ids) for _, each in found])
    rarity = np.array([math.log((starts[-1] + 1) / (uses + 0.5)) for uses in np.bincount(terms)])
    own = np.bincount(positions + 1, rarity[terms] / (0.8 + 0.2 * lengths / USUAL_WORDS), starts[-1] + 2)
    scores = own[positions + 1] + NEIGHBOUR_SHARE * np.maximum(own[positions], own[positions + 2])
    older = ids < before
    ranked = ids[older][np.lexsort((ids[older], scores[older]))[::-1]]
    # A message is listed once for each of its terms.
    return list(dict.fromkeys(ranked[: count * len(rarity)].tolist()))[:count]
