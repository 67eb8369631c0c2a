"""Seeing each inbox entry through. Commands run at once; questions wait in their asker's lane."""

import asyncio
import contextlib
import logging
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from core import inbox
from core.command import Command, parse_command
from core.context import Context, read_standing
from core.counters import HOUR, MINUTE, first_time
from core.events import Place, Reply
from core.fairness import Slots
from core.inbox import Entry
from core.markdown import shorten
from core.platform import PlatformError
from core.respond import respond
from core.turns import finish

if TYPE_CHECKING:
    from core.agent import Agent

log = logging.getLogger(__name__)

ALBUM_SECONDS = 1  # An album has no end marker, only a pause.
MOST_FROM_ONE = 20  # Waiting, in one conversation.
MOST_IN_CHAT = 200  # Waiting in one conversation, together with the chat's unsent replies.
MOST_IN_ALL = 5000  # Beyond this, further messages are left with the platform.
SUSPECT_AFTER, SET_ASIDE_AFTER = 2, 5  # Runs that ended with the process.


@dataclass(slots=True, eq=False)
class Errand:
    entry: Entry
    command: Command | None
    done: asyncio.Event = field(default_factory=asyncio.Event)
    work: asyncio.Task[Reply | None] | None = None
    ctx: Context | None = None
    stopped: bool = False

    @property
    def queued(self) -> bool:
        return not self.command or self.command.queued


class Dispatcher:
    def __init__(self, agent: "Agent") -> None:
        self.waiting = 0
        self._agent = agent
        self._open: dict[str, list[Errand]] = {}  # By conversation, oldest first.
        self._slots = Slots()
        self._suspects = asyncio.Lock()
        self._closing = False

    def submit(self, entry: Entry) -> None:
        errand = Errand(entry, self._command_in(entry))
        self._open.setdefault(entry.message.place.conversation, []).append(errand)
        self.waiting += 1
        self._agent.spawn(self._see_through(errand))

    async def wait_for_room(self) -> None:
        while self.waiting + self._agent.outbox.waiting > MOST_IN_ALL:  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    async def stop(self, by: Entry, *, everyone: bool) -> int:
        """Drop the questions asked in this conversation before `by`: its sender's, or everyone's."""
        errands = self.questions_before(by)
        if not everyone:
            errands = [each for each in errands if each.entry.message.person == by.message.person]
        for errand in errands:
            errand.stopped = True
            if errand.work:
                errand.work.cancel()
        for errand in errands:
            await errand.done.wait()
        return len(errands)

    def questions_before(self, entry: Entry) -> list[Errand]:
        return [each for each in self._before(entry) if each.queued]

    async def wind_down(self, seconds: float) -> None:
        """Start nothing more, and give what is running a moment. The rest waits in the inbox."""
        self._closing = True
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for errand in self._running():
                    await errand.done.wait()
        for errand in self._running():  # A stop is not their fault.
            self._agent.store.later(inbox.note_attempts, errand.entry.id, errand.entry.attempts)

    def _running(self) -> list[Errand]:
        return [errand for errands in self._open.values() for errand in errands if errand.ctx]

    def _command_in(self, entry: Entry) -> Command | None:
        typed = parse_command(entry.message.text)
        found = typed and self._agent.registry.find(*typed)
        return found[0] if found else None

    def _before(self, entry: Entry) -> list[Errand]:
        return [
            each for each in self._open.get(entry.message.place.conversation, ()) if each.entry.id < entry.id
        ]

    async def _see_through(self, errand: Errand) -> None:
        agent, conversation = self._agent, errand.entry.message.place.conversation
        try:
            reply = await self._outcome(errand)
            ctx = errand.ctx or await self._open_context(errand)
            await ctx.preview.close()
            if errand.stopped:
                reply, ctx.exchange = None, None
            if not reply and ctx.message.ticket:  # A slash command would be left "thinking".
                reply = Reply(ctx.say("turn.dropped"))
            thread = await _thread_for(ctx) if reply and ctx.answers_in_thread and ctx.exchange else None
            agent.outbox.post(await agent.store.insist(finish, ctx, reply, thread))
            _log_turn(errand, ctx, reply)
        finally:
            self._open[conversation].remove(errand)
            if not self._open[conversation]:
                del self._open[conversation]
            self.waiting -= 1
            errand.done.set()

    async def _outcome(self, errand: Errand) -> Reply | None:
        """The work is a task of its own, so that `stop` can cancel it but never the commit that follows."""
        if errand.stopped:
            return None
        errand.work = work = self._agent.spawn(self._work(errand))
        await asyncio.wait([work])
        return None if work.cancelled() else work.result()

    async def _work(self, errand: Errand) -> Reply | None:
        while errand.entry.message.album:
            await asyncio.sleep(ALBUM_SECONDS)
            errand.entry = await self._agent.store.insist(inbox.seal_album, errand.entry)
            errand.command = self._command_in(errand.entry)
        entry, earlier = errand.entry, self._before(errand.entry)
        own = [
            each
            for each in earlier
            if each.queued == errand.queued and each.entry.message.person == entry.message.person
        ]
        if reason := self._reason_to_refuse(errand, len(own), len(earlier)):
            return await self._refusal(errand, reason)
        async with contextlib.AsyncExitStack() as stack:
            if errand.queued:
                for other in [*own, *(each for each in earlier if each.command and each.command.barrier)]:
                    await other.done.wait()
                await stack.enter_async_context(self._slots.taken(entry.message.place.chat))
            if entry.attempts >= SUSPECT_AFTER:  # One at a time, so that only the culprit is blamed.
                await stack.enter_async_context(self._suspects)
            if self._closing:
                await asyncio.Future()
            if entry.resumed:
                await self._agent.store.insist(inbox.resume_entry, entry)
            return await respond(await self._open_context(errand))

    async def _open_context(self, errand: Errand) -> Context:
        errand.ctx = Context(self._agent, await self._agent.store.read(read_standing, errand.entry))
        return errand.ctx

    def _reason_to_refuse(self, errand: Errand, own: int, in_conversation: int) -> str | None:
        message, settings = errand.entry.message, self._agent.settings
        if errand.entry.attempts >= SET_ASIDE_AFTER:
            return "set_aside"
        if errand.queued and time.time() - message.at > settings.stale_minutes * MINUTE:
            return "stale"
        backlog = in_conversation + self._agent.outbox.backlog[message.place.chat] if errand.queued else 0
        if settings.rate_limit and (own >= MOST_FROM_ONE or backlog >= MOST_IN_CHAT):
            return "flooded"
        return None

    async def _refusal(self, errand: Errand, reason: str) -> Reply | None:
        ctx = await self._open_context(errand)
        log.warning("turn %d in %s is not answered: %s", ctx.entry.id, ctx.place.conversation, reason)
        name, seconds = {
            "set_aside": (ctx.entry.id, MINUTE),
            "stale": (ctx.place.chat, HOUR),
            "flooded": (f"{ctx.place.chat}:{ctx.message.person}", MINUTE),
        }[reason]
        if not (ctx.message.addressed or errand.command):
            return None
        first = await ctx.store.insist(first_time, f"{reason}:{name}", seconds)
        return Reply(ctx.say(f"turn.{reason}")) if first else None


async def _thread_for(ctx: Context) -> Place | None:
    try:
        place = await ctx.platform.open_thread(ctx.message, shorten(ctx.message.text, 60) or "kibitz")
    except PlatformError as error:
        log.warning("could not open a thread in %s: %s", ctx.place.conversation, error)
        return None
    return place if place != ctx.place else None


def _log_turn(errand: Errand, ctx: Context, reply: Reply | None) -> None:
    log.info(
        "turn %d in %s: %s %s in %.2f s, %d steps, %d tokens",
        *(ctx.entry.id, ctx.place.conversation, f"/{errand.command.name}" if errand.command else "message"),
        "stopped" if errand.stopped else "answered" if reply else "needed no reply",
        *(time.monotonic() - ctx.began, len(ctx.steps), sum(step.tokens for step in ctx.steps)),
    )
