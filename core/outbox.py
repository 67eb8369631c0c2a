"""Delivering stored replies: in order within a conversation, paced, and retried."""

import asyncio
import contextlib
import logging
import time
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlite_utils import Database

from core.counters import DAY
from core.events import File, Place, Reply
from core.language import say, written_in
from core.letters import Letter, drop_letter, note_delivery, readdressed, store_letter, unsent_letters
from core.moves import move
from core.pacing import Pacer, room_of
from core.platform import (
    ChatMovedError,
    MessageGoneError,
    Part,
    Platform,
    PlatformError,
    ShutOutError,
    Target,
    TryLaterError,
)

if TYPE_CHECKING:
    from core.agent import Agent

log = logging.getLogger(__name__)

SENDS_AT_ONCE = 8  # Also the most that a kill can cause to be sent twice.
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60
QUICK_TO_RENDER = 16_000  # Characters. More would hold up the event loop.
_APOLOGY = ":undelivered"


def part_target(target: Target, index: int) -> Target:
    """Only the first part replies to the question, or fills in a slash command's response."""
    return replace(target, key=f"{target.key}/{index}", reply_to="", ticket="") if index else target


class Outbox:
    def __init__(self, agent: "Agent") -> None:
        self.pacer = Pacer(self_imposed=agent.settings.rate_limit)
        self._agent = agent
        self._posted: dict[str, set[int]] = {name: set() for name in agent.platforms}
        self._backlog: Counter[str] = Counter()  # By room.
        self._queues: dict[str, deque[Letter]] = {}
        self._couriers: set[asyncio.Task[None]] = set()
        self._sending = {name: asyncio.Semaphore(SENDS_AT_ONCE) for name in agent.platforms}

    @property
    def waiting(self) -> int:
        return sum(map(len, self._posted.values()))

    def waiting_on(self, platform: str) -> int:
        return len(self._posted[platform])

    def backlog(self, place: Place) -> int:
        return self._backlog[room_of(place)]

    async def collect(self, platform: str) -> None:
        """Post what was stored by an earlier run, or by work that was cancelled before it could post."""
        self.post(await self._agent.store.insist(unsent_letters, platform, writes=False))

    def post(self, letters: Iterable[Letter]) -> None:
        for letter in letters:
            place = letter.target.place
            if place.platform not in self._agent.platforms:
                continue  # It stays on disk for a process that serves that platform.
            if letter.id in self._posted[place.platform]:
                continue
            if place.conversation not in self._queues:
                self._queues[place.conversation] = deque()
                courier = self._agent.spawn(self._deliver_all(place))
                self._couriers.add(courier)
                courier.add_done_callback(self._couriers.discard)
            self._queues[place.conversation].append(letter)
            self._backlog[room_of(place)] += 1
            self._posted[place.platform].add(letter.id)

    async def drained(self) -> None:
        while self._couriers:
            await asyncio.wait(self._couriers)

    async def pause(self) -> None:
        """Let the sends in flight finish and start no more, so that a stop repeats none."""
        await asyncio.gather(
            *(gate.acquire() for gate in self._sending.values() for _ in range(SENDS_AT_ONCE))
        )

    async def _deliver_all(self, place: Place) -> None:
        queue, room = self._queues[place.conversation], room_of(place)
        while queue:
            letter = queue.popleft()
            try:
                await self._deliver(letter)
            except Exception as error:
                await self._give_up(letter, error)
            self._backlog[room] -= 1
            self._posted[place.platform].remove(letter.id)
        del self._queues[place.conversation]
        if not self._backlog[room]:
            del self._backlog[room]

    async def _deliver(self, letter: Letter) -> None:
        platform, store = self._agent.platforms[letter.target.place.platform], self._agent.store
        parts = await _render(platform, letter.reply.text)
        pieces = [*parts, *letter.reply.files]
        # The letter is kept until its spare previews are gone, so that a crash leaves none in the chat.
        # Otherwise its last send drops it, if it has one left to make.
        drop_later = bool(letter.reuse[len(parts) :] or letter.discard) or letter.delivered >= len(pieces)
        pause = FIRST_PAUSE
        while letter.delivered < len(pieces):
            place = letter.target.place
            await self.pacer.take(place, platform.manners(place))
            try:
                async with self._sending[place.platform]:
                    last_text = letter.delivered == len(parts) - 1
                    sent = await self._send(letter, pieces[letter.delivered], with_buttons=last_text)
                    letter.delivered += 1
                    finished = letter.delivered == len(pieces) and not drop_later
                    await store.insist(note_delivery, letter, sent, finished)
                pause = FIRST_PAUSE
            except TryLaterError as error:
                if pause == LONGEST_PAUSE and time.time() - letter.at > DAY:
                    raise
                log.info("send to %s failed (%s); trying again", place.conversation, error)
                self.pacer.hold(place, error.after or pause)
                pause = min(pause * 2, LONGEST_PAUSE)
            except ChatMovedError as error:
                await store.insist(move, self._agent.allowed, place, error.new_id)
                letter = readdressed(letter, replace(place, id=error.new_id))
        if drop_later:
            for message_id in (*letter.reuse[len(parts) :], *letter.discard):
                await self._remove(letter.target.place, message_id)
            await store.insist(drop_letter, letter)

    async def _send(self, letter: Letter, piece: Part | File, with_buttons: bool) -> str:
        platform, index = self._agent.platforms[letter.target.place.platform], letter.delivered
        target = part_target(letter.target, index)
        if isinstance(piece, File):
            return await platform.send_file(target, piece)
        buttons = letter.reply.buttons if with_buttons else ()
        if index < len(letter.reuse):
            try:
                await platform.edit(target.place, letter.reuse[index], piece, buttons)
                return letter.reuse[index]
            except MessageGoneError:
                target = replace(target, key=f"{target.key}/again")
        return await platform.send(target, piece, buttons)

    async def _remove(self, place: Place, message_id: str) -> None:
        with contextlib.suppress(PlatformError):
            for attempt in range(1, 4):
                try:
                    return await self._agent.platforms[place.platform].delete(place, message_id)
                except TryLaterError as error:
                    await asyncio.sleep(error.after or attempt)
        return None

    async def _give_up(self, letter: Letter, error: Exception) -> None:
        target, expected = letter.target, isinstance(error, PlatformError)
        log.warning("gave up sending to %s: %s", target.place.conversation, error, exc_info=not expected)
        # A chat that forbids files may still take words.
        shut_out = isinstance(error, ShutOutError) and not letter.reply.files
        if shut_out or isinstance(error, TryLaterError) or target.key.endswith(_APOLOGY):
            await self._agent.store.insist(drop_letter, letter)
        else:
            language = written_in(letter.reply.text) or self._agent.settings.language
            self.post([await self._agent.store.insist(_apologise_for, letter, language)])


async def _render(platform: Platform, markdown: str) -> list[Part]:
    if len(markdown) > QUICK_TO_RENDER:
        return await asyncio.to_thread(platform.render, markdown)
    return platform.render(markdown) if markdown.strip() else []


def _apologise_for(db: Database, letter: Letter, language: str) -> Letter:
    drop_letter(db, letter)
    # A ticket that is used again would write over what is already shown.
    ticket = "" if letter.delivered or letter.reuse else letter.target.ticket
    target = replace(letter.target, key=letter.target.key + _APOLOGY, ticket=ticket)
    previews = () if letter.reply.replaces else letter.reuse[letter.delivered :]
    reply = Reply(say(language, "turn.undelivered"))
    return store_letter(db, Letter(target, reply, discard=(*previews, *letter.discard)))
