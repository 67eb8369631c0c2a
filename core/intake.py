"""Deciding what each event needs, inside the one transaction that stores a batch of them."""

import logging
import sqlite3
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from sqlite_utils import Database

from core import access, feedback
from core.command import parse_command
from core.counters import DAY, HOUR, MINUTE, count, first_time, set_marks
from core.events import Button, Deleted, Edited, Event, Joined, Message, Moved, Place, Rated, Reply
from core.inbox import Entry, note_arrival, open_entry, relocated, target_for
from core.language import matches, say, supported
from core.letters import Letter, notice, notify_owner, store_letter
from core.markdown import code
from core.memory import history
from core.moves import current_place, move
from core.preferences import Preferences, chat_label, load_preferences, note_title

if TYPE_CHECKING:
    from core.agent import Agent

log = logging.getLogger(__name__)

CLAIMS_AN_HOUR = 5  # From one person.
REQUESTS_AN_HOUR = 10  # Put to the owner one by one. The rest are only listed in /chats.


def greeting(language: str, place: Place, preferences: Preferences, days: int) -> Reply:
    if place.private:
        return Reply(say(language, "greeting.private"))
    listening = say(language, "greeting.listening", days=days) if preferences.listen else ""
    return Reply(f"{say(language, 'greeting.group')}\n\n{listening}".strip())


def wants_answer(message: Message, preferences: Preferences) -> bool:
    if message.addressed:
        return True
    if preferences.speak == "helpdesk":
        return matches("language.question", message.text)
    return preferences.speak == "always"


@dataclass
class Intake:
    agent: "Agent"
    db: Database
    entries: list[Entry] = field(default_factory=list)
    letters: list[Letter] = field(default_factory=list)

    def take(self, event: Event) -> None:
        match event:
            case Message():
                self._message(event)
            case Edited(message):
                history.edit(self.db, message)
            case Deleted(place, ids):
                history.delete(self.db, place, ids)
            case Rated():
                feedback.rate(self.db, event)
            case Joined():
                self._joined(event)
            case Moved(place, new_id):
                move(self.db, self.agent.allowed, place, new_id)

    def _message(self, delivered: Message) -> None:
        if pasted := access.pasted_code(self.db, delivered):
            delivered = replace(delivered, text=f"/claim {pasted}")
        # A failed send can reveal a move before the last messages under the old id arrive.
        db, message = self.db, relocated(self.db, delivered)
        place, typed = message.place, parse_command(message.text)
        for_us = message.addressed or bool(typed and self.agent.manners(place).bare_commands)
        if typed and not for_us:
            return
        if access.is_blocked(db, message):
            self._refuse(delivered, "access.ignored", worth_saying=False)
            return
        preferences = load_preferences(db, place.chat)
        if typed and typed[0] == "claim":
            tries, _ = count(db, f"claims:{message.person}", 1, time.time() + HOUR)
            if tries > CLAIMS_AN_HOUR:
                self._refuse(delivered, "access.too_many_tries", worth_saying=tries == CLAIMS_AN_HOUR + 1)
                return
        elif not (self._admits(place.chat) or (for_us and self._admits(message.person))):
            if message.addressed or (typed and self.agent.registry.find(*typed)):
                self._turn_away(delivered, place, asks_why=bool(typed and typed[0] == "status"))
            return
        if rated := feedback.as_rating(delivered):
            feedback.rate(db, rated)
        elif for_us or message.album or wants_answer(message, preferences):
            if entry := open_entry(db, delivered):
                note_title(db, place, _title(message))
                self.entries.append(entry)
        elif preferences.listen:
            history.overhear(db, message)

    def _admits(self, chat: str) -> bool:
        return access.is_admitted(self.db, self.agent.allowed, chat)

    def _language(self, message: Message) -> str:
        preferences = load_preferences(self.db, message.place.chat)
        return preferences.language_for(message, self.agent.settings.language)

    def _refuse(self, message: Message, key: str, worth_saying: bool) -> None:
        # A slash command that gets no reply is left "thinking".
        if (worth_saying or message.ticket) and note_arrival(self.db, message):
            reply = Reply(say(self._language(message), key, id=code(message.place.chat)))
            self.letters.append(store_letter(self.db, Letter(target_for(message), reply)))

    def _turn_away(self, message: Message, place: Place, asks_why: bool) -> None:
        key = "access.not_yet" if access.is_claimed(self.db, place.platform) else "access.unclaimed"
        first = first_time(self.db, f"{key}:{asks_why}:{place.chat}", MINUTE if asks_why else DAY)
        self._refuse(message, key, worth_saying=first)
        self._ask_owner(place, _title(message), self._language(message))

    def _ask_owner(self, place: Place, title: str, asked_in: str) -> None:
        db = self.db
        if access.access_of(db, place.chat) is not None:
            return
        access.set_waiting(db, place, asked_in)
        note_title(db, place, title)
        log.info("%s is waiting for approval", place.chat)
        requests, _ = count(db, "access requests", 1, time.time() + HOUR)

        def request(language: str) -> Reply:
            if requests > REQUESTS_AN_HOUR:
                return Reply(say(language, "access.many_requests"))
            buttons = tuple(
                Button(say(language, f"access.{verb}"), f"/{verb} {place.chat}")
                for verb in ("approve", "block")
            )
            return Reply(say(language, "access.request", chat=chat_label(db, place.chat)), (buttons,))

        if requests <= REQUESTS_AN_HOUR + 1:
            self.letters += notify_owner(db, self.agent.settings.language, request)

    def _joined(self, event: Joined) -> None:
        db, place, settings = self.db, current_place(self.db, event.place), self.agent.settings
        preferences = load_preferences(db, place.chat)
        language = preferences.language or (event.by and supported(event.by.language)) or settings.language
        note_title(db, place, place.title)
        if not self._admits(place.chat):
            self._ask_owner(place, place.title, language)
        elif first_time(db, f"greeted:{place.chat}", DAY):
            self.letters.append(notice(db, place, greeting(language, place, preferences, settings.keep_days)))


def _title(message: Message) -> str:
    return message.sender.name if message.place.private else message.place.title


def take_in(db: Database, agent: "Agent", events: Sequence[Event], marks: Mapping[str, str]) -> Intake:
    intake = Intake(agent, db)
    # Telegram can report that the bot joined a supergroup just before it says which group that was.
    for event in sorted(events, key=lambda event: isinstance(event, Joined)):
        entries, letters = len(intake.entries), len(intake.letters)
        db.execute("SAVEPOINT event")
        try:
            intake.take(event)
        except sqlite3.OperationalError:
            raise
        except Exception:
            # It would be delivered again for ever, with everything behind it waiting.
            log.exception("skipped a %s event that could not be stored", type(event).__name__)
            db.execute("ROLLBACK TO event")
            del intake.entries[entries:], intake.letters[letters:]
        db.execute("RELEASE event")
    set_marks(db, marks)
    return intake
