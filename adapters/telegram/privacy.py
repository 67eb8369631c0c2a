"""Privacy mode keeps mentions from the bot, except in groups where it is an admin."""

import asyncio
import contextlib
import logging

from adapters.telegram import diagnosis
from adapters.telegram.api import Json, Lane, admin_ids, identify
from core.platform import Health, PlatformError

log = logging.getLogger(__name__)

WARNING = "telegram.privacy_mode"
CHECK_SECONDS = 30


class Privacy:
    """Warns until privacy mode is off, or the bot is an admin in every group that it has heard from."""

    def __init__(self, lane: Lane, health: Health, bot_id: str) -> None:
        self._lane, self._health, self._bot_id = lane, health, bot_id
        self._admin_in: dict[int, bool | None] = {}  # None until it is looked up.
        self._news = asyncio.Event()
        self._on = True

    def note(self, update: Json) -> None:
        if not self._on:
            return
        match update:
            case {
                "my_chat_member": {"chat": {"id": group}, "new_chat_member": {"status": "left" | "kicked"}}
            }:
                self._admin_in.pop(group, None)
            case {"my_chat_member": {"chat": {"id": group}, "new_chat_member": {"status": status}}} if (
                group < 0
            ):
                self._admin_in[group] = status == "administrator"
            case {"message": {"chat": {"id": group}, "migrate_to_chat_id": _}}:
                self._admin_in.pop(group, None)
            case {"message": {"chat": {"id": group}}} if group < 0 and group not in self._admin_in:
                self._admin_in[group] = None
            case _:
                return
        self._news.set()

    async def watch(self) -> None:
        log.warning(diagnosis.PRIVACY_MODE)
        while self._on:
            if self._admin_in and all(self._admin_in.values()):
                self._health.warnings.discard(WARNING)
            else:
                self._health.warnings.add(WARNING)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(CHECK_SECONDS):
                    await self._news.wait()
            self._news.clear()
            await self._look_up()
        self._health.warnings.discard(WARNING)

    async def _look_up(self) -> None:
        with contextlib.suppress(PlatformError):
            self._on = diagnosis.in_privacy_mode(await identify(self._lane))
        for group in [group for group, admin in self._admin_in.items() if admin is None]:
            with contextlib.suppress(PlatformError):
                self._admin_in[group] = self._bot_id in await admin_ids(self._lane, group)
