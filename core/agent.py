"""The agent: its parts, what adapters hand to it, and its life from start to stop."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from sqlite_utils import Database

from core.access import ChatList
from core.budget import Budget
from core.counters import DAY, first_time, get_marks
from core.dispatch import Dispatcher
from core.errors import ConfigurationError
from core.events import Edited, Event, Place, Reply
from core.inbox import open_entries
from core.intake import take_in
from core.language import say
from core.letters import Letter, notify_owner
from core.mcp.servers import McpServers
from core.model.client import ModelClient
from core.model.messages import ModelError
from core.outbox import Outbox
from core.platform import Manners, MenuItem, Platform
from core.registry import Registry
from core.settings import AgentSettings
from core.steps import Step
from core.store import Store
from knowledge.fetch import Fetcher
from knowledge.library import Library

if TYPE_CHECKING:
    from aiohttp import ClientSession

T = TypeVar("T")

log = logging.getLogger(__name__)

TYPING_AT_ONCE = 4
HTTP_SECONDS = 15
LONGEST_RESTART_PAUSE = 300


class Agent:
    def __init__(
        self, settings: AgentSettings, store: Store, platforms: Sequence[Platform], registry: Registry
    ) -> None:
        self.settings, self.store, self.registry = settings, store, registry
        self.platforms = {platform.name: platform for platform in platforms}
        self.allowed, self.mcp_chats = ChatList(settings.allow), ChatList(settings.mcp_chats)
        self.model = ModelClient(settings)
        self.library = Library(store, settings, settings.cache_dir)
        self.fetcher = Fetcher()
        self.mcp = McpServers(settings)
        self.budget = Budget(self)
        self.outbox = Outbox(self)
        self.dispatcher = Dispatcher(self)
        self.typing = {name: asyncio.Semaphore(TYPING_AT_ONCE) for name in self.platforms}
        self.confirmations: dict[tuple[str, str], asyncio.Future[bool]] = {}  # By conversation and token.
        self.observers: list[Callable[[Step], None]] = []
        self.model_trouble: str | None = None  # Why the last call failed, if the next is likely to.
        self._tasks: set[asyncio.Task[Any]] = set()

    @cached_property
    def http(self) -> "ClientSession":
        from aiohttp import ClientSession, ClientTimeout, DummyCookieJar

        return ClientSession(timeout=ClientTimeout(HTTP_SECONDS), cookie_jar=DummyCookieJar(), trust_env=True)

    @property
    def menu(self) -> Sequence[MenuItem]:
        return [each.menu_item for each in self.registry.commands.values() if not each.hidden]

    @property
    def awaits_confirmation(self) -> bool:
        """A call waits for a person, and nothing else is under way."""
        return self.dispatcher.waiting == 1 and any(not each.done() for each in self.confirmations.values())

    def manners(self, place: Place) -> Manners:
        return self.platforms[place.platform].manners(place)

    async def receive(self, events: Sequence[Event], marks: Mapping[str, str] | None = None) -> None:
        for event in events[:1]:
            place = event.message.place if isinstance(event, Edited) else event.place
            await self.dispatcher.wait_for_room(place.platform)
        # Shielded, so that what is stored is also dispatched when an adapter's request is cut off.
        await asyncio.shield(self.spawn(self._take_in(events, marks or {})))

    async def marks(self, prefix: str) -> dict[str, str]:
        return await self.store.insist(get_marks, prefix, writes=False)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `work` in the background until it ends or the agent stops."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def report_model_failure(self, error: ModelError) -> None:
        def alert(db: Database) -> list[Letter]:
            if not first_time(db, f"model failed:{error.kind}", DAY):
                return []
            key = f"model_failed.owner_{error.kind}"
            return notify_owner(db, self.settings.language, lambda language: Reply(say(language, key)))

        log.warning("the model failed (%s): %s", error.kind, error)
        if error.kind in ("key", "quota", "outage"):
            self.model_trouble = error.kind
        if error.kind in ("key", "quota") and self.model.configured:
            self.store.later(alert, then=self.outbox.post)

    async def run(self, stop: asyncio.Event, grace_seconds: float = 5) -> None:
        """Serve until `stop` is set or no platform is left, then finish what can be finished in the grace."""
        try:
            await self._resume()
            listening = self.spawn(self._listen_to_all())
            await asyncio.wait([listening, self.spawn(stop.wait())], return_when=asyncio.FIRST_COMPLETED)
            if listening.done() and (problems := listening.result()):
                raise ConfigurationError(" ".join(problems))
            listening.cancel()
            await self.dispatcher.wind_down(grace_seconds)
            for step in (self.outbox.drained, self.outbox.pause):
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(step(), grace_seconds / 3)
        finally:
            await self._close()

    async def _resume(self) -> None:
        for name in self.platforms:
            await self.outbox.collect(name)
            for entry in await self.store.insist(open_entries, name, writes=False):
                self.dispatcher.submit(entry)
        await self.library.start()
        self.mcp.start()
        for job in self.registry.jobs:
            self.spawn(_keep_running(job.name, partial(job.run, self)))

    async def _take_in(self, events: Sequence[Event], marks: Mapping[str, str]) -> None:
        intake = await self.store.insist(take_in, self, events, marks)
        self.outbox.post(intake.letters)
        for entry in intake.entries:
            self.dispatcher.submit(entry)

    async def _listen_to_all(self) -> list[str]:
        problems = await asyncio.gather(*map(self._listen, self.platforms.values()))
        return list(filter(None, problems))

    async def _listen(self, platform: Platform) -> str | None:
        try:
            await _keep_running(platform.name, partial(platform.listen, self))
        except ConfigurationError as error:
            platform.health.connected, platform.health.problem = False, str(error)
            if len(self.platforms) > 1:
                log.error("%s is switched off: %s", platform.name, error)
            return str(error)
        return None

    async def _close(self) -> None:
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks)
        await asyncio.gather(*(platform.close() for platform in self.platforms.values()))
        await asyncio.gather(self.mcp.close(), self.library.close(), self.fetcher.close(), self.model.close())
        if "http" in vars(self):
            await self.http.close()

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            log.error("background work failed", exc_info=task.exception())


async def _keep_running(name: str, run: Callable[[], Awaitable[None]]) -> None:
    pause = 1
    while True:
        began = time.monotonic()
        try:
            return await run()
        except ConfigurationError:
            raise
        except Exception:
            if time.monotonic() - began > LONGEST_RESTART_PAUSE:
                pause = 1
            log.exception("%s failed; starting it again in %d s", name, pause)
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_RESTART_PAUSE)
