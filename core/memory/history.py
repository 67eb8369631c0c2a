"""Writing down what was said, and following its edits and deletions. All are transactions."""

import time
from collections.abc import Sequence
from difflib import get_close_matches

from sqlite_utils import Database

from core.events import Message, Place
from core.memory import traces
from core.memory.cutoffs import is_cut_off
from core.memory.index import mark_stale
from core.memory.lines import Line, select
from core.memory.shredding import shred
from core.memory.words import telling_words
from core.preferences import load_preferences

MOST_TYPOS = 5


def overhear(db: Database, message: Message) -> None:
    if message.text and _insert(db, message, message.text, None):
        _amend(db, message)


def record_exchange(db: Database, message: Message, turn: int, question: str, answer: str) -> None:
    """A question is written with its answer, so that no request holds another person's open question."""
    place = message.place
    if _insert(db, message, question, turn):
        db.execute(
            "INSERT INTO messages (chat, conversation, name, text, at, turn) VALUES (?, ?, ?, ?, ?, ?)",
            [place.chat, place.conversation, "kibitz", answer, time.time(), turn],
        )
        _amend(db, message)


def edit(db: Database, message: Message) -> None:
    if not _postponed(db, message.place, message.id, message.text):
        _revise(db, message.place, message.id, message.text)


def delete(db: Database, place: Place, ids: Sequence[str]) -> None:
    ids = [id for id in ids if not _postponed(db, place, id, "")]
    lines = [line for id in ids for line in _stored(db, place, id)]
    traces.retract(db, place, ids, lines, telling_words(traces.own_text(line) for line in lines))
    traces.drop_messages(db, place.conversation, [line.id for line in lines])


def _insert(db: Database, message: Message, text: str, turn: int | None) -> bool:
    place, quote = message.place, message.quote if turn else None
    if is_cut_off(db, message):
        shred(db, "turns", traces.turns_asked_in(db, place, [message.id]))
        return False
    row = db.execute(
        "INSERT OR IGNORE INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            *(place.chat, place.conversation, message.id, message.person, message.sender.name),
            *(text, message.at, message.link, turn),
            *((quote.id, f"{place.platform}:{quote.author.id}") if quote and quote.text else (None, None)),
        ],
    )
    return bool(row.rowcount)


def _postponed(db: Database, place: Place, id: str, text: str) -> bool:
    """A message that is still being answered is changed when it is written down."""
    row = db.execute(
        "REPLACE INTO amendments SELECT ?1, ?2, ?3 FROM inbox"
        " WHERE key = ?1 || '#' || ?2 AND message NOT NULL",
        [place.chat, id, text],
    )
    return bool(row.rowcount)


def _amend(db: Database, message: Message) -> None:
    key, where = [message.place.chat, message.id], "FROM amendments WHERE chat = ? AND message_id = ?"
    if row := db.execute(f"SELECT text {where}", key).fetchone():
        db.execute(f"DELETE {where}", key)
        _revise(db, message.place, message.id, row[0])


def _revise(db: Database, place: Place, id: str, text: str) -> None:
    line = next(iter(_stored(db, place, id)), None)
    if not (line and text and (line.turn or load_preferences(db, place.chat).listen)):
        delete(db, place, [id])
        return
    old = traces.own_text(line)
    if removed := _taken_back(old, text):
        traces.retract(db, place, [id], [line], removed)
    text += line.text[len(old) :]
    db.execute("UPDATE messages SET text = ? WHERE id = ?", [text, line.id])
    db.execute(
        "UPDATE turns SET question = ? WHERE conversation = ? AND message_id = ?",
        [text, place.conversation, id],
    )
    mark_stale(db, place.conversation, [line.id])


def _taken_back(old: str, new: str) -> set[str]:
    """The words that an edit removed. A mended spelling is not worth a summary or an answer."""
    before, after = telling_words([old]), telling_words([new])
    removed, added = before - after, after - before
    if max(len(removed), len(added)) > MOST_TYPOS:
        return removed
    return {word for word in removed if not (word.isalpha() and get_close_matches(word, added, 1, 0.7))}


def _stored(db: Database, place: Place, id: str) -> list[Line]:
    return list(select(db, "WHERE conversation = ? AND message_id = ?", place.conversation, id))
