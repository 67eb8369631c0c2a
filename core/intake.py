"""Deciding what each event needs, inside the one transaction that stores a batch of them."""

import logging
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sqlite_utils import Database

from core import access, feedback
from core.command import parse_command
from core.counters import DAY, MINUTE, first_time, set_marks
from core.events import Button, Deleted, Edited, Event, Joined, Message, Moved, Place, Rated, Reply
from core.inbox import Entry, is_new, open_entry, target_for
from core.language import matches, say, supported
from core.letters import Letter, notice, notify_owner, store_letter
from core.markdown import code, plain
from core.memory import history
from core.moves import move
from core.preferences import Preferences, load_preferences, note_title

if TYPE_CHECKING:
    from core.agent import Agent

log = logging.getLogger(__name__)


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

    def _message(self, message: Message) -> None:
        db, place = self.db, message.place
        typed = parse_command(message.text)
        for_us = message.addressed or bool(typed and self.agent.manners(place).bare_commands)
        if access.is_blocked(db, message) or (typed and not for_us):
            return
        preferences = load_preferences(db, place.chat)
        if not self._admits(place.chat):
            claiming = typed is not None and typed[0] == "claim"
            if not (claiming or self._admits(message.person)):
                if message.addressed or (typed and self.agent.registry.find(*typed)):
                    self._turn_away(message, preferences)
                return
            if not for_us:
                return
        if rated := feedback.as_rating(message):
            feedback.rate(db, rated)
        elif for_us or message.album or wants_answer(message, preferences):
            if entry := open_entry(db, message):
                note_title(db, place, message.sender.name if place.private else place.title)
                self.entries.append(entry)
        elif preferences.listen:
            history.overhear(db, message)

    def _admits(self, chat: str) -> bool:
        return access.is_admitted(self.db, self.agent.allowed, chat)

    def _turn_away(self, message: Message, preferences: Preferences) -> None:
        db, place = self.db, message.place
        asks_why = (parse_command(message.text) or [""])[0] == "status"
        first = first_time(db, f"turned away:{asks_why}:{place.chat}", MINUTE if asks_why else DAY)
        # A slash command that gets no reply is left "thinking".
        if (first or message.ticket) and is_new(db, message):
            language = preferences.language_for(message, self.agent.settings.language)
            reply = Reply(say(language, "access.not_yet", id=code(place.chat)))
            self.letters.append(store_letter(db, Letter(target_for(message), reply)))
        self._ask_owner(place, message.sender.name if place.private else place.title)

    def _ask_owner(self, place: Place, title: str) -> None:
        def request(language: str) -> Reply:
            buttons = tuple(
                Button(say(language, f"access.{verb}"), f"/{verb} {place.chat}")
                for verb in ("approve", "block")
            )
            return Reply(say(language, "access.request", title=plain(title), id=code(place.chat)), (buttons,))

        if access.access_of(self.db, place.chat) is None:
            access.set_waiting(self.db, place)
            note_title(self.db, place, title)
            log.info("%s is waiting for approval", place.chat)
            self.letters += notify_owner(self.db, self.agent.settings.language, request)

    def _joined(self, event: Joined) -> None:
        db, place, settings = self.db, event.place, self.agent.settings
        if not self._admits(place.chat):
            self._ask_owner(place, place.title)
        elif first_time(db, f"greeted:{place.chat}", DAY):
            preferences = load_preferences(db, place.chat)
            language = (
                preferences.language or (event.by and supported(event.by.language)) or settings.language
            )
            self.letters.append(notice(db, place, greeting(language, place, preferences, settings.keep_days)))


def take_in(db: Database, agent: "Agent", events: Sequence[Event], marks: Mapping[str, str]) -> Intake:
    intake = Intake(agent, db)
    for event in events:
        try:
            intake.take(event)
        except sqlite3.OperationalError:
            raise
        except Exception:
            # It would be delivered again for ever, with everything behind it waiting.
            log.exception("skipped a %s event that could not be stored", type(event).__name__)
    set_marks(db, marks)
    return intake
