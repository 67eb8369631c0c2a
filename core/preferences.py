"""How one chat wants the bot to behave."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from sqlite_utils import Database

from core import language
from core.events import Message, Place
from core.markdown import code, plain, shorten

Audience = Literal["admins", "everyone"]


@dataclass(frozen=True, slots=True)
class Preferences:
    persona: str = ""
    language: str = ""  # Empty follows each speaker.
    timezone: str = ""
    speak: Literal["addressed", "always", "helpdesk"] = "addressed"
    listen: bool = True
    threads: bool = False
    reset: Audience = "admins"
    teach: Audience = "admins"
    model: str = ""
    tools_off: tuple[str, ...] = ()
    mcp_servers: tuple[str, ...] = ()

    def language_for(self, message: Message, default: str) -> str:
        return (
            self.language
            or language.written_in(message.text)
            or language.supported(message.sender.language)
            or default
        )


def load_preferences(db: Database, chat: str) -> Preferences:
    row = db.execute("SELECT preferences FROM chats WHERE chat = ?", [chat]).fetchone()
    return _parse(row[0]) if row else Preferences()


def change_preferences(db: Database, chat: str, changes: Mapping[str, object]) -> Preferences:
    """Only what was changed is stored, so everything else follows the defaults."""
    rows = db.execute(
        "INSERT INTO chats (chat, preferences) VALUES (?1, ?2)"
        " ON CONFLICT DO UPDATE SET preferences = json_patch(preferences, ?2) RETURNING preferences",
        [chat, json.dumps(changes)],
    ).fetchall()
    return _parse(rows[0][0])


def note_title(db: Database, place: Place, title: str) -> None:
    db.execute(
        "INSERT INTO chats (chat, title) VALUES (?1, ?2)"
        " ON CONFLICT DO UPDATE SET title = ?2 WHERE ?2 NOT IN ('', title)",
        [place.chat, title],
    )


def chat_label(db: Database, chat: str) -> str:
    """Its title, where known, and its id, as Markdown."""
    row = db.execute("SELECT title FROM chats WHERE chat = ?", [chat]).fetchone()
    return f"{plain(shorten(row[0], 60)) if row else ''} {code(chat)}".strip()


def _parse(stored: str) -> Preferences:
    values = json.loads(stored)
    values.update({name: tuple(value) for name, value in values.items() if isinstance(value, list)})
    return Preferences(**values)
