"""The reminders' table. All of these take the database, and so run on its thread."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter
from sqlite_utils import Database

from core.access import ChatList, access_of, is_admitted
from core.counters import MINUTE
from core.events import Message, Place, Reply
from core.language import say
from core.letters import Letter, notice
from core.markdown import plain
from core.preferences import load_preferences
from core.refusal import RefusalError
from core.reminders.schedule import Repeat, Schedule
from core.reminders.wording import moment

log = logging.getLogger(__name__)

MOST_FOR_A_PERSON = 25  # In one chat.
MOST_FOR_A_CHAT = 100
LATE_SECONDS = 2 * MINUTE
BATCH = 20

_PLACE = TypeAdapter(Place)
_REPEAT = TypeAdapter(Repeat)


@dataclass(frozen=True, slots=True)
class Reminder:
    id: int
    chat: str
    person: str
    name: str
    language: str
    place: Place
    text: str
    schedule: Schedule


def add(db: Database, message: Message, language: str, text: str, schedule: Schedule) -> int:
    place = message.place
    query = "SELECT count(*), total(person = ?) FROM reminders WHERE chat = ?"
    all_here, own = db.execute(query, [message.person, place.chat]).fetchone()
    if own >= MOST_FOR_A_PERSON:
        raise RefusalError("remind.too_many_own", most=MOST_FOR_A_PERSON)
    if all_here >= MOST_FOR_A_CHAT:
        raise RefusalError("remind.too_many_here", most=MOST_FOR_A_CHAT)
    where = [place.platform, place.chat, place.conversation, message.person, message.sender.name, language]
    what = [_PLACE.dump_json(place).decode(), text, schedule.due, schedule.zone.key, _stored(schedule.repeat)]
    row = db.execute("INSERT INTO reminders VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", where + what)
    return row.lastrowid or 0


def listed(db: Database, place: Place) -> list[Reminder]:
    query = "SELECT * FROM reminders WHERE chat = ? AND conversation = ? ORDER BY due, id"
    return _reminders(db.query(query, [place.chat, place.conversation]))


def remove(db: Database, id: int) -> None:
    db.execute("DELETE FROM reminders WHERE id = ?", [id])


def fire_due(db: Database, platform: str, allowed: ChatList, now: float) -> list[Letter]:
    """A letter is stored by the transaction that moves its reminder on, so no kill loses or repeats one."""
    query = "SELECT * FROM reminders WHERE platform = ? AND due <= ? ORDER BY due, id LIMIT ?"
    letters = []
    for each in _reminders(db.query(query, [platform, now, BATCH])):
        if _is_welcome(db, allowed, each):
            letters.append(notice(db, each.place, Reply(_announcement(db, each, now))))
            log.info("reminder %d fired in %s", each.id, each.chat)
        if following := each.schedule.after(now):
            values = [following.due, _stored(following.repeat), each.id]
            db.execute("UPDATE reminders SET due = ?, repeat = ? WHERE id = ?", values)
        else:
            remove(db, each.id)
    return letters


def _is_welcome(db: Database, allowed: ChatList, reminder: Reminder) -> bool:
    """As for a question: someone who is admitted is served in any chat that is not blocked."""
    both = (reminder.chat, reminder.person)
    blocked = any(access_of(db, each) == "blocked" for each in both)
    return not blocked and any(is_admitted(db, allowed, each) for each in both)


def _announcement(db: Database, reminder: Reminder, now: float) -> str:
    language, schedule = load_preferences(db, reminder.chat).language or reminder.language, reminder.schedule
    key = "reminders.due" if reminder.place.private else "reminders.due_from"
    parts = [say(language, key, name=plain(reminder.name), text=plain(reminder.text))]
    if now - schedule.due > LATE_SECONDS:
        parts.append(say(language, "reminders.late", due=moment(language, schedule.due, schedule.zone)))
    return "\n\n".join(parts)


def _stored(repeat: Repeat | None) -> str | None:
    return _REPEAT.dump_json(repeat, exclude_defaults=True).decode() if repeat else None


def _reminders(rows: Iterable[dict[str, Any]]) -> list[Reminder]:
    return [
        Reminder(
            **{name: row[name] for name in ("id", "chat", "person", "name", "language", "text")},
            place=_PLACE.validate_json(row["place"]),
            schedule=Schedule(
                row["due"], ZoneInfo(row["zone"]), row["repeat"] and _REPEAT.validate_json(row["repeat"])
            ),
        )
        for row in rows
    ]
