"""Thumbs up and down on answers."""

import re
import time

from sqlite_utils import Database

from core.access import access_of
from core.events import Message, Rated

_THUMB = re.compile("(👍|👎)[\U0001f3fb-\U0001f3ff\ufe0f]*")


def as_rating(message: Message) -> Rated | None:
    """A reply of just a thumb counts too: Telegram tells only admin bots of reactions."""
    if message.quote and message.quote.from_bot and (thumb := _THUMB.fullmatch(message.text.strip())):
        return Rated(message.place, message.quote.id, message.sender, 1 if thumb[1] == "👍" else -1)
    return None


def rate(db: Database, event: Rated) -> None:
    person = f"{event.place.platform}:{event.sender.id}"
    if access_of(db, person) != "blocked":
        db.execute(
            "REPLACE INTO ratings SELECT turn, ?, chat, ?, ? FROM sent WHERE chat = ? AND message_id = ?",
            [person, event.rating, time.time(), event.place.chat, event.message_id],
        )
