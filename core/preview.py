"""What a chat sees while it waits: typing, one line of progress, or the answer as it grows."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from core.inbox import Entry, note_previews
from core.outbox import QUICK_TO_RENDER, part_target
from core.platform import MessageGoneError, Part, PlatformError, ShutOutError, TryLaterError

if TYPE_CHECKING:
    from core.agent import Agent

# Too short to notice, and long enough that an instant reply does not leave "typing" behind it.
TYPING_DELAY = 0.1


class Preview:
    """Everything here is disposable: it is skipped when answers are waiting or the platform is busy."""

    def __init__(self, agent: "Agent", entry: Entry, typing_only: bool) -> None:
        self._typing_only = typing_only
        self.shown = [] if entry.moved else list(entry.shown)
        self._agent, self._entry, self._place = agent, entry, entry.message.place
        self._platform = agent.platforms[self._place.platform]
        self._manners = self._platform.manners(self._place)
        self._typing = agent.typing[self._place.platform]
        self._wanted: Callable[[], str] = lambda: ""
        self._current = ""
        self._parts: dict[int, Part] = {}
        self._busy = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None
        self._closed = False

    @property
    def becomes_answer(self) -> bool:
        """Otherwise it is a quiet line, and the answer is a new message that people are told of."""
        return self._manners.streaming == "edit"

    def start(self) -> None:
        if not self._task and not self._closed:
            self._task = self._agent.spawn(self._keep_up())

    def status(self, markdown: str) -> None:
        self._wanted = lambda: markdown

    def stream(self, so_far: Callable[[], str]) -> None:
        """`so_far` is called only when a preview is due."""
        if self._manners.streaming != "none":
            self._wanted = so_far

    async def close(self) -> None:
        self._closed = True
        if self._task:
            async with self._busy:  # A send that is cut off would leave a message of unknown id.
                self._task.cancel()

    async def _keep_up(self) -> None:
        await asyncio.sleep(TYPING_DELAY)
        typing_until = 0.0
        while True:
            if time.monotonic() >= typing_until and not self._typing.locked():
                typing_until = time.monotonic() + self._manners.typing_seconds - self._manners.preview_seconds
                await self._typing.acquire()
                self._agent.spawn(self._type())
            await asyncio.sleep(self._manners.preview_seconds)
            wanted = "" if self._typing_only else self._wanted()
            if wanted.strip() and wanted != self._current and len(wanted) <= QUICK_TO_RENDER:
                async with self._busy:
                    await self._try_to_show(wanted)

    async def _type(self) -> None:
        try:
            with contextlib.suppress(PlatformError):
                await self._platform.typing(self._place)
        finally:
            self._typing.release()

    def _may_send(self) -> bool:
        outbox = self._agent.outbox
        idle = not self._closed and not outbox.backlog(self._place)
        # A draft is not a message, so the chat's own rate does not apply.
        manners = (
            replace(self._manners, chat_rate=None) if self._manners.streaming == "draft" else self._manners
        )
        return idle and outbox.pacer.take_spare(self._place, manners)

    async def _try_to_show(self, markdown: str) -> None:
        try:
            if await self._show(markdown):
                self._current = markdown
        except TryLaterError as error:
            self._agent.outbox.pacer.hold(self._place, error.after or 0)
        except (MessageGoneError, ShutOutError):
            self._typing_only = True
        except PlatformError:
            self._current = markdown

    async def _show(self, markdown: str) -> bool:
        target = self._entry.target
        if self._manners.streaming == "draft":
            if allowed := self._may_send():
                await self._platform.draft(target, markdown)
            return allowed
        if not self.becomes_answer:
            target = replace(target, key=f"{target.key}/progress", quiet=True)
        for index, part in enumerate(self._platform.render(markdown)):
            if self._parts.get(index) == part:
                continue
            if not self._may_send():
                return False
            if index < len(self.shown):
                await self._platform.edit(self._place, self.shown[index], part)
            else:
                self.shown.append(await self._platform.send(part_target(target, index), part))
                self._agent.store.later(note_previews, self._entry.id, tuple(self.shown))
            self._parts[index] = part
        return True
