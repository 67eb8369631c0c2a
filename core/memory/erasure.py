"""Erasing a conversation or a person: hidden in one short transaction, then deleted in batches."""

import asyncio
import time
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from sqlite_utils import Database

from core.counters import DAY
from core.events import Message
from core.memory import traces
from core.memory.cutoffs import cut_off
from core.memory.epochs import bump_epoch
from core.memory.lines import Line, page_of, select
from core.memory.shredding import blank, is_small, note_erasure, shred, sweep
from core.memory.traces import TURNS_AT_ONCE, column
from core.memory.words import telling_words
from core.store import Store

if TYPE_CHECKING:
    from core.agent import Agent

BATCH = 500
AHEAD = 100  # Rows blanked beyond a batch, which deleting it may move.
WAIT_SECONDS = 2
OTHERS_PAGES = 40

_working: WeakKeyDictionary[Store, asyncio.Lock] = WeakKeyDictionary()


class Erasure(NamedTuple):
    id: int
    chat: str
    conversation: str
    person: str | None
    up_to: int
    up_to_turn: int


def erase_conversation(db: Database, command: Message) -> None:
    conversation = command.place.conversation
    cut_off(db, command, conversation=conversation)
    _begin(db, command.place.chat, conversation, None)
    shred(db, "facts", column(db, "SELECT id FROM facts WHERE conversation = ?", conversation))
    db.execute("DELETE FROM summaries WHERE conversation = ?", [conversation])


def erase_person(db: Database, command: Message) -> None:
    """In every topic, channel and thread of the chat."""
    chat, person = command.place.chat, command.person
    cut_off(db, command, person=person)
    for conversation in _conversations_of(db, chat, person):
        _begin(db, chat, conversation, person)
        traces.drop_summary(db, conversation)
    shred(db, "facts", column(db, "SELECT id FROM facts WHERE chat = ? AND person = ?", chat, person))
    for table in ("ratings", "reminders"):
        db.execute(f"DELETE FROM {table} WHERE chat = ? AND person = ?", [chat, person])
    note_erasure(db)


async def finished_soon(agent: "Agent") -> bool:
    """Carry out the erasures, and say whether that took only a moment. If not, it goes on."""
    small, finishing = await agent.store.read(is_small), agent.spawn(finish_erasures(agent.store))
    if not small:
        return False  # Its rewrite comes later, so there is no end to wait for.
    done, _ = await asyncio.wait([finishing], timeout=WAIT_SECONDS)
    return any(not task.exception() for task in done)


async def finish_erasures(store: Store) -> bool:
    """Return whether the files had to be swept."""
    async with _working.setdefault(store, asyncio.Lock()):
        while erasure := await store.read(_next):
            if erasure.person:
                await _drop_echoes(store, erasure)
            while await store.insist(_erase_batch, erasure.id):
                pass
        return await store.read(sweep)


def expire_batch(db: Database, before: float) -> bool:
    """Delete some of what was overheard before that time. False once there is none."""
    query = "SELECT conversation, id FROM messages WHERE turn IS NULL AND at < ? LIMIT ?"
    by_conversation: dict[str, list[int]] = {}
    for conversation, id in db.execute(query, [before, BATCH]).fetchall():
        by_conversation.setdefault(conversation, []).append(id)
    for conversation, ids in by_conversation.items():
        traces.drop_messages(db, conversation, ids)
    turns = column(db, "SELECT id FROM turns WHERE answer = '' AND at < ? LIMIT ?", before, TURNS_AT_ONCE)
    shred(db, "turns", turns)
    if by_conversation or turns:
        return True
    query = "SELECT conversation FROM summaries WHERE overheard_at < ?"
    for (conversation,) in db.execute(query, [before]).fetchall():
        traces.drop_summary(db, conversation)
        note_erasure(db)
    db.execute("DELETE FROM cutoffs WHERE at < ?", [min(before, time.time() - 7 * DAY)])
    return False


def _begin(db: Database, chat: str, conversation: str, person: str | None) -> None:
    bump_epoch(db, conversation)
    db.execute(
        "INSERT INTO erasures VALUES (NULL, ?1, ?2, ?3, (SELECT coalesce(max(id), 0) FROM messages),"
        " (SELECT coalesce(max(id), 0) FROM turns WHERE conversation = ?2))",
        [chat, conversation, person],
    )


def _conversations_of(db: Database, chat: str, person: str) -> set[str]:
    quoting = "SELECT conversation FROM messages INDEXED BY messages_quoting WHERE chat = ?"
    rows = db.execute(f"{quoting} AND quoted_id NOT NULL AND quoted_person = ?", [chat, person])
    found = {conversation for (conversation,) in rows}
    for table in ("messages", "turns"):
        # One step in the index for each conversation, however much was said in it.
        query = f"SELECT min(conversation) FROM {table} WHERE chat = ? AND person = ? AND conversation > ?"
        conversation = ""
        while conversation := db.execute(query, [chat, person, conversation]).fetchone()[0]:
            found.add(conversation)
    return found


def _next(db: Database) -> Erasure | None:
    row = db.execute("SELECT * FROM erasures ORDER BY id LIMIT 1").fetchone()
    return Erasure(*row) if row else None


async def _drop_echoes(store: Store, erasure: Erasure) -> None:
    """Drop the answers and facts that name the person, or hold a word that only they had used."""
    conversation, words, names = erasure.conversation, set[str](), set[str]()

    def page(db: Database, before: int, whose: str = "", *values: object) -> list[Line]:
        condition = f"WHERE conversation = ? AND id < ? {whose} ORDER BY id DESC"
        return page_of(select(db, condition, conversation, before, *values))

    before, first = erasure.up_to + 1, None
    while lines := await store.read(
        page, before, "AND chat = ? AND person = ?", erasure.chat, erasure.person
    ):
        words |= telling_words(map(traces.own_text, lines))
        names |= {line.name for line in lines}
        before = first = lines[-1].id
    if first is None:
        return
    before = erasure.up_to + 1
    for _ in range(OTHERS_PAGES):  # Stopping early only makes more words count as the person's.
        if not (lines := await store.read(page, before)):
            break
        words -= telling_words(traces.own_text(x) for x in lines if x.person not in (None, erasure.person))
        before = lines[-1].id
    words |= telling_words(names)
    await store.insist(traces.drop_echoing_facts, conversation, words)
    after: int | None = first
    while after:
        after = await store.insist(_drop_echoes_after, erasure, words, after)


def _drop_echoes_after(db: Database, erasure: Erasure, words: set[str], after: int) -> int | None:
    condition = "WHERE conversation = ? AND id > ? AND id <= ? AND turn NOT NULL ORDER BY id LIMIT ?"
    lines = list(select(db, condition, erasure.conversation, after, erasure.up_to, 2 * TURNS_AT_ONCE))
    turns = traces.echoes(db, [line.turn for line in lines if line.turn], words)
    traces.drop_turns(db, erasure.chat, erasure.conversation, turns)
    return lines[-1].id if lines else None


def _erase_batch(db: Database, id: int) -> bool:
    """False once the erasure is complete. Its row is read each time, since the group's id may change."""
    erasure = Erasure(*db.execute("SELECT * FROM erasures WHERE id = ?", [id]).fetchone())
    chat, conversation, person = erasure.chat, erasure.conversation, erasure.person
    whose = "chat = ? AND person = ? AND conversation = ?" if person else "conversation = ?"
    values = (chat, person, conversation) if person else (conversation,)

    def ids(table: str, up_to: int, limit: int) -> list[int]:
        return column(db, f"SELECT id FROM {table} WHERE {whose} AND id <= ? LIMIT ?", *values, up_to, limit)

    if turns := _unquote_person(db, erasure) or ids("turns", erasure.up_to_turn, TURNS_AT_ONCE):
        traces.drop_turns(db, chat, conversation, turns)
    elif messages := ids("messages", erasure.up_to, BATCH + AHEAD):
        blank(db, "messages", messages[BATCH:])
        traces.drop_messages(db, conversation, messages[:BATCH])
    else:
        if not person:
            db.execute("DELETE FROM recall_blocks WHERE conversation = ?", [conversation])
        db.execute("DELETE FROM erasures WHERE id = ?", [id])
        note_erasure(db)
        return False
    return True


def _unquote_person(db: Database, erasure: Erasure) -> list[int]:
    if not erasure.person:
        return []
    rows = db.execute(
        "SELECT quoted_id FROM messages INDEXED BY messages_quoting WHERE chat = ?"
        " AND quoted_id NOT NULL AND quoted_person = ? AND conversation = ? LIMIT ?",
        [erasure.chat, erasure.person, erasure.conversation, TURNS_AT_ONCE],
    )
    return traces.unquote(db, erasure.chat, [id for (id,) in rows])
