"""The inbox's table. A message is here before the platform is told that it arrived."""

import json
import time
from dataclasses import dataclass, replace

from pydantic import TypeAdapter
from sqlite_utils import Database

from core.events import Message
from core.moves import current_place
from core.platform import Target

_MESSAGE = TypeAdapter(Message)
_MOVED = "moved-"


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    message: Message
    resumed: bool = False  # An earlier run took it and did not finish.
    attempts: int = 0
    shown: tuple[str, ...] = ()

    @property
    def target(self) -> Target:
        return target_for(self.message)

    @property
    def moved(self) -> bool:
        """Its group has a new id, under which the ids of its old previews name other messages."""
        return self.message.id.startswith(_MOVED)


def target_for(message: Message) -> Target:
    reply_to = "" if message.place.private or message.pressed else message.id
    return Target(message.place, _key(message), reply_to, message.ticket)


def _key(message: Message) -> str:
    return f"{message.place.chat}#{message.id}"


def _dump(message: Message) -> str:
    return _MESSAGE.dump_json(message, exclude_defaults=True).decode()


def note_arrival(db: Database, message: Message) -> int | None:
    """Take note of a message and return its row, unless it was seen before."""
    row = db.execute(
        "INSERT OR IGNORE INTO inbox (key, platform, at) VALUES (?, ?, ?)",
        [_key(message), message.place.platform, time.time()],
    )
    return row.lastrowid if row.rowcount else None


def open_entry(db: Database, message: Message) -> Entry | None:
    """None for a redelivery, and for a further item of an album, which joins the first."""
    if (id := note_arrival(db, message)) is None:
        return None
    album = f"{message.place.chat}#{message.album}" if message.album else None
    if album and (first := db.execute("SELECT id, message FROM inbox WHERE album = ?", [album]).fetchone()):
        joined = _joined(_MESSAGE.validate_json(first[1]), message)
        db.execute("UPDATE inbox SET message = ? WHERE id = ?", [_dump(joined), first[0]])
        return None
    db.execute("UPDATE inbox SET message = ?, album = ? WHERE id = ?", [_dump(message), album, id])
    return Entry(id, message)


def _joined(first: Message, other: Message) -> Message:
    return replace(
        first,
        text=f"{first.text}\n{other.text}".strip(),
        addressed=first.addressed or other.addressed,
        attachments=first.attachments + other.attachments,
    )


def seal_album(db: Database, entry: Entry) -> Entry:
    """The album as it stands. If it has not grown since `entry` was read, nothing more can join it."""
    (stored,) = db.execute("SELECT message FROM inbox WHERE id = ?", [entry.id]).fetchone()
    message = _MESSAGE.validate_json(stored)
    if len(message.attachments) == len(entry.message.attachments):
        message = replace(message, album="")
        db.execute("UPDATE inbox SET album = NULL, message = ? WHERE id = ?", [_dump(message), entry.id])
    return replace(entry, message=message)


def open_entries(db: Database, platform: str) -> list[Entry]:
    query = (
        "SELECT id, message, attempts, shown FROM inbox WHERE platform = ? AND message NOT NULL ORDER BY id"
    )
    return [
        Entry(id, _MESSAGE.validate_json(message), True, attempts, tuple(json.loads(shown)))
        for id, message, attempts, shown in db.execute(query, [platform]).fetchall()
    ]


def relocated(db: Database, message: Message) -> Message:
    """The message under its group's present id."""
    place = current_place(db, message.place)
    return message if place == message.place else replace(message, place=place, id=_MOVED + message.id)


def note_attempts(db: Database, id: int, attempts: int) -> None:
    db.execute("UPDATE inbox SET attempts = ? WHERE id = ?", [attempts, id])


def resume_entry(db: Database, entry: Entry) -> None:
    note_attempts(db, entry.id, entry.attempts + 1)
    db.execute("UPDATE effects SET unclaimed = 1 WHERE turn = ?", [entry.id])


def note_previews(db: Database, id: int, shown: tuple[str, ...]) -> None:
    db.execute("UPDATE inbox SET shown = ? WHERE id = ?", [json.dumps(shown), id])


def close_entry(db: Database, id: int) -> None:
    db.execute("UPDATE inbox SET message = NULL, album = NULL WHERE id = ?", [id])
    db.execute("DELETE FROM effects WHERE turn = ?", [id])
