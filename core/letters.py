"""The outbox's table. A reply is stored in the transaction that decides on it, and sent afterwards."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from pydantic import ConfigDict, TypeAdapter, with_config
from sqlite_utils import Database

from core.access import owner_app_language, owners
from core.events import Place, Reply
from core.language import supported
from core.moves import current_place
from core.platform import Target
from core.preferences import load_preferences


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(slots=True)
class Letter:
    target: Target
    reply: Reply
    turn: int | None = None
    reuse: tuple[str, ...] = ()  # Messages already in the chat that become its first parts.
    discard: tuple[str, ...] = ()  # Messages to remove once it is delivered.
    at: float = field(default_factory=time.time)
    id: int = 0
    delivered: int = 0


_LETTER = TypeAdapter(Letter)


def store_letter(db: Database, letter: Letter) -> Letter:
    place = current_place(db, letter.target.place)
    if place != letter.target.place:
        letter = readdressed(letter, place)
    stored = _LETTER.dump_json(letter, exclude_defaults=True).decode()
    row = db.execute("INSERT INTO outbox (platform, letter) VALUES (?, ?)", [place.platform, stored])
    return replace(letter, id=row.lastrowid or 0)


def readdressed(letter: Letter, place: Place) -> Letter:
    """For a group's new id, under which its old message ids mean nothing."""
    return replace(letter, target=replace(letter.target, place=place, reply_to=""), reuse=(), discard=())


def notice(db: Database, place: Place, reply: Reply) -> Letter:
    """Store a message that answers nobody. Hand the result to `Outbox.post` after the commit."""
    return store_letter(db, Letter(Target(place, secrets.token_hex(8)), reply))


def notify_owner(db: Database, default_language: str, compose: Callable[[str], Reply]) -> list[Letter]:
    """`compose` is given the owner's language."""
    letters = []
    for place in owners(db):
        chosen = load_preferences(db, place.chat).language
        language = chosen or supported(owner_app_language(db, place.platform)) or default_language
        letters.append(notice(db, place, compose(language)))
    return letters


def unsent_letters(db: Database, platform: str) -> list[Letter]:
    rows = db.execute("SELECT id, letter, delivered FROM outbox WHERE platform = ? ORDER BY id", [platform])
    return [replace(_LETTER.validate_json(text), id=id, delivered=delivered) for id, text, delivered in rows]


def note_delivery(db: Database, letter: Letter, message_id: str, finished: bool) -> None:
    if letter.turn:
        db.execute(
            "REPLACE INTO sent SELECT ?, ?, id FROM turns WHERE id = ?",
            [letter.target.place.chat, message_id, letter.turn],
        )
    if finished:
        drop_letter(db, letter)
    else:
        db.execute("UPDATE outbox SET delivered = ? WHERE id = ?", [letter.delivered, letter.id])


def drop_letter(db: Database, letter: Letter) -> None:
    db.execute("DELETE FROM outbox WHERE id = ?", [letter.id])
