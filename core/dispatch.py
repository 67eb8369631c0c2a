"""Seeing each inbox entry through. Commands run at once; questions wait in their asker's lane."""

import asyncio
import contextlib
import logging
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import TYPE_CHECKING

from sqlite_utils import Database

from core import inbox
from core.command import Command, parse_command
from core.context import Context, read_standing
from core.counters import MINUTE, count, counted
from core.events import Place, Reply
from core.fairness import Slots
from core.inbox import Entry
from core.language import say
from core.letters import Letter
from core.markdown import shorten
from core.platform import PlatformError
from core.respond import respond
from core.turns import abandon, finish

if TYPE_CHECKING:
    from core.agent import Agent

log = logging.getLogger(__name__)

ALBUM_SECONDS = 1  # An album has no end marker, only a pause.
MOST_FROM_ONE = 20  # Waiting, in one conversation.
MOST_IN_CHAT = 200  # Waiting in one conversation, together with the chat's unsent replies.
MOST_UNSENT = 400  # Replies in one chat, beyond which commands are skipped too.
MOST_ON_PLATFORM = 5000  # Beyond this, further messages are left with the platform.
SUSPECT_AFTER, SET_ASIDE_AFTER = 2, 5  # Runs that ended with the process.


@dataclass(slots=True, eq=False)
class Errand:
    """An inbox entry while it is being seen through."""

    entry: Entry
    command: Command | None
    done: asyncio.Event = field(default_factory=asyncio.Event)
    work: asyncio.Task[Reply | None] | None = None
    ctx: Context | None = None
    stopped: bool = False

    @property
    def queued(self) -> bool:
        return not self.command or self.command.queued

    @property
    def asked(self) -> bool:
        """Otherwise nobody waits for a reply, and none is owed when it fails."""
        return self.entry.message.addressed or bool(self.command)


class Dispatcher:
    def __init__(self, agent: "Agent") -> None:
        self._agent = agent
        self._waiting: Counter[str] = Counter()  # By platform.
        self._open: dict[str, list[Errand]] = {}  # By conversation, oldest first.
        self._slots = Slots()
        self._suspects = asyncio.Lock()
        self._closing = False

    @property
    def waiting(self) -> int:
        return self._waiting.total()

    def submit(self, entry: Entry) -> None:
        errand = Errand(entry, self._command_in(entry))
        self._open.setdefault(entry.message.place.conversation, []).append(errand)
        self._waiting[entry.message.place.platform] += 1
        self._agent.spawn(self._see_through(errand))

    async def wait_for_room(self, platform: str) -> None:
        outbox = self._agent.outbox
        while self._waiting[platform] + outbox.waiting_on(platform) > MOST_ON_PLATFORM:  # noqa: ASYNC110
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
        if errands:
            for platform in self._agent.platforms:
                await self._agent.outbox.collect(platform)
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
        for errand in self._running():  # An orderly stop does not count as a crash that they caused.
            self._agent.store.later(inbox.note_attempts, errand.entry.id, errand.entry.attempts)

    def _running(self) -> list[Errand]:
        return [errand for errands in self._open.values() for errand in errands if errand.ctx]

    def _command_in(self, entry: Entry) -> Command | None:
        typed = parse_command(entry.message.text)
        found = typed and self._agent.registry.find(*typed)
        return found[0] if found else None

    def _before(self, entry: Entry) -> list[Errand]:
        errands = self._open.get(entry.message.place.conversation, ())
        return list(takewhile(lambda each: each.entry.id < entry.id, errands))

    def _leave_queue(self, errand: Errand) -> None:
        conversation = errand.entry.message.place.conversation
        if errand in (errands := self._open.get(conversation, [])):
            errands.remove(errand)
            if not errands:
                del self._open[conversation]

    async def _see_through(self, errand: Errand) -> None:
        try:
            self._agent.outbox.post(await self._conclude(errand, await self._outcome(errand)))
        except Exception:
            log.exception("turn %d could not be finished", errand.entry.id)
            self._agent.outbox.post(await self._abandon(errand))
        finally:
            self._leave_queue(errand)
            self._waiting[errand.entry.message.place.platform] -= 1
            errand.done.set()

    async def _outcome(self, errand: Errand) -> Reply | None:
        """The work is a task of its own, so that `stop` can cancel it but never the commit that follows."""
        if errand.stopped:
            return None
        errand.work = work = self._agent.spawn(self._work(errand))
        await asyncio.wait([work])
        if errand.stopped:
            return None
        if work.cancelled():
            raise RuntimeError("something that the turn waited for was cancelled")
        return work.result()

    async def _conclude(self, errand: Errand, reply: Reply | None) -> list[Letter]:
        ctx = errand.ctx or await self._open_context(errand)
        await ctx.preview.close()
        if errand.stopped:
            reply, ctx.exchange, ctx.files = None, None, []
        # A slash command would be left "thinking", but a flood or an outage must not get a line for each.
        if not reply and ctx.message.ticket and not (self._is_stale(errand) or self._is_jammed(errand)):
            reply = Reply(ctx.say("turn.dropped"))
        in_thread = reply and ctx.exchange and ctx.answers_in_thread and not ctx.preview.shown
        thread = await _thread_for(ctx) if in_thread else None
        letters = await self._agent.store.insist(finish, ctx, reply, thread)
        _log_turn(errand, ctx, reply)
        return letters

    async def _abandon(self, errand: Errand) -> list[Letter]:
        entry, language = errand.entry, self._agent.settings.language
        if ctx := errand.ctx:
            await ctx.preview.close()
            entry, language = replace(ctx.entry, shown=tuple(ctx.preview.shown)), ctx.language
        reply = Reply(say(language, "turn.failed") if errand.asked and not errand.stopped else "")
        return await self._agent.store.insist(abandon, entry, reply)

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
        if refusal := self._reason_to_refuse(errand, len(own), len(earlier)):
            self._leave_queue(errand)  # At once, or it would count against the questions behind it.
            return await self._refuse(errand, *refusal)
        async with contextlib.AsyncExitStack() as stack:
            if errand.queued:
                for other in [*own, *(each for each in earlier if each.command and each.command.barrier)]:
                    await other.done.wait()
                await stack.enter_async_context(self._slots.taken(entry.message.place.chat))
            if entry.attempts >= SUSPECT_AFTER:  # One at a time, so that only the culprit is blamed.
                await stack.enter_async_context(self._suspects)
            if self._closing:
                await asyncio.Future()  # Until it is cancelled. The next start finds it in the inbox.
            if entry.resumed:
                await self._agent.store.insist(inbox.resume_entry, entry)
            return await respond(await self._open_context(errand))

    async def _open_context(self, errand: Errand) -> Context:
        standing = await self._agent.store.insist(read_standing, errand.entry, writes=False)
        errand.ctx = Context(self._agent, standing)
        return errand.ctx

    def _is_stale(self, errand: Errand) -> bool:
        age = time.time() - errand.entry.message.at
        return errand.queued and age > self._agent.settings.stale_minutes * MINUTE

    def _is_jammed(self, errand: Errand) -> bool:
        return self._agent.outbox.backlog(errand.entry.message.place) >= MOST_UNSENT

    def _reason_to_refuse(self, errand: Errand, own: int, in_conversation: int) -> tuple[str, str] | None:
        """The reason, and the turn, chat or person that shares one notice of it."""
        message, place = errand.entry.message, errand.entry.message.place
        if errand.entry.attempts >= SET_ASIDE_AFTER:
            return "set_aside", str(errand.entry.id)
        if self._is_stale(errand):
            return "stale", place.chat
        if not self._agent.settings.rate_limit:
            return None
        crowded = errand.queued and in_conversation + self._agent.outbox.backlog(place) >= MOST_IN_CHAT
        if crowded or self._is_jammed(errand):
            return "flooded", place.conversation
        return ("flooded", f"{place.chat}:{message.person}") if own >= MOST_FROM_ONE else None

    async def _refuse(self, errand: Errand, reason: str, whom: str) -> Reply | None:
        ctx = await self._open_context(errand)
        log.warning("turn %d in %s is not answered: %s", ctx.entry.id, ctx.place.conversation, reason)
        seconds = MINUTE * (ctx.settings.stale_minutes if reason == "stale" else 1)
        if errand.asked and await ctx.store.insist(_is_first, ctx.entry.id, f"{reason}:{whom}", seconds):
            return Reply(ctx.say(f"turn.{reason}"))
        return None


def _is_first(db: Database, turn: int, name: str, seconds: float) -> bool:
    """The counter holds the first turn's id, so that a crash before its notice is stored loses none."""
    return (counted(db, name) or count(db, name, turn, time.time() + seconds)[0]) == turn


async def _thread_for(ctx: Context) -> Place | None:
    try:
        place = await ctx.platform.open_thread(ctx.message, shorten(ctx.message.text, 60) or "kibitz")
    except PlatformError as error:
        log.warning("could not open a thread in %s: %s", ctx.place.conversation, error)
        return None
    return place if place != ctx.place else None


def _log_turn(errand: Errand, ctx: Context, reply: Reply | None) -> None:
    outcome = "answered" if reply else "needed no reply"
    log.info(
        "turn %d in %s: %s %s in %.2f s, %d steps, %d tokens",
        ctx.entry.id,
        ctx.place.conversation,
        f"/{errand.command.name}" if errand.command else "message",
        "stopped" if errand.stopped else outcome,
        time.monotonic() - ctx.began,
        len(ctx.steps),
        sum(step.tokens for step in ctx.steps),
    )
