"""Who is served: the owner, and the chats and people whom the owner or the settings admit."""

import json
import logging
import re
import secrets
import unicodedata
from dataclasses import asdict
from typing import Literal

from sqlite_utils import Database

from core.counters import get_mark, set_marks
from core.events import Message, Place

log = logging.getLogger(__name__)

Access = Literal["waiting", "approved", "blocked", "owner"]

TERMINAL = Place("terminal", "local", private=True, title="Terminal")
_CODE_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"  # None that is mistaken for another.
_CODE_LENGTH = 12
_PASTED_CODE = re.compile(rf"(.*/claim +)?(?P<code>[{_CODE_LETTERS}]{{{_CODE_LENGTH}}})")


class ChatList:
    """A setting that lists ids, bare or as "telegram:ID", or is `*`."""

    def __init__(self, setting: str) -> None:
        self._names = frozenset(re.findall(r"""[^\s,;、"'`\[\]]+""", tidy_id(setting)))
        for name in self._names:
            if not re.fullmatch(r"([a-z]+:)?(-?\d+|\*|local)?", name):
                log.warning("%r names no chat: list ids such as telegram:123, which /status shows", name)

    def __contains__(self, chat: str) -> bool:
        platform, _, id = chat.partition(":")
        return not self._names.isdisjoint(("*", f"{platform}:*", chat, id))


def tidy_id(typed: str) -> str:
    return unicodedata.normalize("NFKC", typed).lower().replace("\N{MINUS SIGN}", "-").strip("` ")


def access_of(db: Database, chat: str) -> Access | None:
    if chat == TERMINAL.chat:
        return "owner"
    row = db.execute("SELECT access FROM chats WHERE chat = ?", [chat]).fetchone()
    return row[0] if row else None


def set_access(db: Database, chat: str, access: Access) -> None:
    db.execute(
        "INSERT INTO chats (chat, access) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET access = ?2",
        [chat, access],
    )


def set_waiting(db: Database, place: Place, language: str) -> None:
    set_access(db, place.chat, "waiting")
    set_marks(db, {f"waiting:{place.chat}": json.dumps([asdict(place), language])})


def end_waiting(db: Database, chat: str) -> tuple[Place, str] | None:
    """Where and in what language a chat asked to be admitted, and so how to tell it that it is."""
    rows = db.execute("DELETE FROM marks WHERE name = ? RETURNING value", [f"waiting:{chat}"]).fetchall()
    if not rows:
        return None
    place, language = json.loads(rows[0][0])
    return Place(**place), language


def is_admitted(db: Database, allowed: ChatList, chat: str) -> bool:
    access = access_of(db, chat)
    return access in ("approved", "owner") or (access != "blocked" and chat in allowed)


def is_owner(db: Database, message: Message) -> bool:
    return not message.sender.anonymous and access_of(db, message.person) == "owner"


def is_blocked(db: Database, message: Message) -> bool:
    chats = (message.person, message.place.chat)
    return any(access_of(db, chat) == "blocked" for chat in chats) and not is_owner(db, message)


def private_place(person: str) -> Place:
    platform, _, id = person.partition(":")
    return Place(platform, id, private=True)


def owners(db: Database) -> list[Place]:
    """The owner's private chat on each platform that has been claimed."""
    return [private_place(chat) for (chat,) in db.execute("SELECT chat FROM chats WHERE access = 'owner'")]


def is_claimed(db: Database, platform: str) -> bool:
    return any(place.platform == platform for place in owners(db))


def claim_code(db: Database, platform: str, again: bool = False) -> str | None:
    """The code that makes someone the owner on `platform`. Once claimed there is none, unless `again`."""
    code = get_mark(db, f"claim:{platform}")
    if again or not (code or is_claimed(db, platform)):
        code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH))
        set_marks(db, {f"claim:{platform}": code})
    return code


def pasted_code(db: Database, message: Message) -> str | None:
    """While a code is open: what looks like one, sent in private alone or with its whole printed line."""
    found = message.place.private and _PASTED_CODE.fullmatch(message.text)
    return found["code"] if found and get_mark(db, f"claim:{message.place.platform}") else None


def claim(db: Database, message: Message, typed: str) -> bool:
    platform = message.place.platform
    code = get_mark(db, f"claim:{platform}")
    typed = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", typed))).upper()
    if not code or not secrets.compare_digest(code.encode(), typed.encode()):
        return False
    db.execute("DELETE FROM marks WHERE name = ?", [f"claim:{platform}"])
    if message.sender.anonymous:
        return False  # The code is spent all the same, since a whole group has seen it.
    db.execute("UPDATE chats SET access = NULL WHERE access = 'owner' AND chat GLOB ?", [f"{platform}:*"])
    set_access(db, message.person, "owner")
    set_marks(db, {f"owner language:{platform}": message.sender.language})
    end_waiting(db, message.person)
    return True


def owner_app_language(db: Database, platform: str) -> str:
    """The language tag of the app from which the owner claimed the bot, where the platform told."""
    return get_mark(db, f"owner language:{platform}") or ""
