"""Writing down what was said. All are transactions."""

import time

from sqlite_utils import Database

from core.events import Message, Place


def overhear(db: Database, message: Message) -> None:
    if message.text:
        _insert(db, message, message.text, None)


def record_exchange(db: Database, message: Message, turn: int, question: str, answer: str) -> None:
    """A question is written with its answer, so that no request holds another person's open question."""
    place = message.place
    _insert(db, message, question, turn)
    db.execute(
        "INSERT INTO messages (chat, conversation, name, text, at, turn) VALUES (?, ?, 'kibitz', ?, ?, ?)",
        [place.chat, place.conversation, answer, time.time(), turn],
    )


def _insert(db: Database, message: Message, text: str, turn: int | None) -> None:
    place, name = message.place, message.sender.name
    db.execute(
        "INSERT OR IGNORE INTO messages (chat, conversation, message_id, person, name, text, at, link, turn)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            place.chat,
            place.conversation,
            message.id,
            message.person,
            name,
            text,
            message.at,
            message.link,
            turn,
        ],
    )


def edit(db: Database, message: Message) -> None:
    db.execute(
        "UPDATE messages SET text = ? WHERE conversation = ? AND message_id = ?",
        [message.text, message.place.conversation, message.id],
    )


def delete(db: Database, place: Place, ids: tuple[str, ...]) -> None:
    db.conn.executemany(
        "DELETE FROM messages WHERE conversation = ? AND message_id = ?",
        [(place.conversation, id) for id in ids],
    )
