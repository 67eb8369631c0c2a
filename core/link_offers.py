"""Who made a link code, and who asks to use it. Anyone in a group can read a code that is shown there."""

import json
import secrets
import time
from dataclasses import asdict, dataclass

from sqlite_utils import Database

from core.counters import MINUTE
from core.events import Message, Place
from core.moves import current_place
from knowledge.links import CODE_MINUTES, bare


@dataclass(frozen=True, slots=True)
class Offer:
    code: str
    person: str  # Empty for an anonymous admin.
    language: str
    place: Place

    def trusts(self, message: Message) -> bool:
        """Whether the sender can have the code only by its maker's wish."""
        return self.place.private or self.person == message.person


@dataclass(frozen=True, slots=True)
class Request:
    code: str
    chat: str
    label: str


def record(db: Database, code: str, message: Message, language: str) -> None:
    place, now = message.place, time.time()
    person = "" if message.sender.anonymous else message.person
    db.execute("DELETE FROM link_offers WHERE chat = ? OR until < ?", [place.chat, now])
    db.execute(
        "INSERT INTO link_offers VALUES (?, ?, ?, ?, ?, ?)",
        [place.chat, bare(code), person, json.dumps(asdict(place)), language, now + CODE_MINUTES * MINUTE],
    )


def find(db: Database, code: str) -> Offer | None:
    row = db.execute(
        "SELECT person, language, place FROM link_offers WHERE code = ? AND until > ?",
        [bare(code), time.time()],
    ).fetchone()
    if not row:
        return None
    person, language, place = row
    return Offer(bare(code), person, language, current_place(db, Place(**json.loads(place))))


def withdraw(db: Database, chat: str) -> None:
    db.execute("DELETE FROM link_offers WHERE chat = ?", [chat])


def request(db: Database, offer: Offer, chat: str, label: str) -> tuple[str, bool]:
    """The number that both chats are shown, since a title can be copied, and whether the request is new."""
    number = f"{secrets.randbelow(10**6):06}"
    added = db.execute(
        "INSERT INTO link_requests VALUES (?, ?, ?, ?) ON CONFLICT (code, chat) DO NOTHING",
        [offer.code, chat, number, label],
    ).rowcount
    row = db.execute("SELECT number FROM link_requests WHERE code = ? AND chat = ?", [offer.code, chat])
    return row.fetchone()[0], bool(added)


def requested(db: Database, chat: str, number: str) -> Request | None:
    row = db.execute(
        "SELECT code, asker.chat, label FROM link_requests asker JOIN link_offers maker USING (code)"
        " WHERE maker.chat = ? AND number = ?",
        [chat, bare(number)],
    ).fetchone()
    return Request(*row) if row else None
