"""The list of commands that Telegram offers when someone types a slash."""

import asyncio
import logging
import re
from collections.abc import Sequence

from telegram import BotCommand

from adapters.telegram.api import BACKOFF_SECONDS, Lane, pause
from core.language import DEFAULT
from core.platform import MenuItem, PlatformError, TryLaterError

log = logging.getLogger(__name__)


async def publish(lane: Lane, menu: Sequence[MenuItem]) -> None:
    items = [item for item in menu if not item.owner_only]
    for language in sorted({DEFAULT}.union(*(item.descriptions for item in items))):
        for attempt in range(1, len(BACKOFF_SECONDS) + 1):
            try:
                async with lane.bot() as bot:
                    code = None if language == DEFAULT else language
                    await bot.set_my_commands(_commands(items, language), language_code=code)
                break
            except PlatformError as failure:
                log.warning("Telegram did not take the command menu (%s): %s", language, failure)
                if not isinstance(failure, TryLaterError):
                    break
                await asyncio.sleep(pause(failure, attempt))


def _commands(items: Sequence[MenuItem], language: str) -> list[BotCommand]:
    named = {item.name.replace(" ", "_"): item.descriptions for item in items}
    return [
        BotCommand(name, (descriptions.get(language) or descriptions[DEFAULT] or name)[:256])
        for name, descriptions in named.items()
        if re.fullmatch("[a-z0-9_]{1,32}", name)  # One other name would sink the whole menu.
    ][:100]
