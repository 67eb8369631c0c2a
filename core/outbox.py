"""Delivering stored replies: in order within a conversation, paced, and retried."""

import asyncio
import contextlib
import logging
import time
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from core.counters import DAY
from core.events import File, Place, Reply
from core.language import say, written_in
from core.letters import Letter, drop_letter, note_delivery, readdressed, store_letter
from core.moves import move
from core.pacing import Pacer
from core.platform import (
    ChatMovedError,
    MessageGoneError,
    Part,
    PlatformError,
    ShutOutError,
    Target,
    TryLaterError,
)

if TYPE_CHECKING:
    from core.agent import Agent

log = logging.getLogger(__name__)

SENDS_AT_ONCE = 8  # Also the most that a kill can cause to be sent twice.
LONGEST_PAUSE = 60
_APOLOGY = ":undelivered"


def part_target(target: Target, index: int) -> Target:
    """Only the first part replies to the question, or fills in a slash command's response."""
    return replace(target, key=f"{target.key}/{index}", reply_to="", ticket="") if index else target


class Outbox:
    def __init__(self, agent: "Agent") -> None:
        self.pacer = Pacer(self_imposed=agent.settings.rate_limit)
        self.backlog: Counter[str] = Counter()  # By chat.
        self.waiting = 0
        self._agent = agent
        self._queues: dict[str, deque[Letter]] = {}
        self._couriers: set[asyncio.Task[None]] = set()
        self._sending = {name: asyncio.Semaphore(SENDS_AT_ONCE) for name in agent.platforms}

    def post(self, letters: Iterable[Letter]) -> None:
        for letter in letters:
            place = letter.target.place
            if place.platform not in self._agent.platforms:
                continue  # It stays on disk for a process that serves that platform.
            if place.conversation not in self._queues:
                self._queues[place.conversation] = deque()
                courier = self._agent.spawn(self._deliver_all(place))
                self._couriers.add(courier)
                courier.add_done_callback(self._couriers.discard)
            self._queues[place.conversation].append(letter)
            self.backlog[place.chat] += 1
            self.waiting += 1

    async def drained(self) -> None:
        while self._couriers:
            await asyncio.wait(self._couriers)

    async def pause(self) -> None:
        """Let the sends in flight finish and start no more, so that a stop repeats none."""
        await asyncio.gather(
            *(gate.acquire() for gate in self._sending.values() for _ in range(SENDS_AT_ONCE))
        )

    async def _deliver_all(self, place: Place) -> None:
        queue = self._queues[place.conversation]
        while queue:
            letter = queue.popleft()
            try:
                await self._deliver(letter)
            except Exception as error:
                await self._give_up(letter, error)
            self.backlog[place.chat] -= 1
            self.waiting -= 1
        del self._queues[place.conversation]
        if not self.backlog[place.chat]:
            del self.backlog[place.chat]

    async def _deliver(self, letter: Letter) -> None:
        platform = self._agent.platforms[letter.target.place.platform]
        parts = platform.render(letter.reply.text) if letter.reply.text.strip() else []
        pieces = [*parts, *letter.reply.files]
        pause = 0.5
        while letter.delivered < len(pieces):
            place = letter.target.place
            await self.pacer.take(place, platform.manners(place))
            try:
                async with self._sending[place.platform]:
                    sent = await self._send(
                        letter, pieces[letter.delivered], letter.delivered == len(parts) - 1
                    )
                    letter.delivered += 1
                    await self._agent.store.insist(
                        note_delivery, letter, sent, letter.delivered == len(pieces)
                    )
            except TryLaterError as error:
                if time.time() - letter.at > DAY:
                    raise
                log.info("send to %s failed (%s); trying again", place.conversation, error)
                self.pacer.hold(place, error.after or pause)
                pause = min(pause * 2, LONGEST_PAUSE)
            except ChatMovedError as error:
                await self._agent.store.insist(move, self._agent.allowed, place, error.new_id)
                letter = readdressed(letter, replace(place, id=error.new_id))
        if not pieces:
            await self._agent.store.insist(drop_letter, letter)
        for message_id in (*letter.reuse[len(parts) :], *letter.discard):
            await self._remove(letter.target.place, message_id)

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
        target, store = letter.target, self._agent.store
        expected = isinstance(error, PlatformError)
        log.warning("gave up sending to %s: %s", target.place.conversation, error, exc_info=not expected)
        await store.insist(drop_letter, letter)
        if not isinstance(error, ShutOutError | TryLaterError) and not target.key.endswith(_APOLOGY):
            language = written_in(letter.reply.text) or self._agent.settings.language
            apology = Letter(
                replace(target, key=target.key + _APOLOGY), Reply(say(language, "turn.undelivered"))
            )
            self.post([await store.insist(store_letter, apology)])
