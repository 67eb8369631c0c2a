"""Whose knowledge a `kibitz kb` command works on."""

import asyncio
import functools
import re
from collections.abc import Awaitable, Callable
from typing import Any

import click

from bot.settings import load_settings
from bot.wiring import open_store
from core.access import TERMINAL, tidy_id
from core.events import Place
from core.language import say
from core.moves import current_place
from core.store import StoreUnavailableError
from knowledge.errors import KnowledgeError
from knowledge.library import EVERYONE, Library

_CHAT = re.compile(r"(?:(telegram|discord):)?(-?[0-9]+)(?:/([0-9]+))?")
_SHORTEST_DISCORD_ID = 17  # Telegram's have at most 52 bits, which is 16 digits.


def in_words(error: KnowledgeError) -> str:
    return say("en", error.key, **error.values).replace("`/kb ", "`kibitz kb ")


def on_shelf(body: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Add --everyone and --chat to a command, and hand it the shelf that they choose."""

    async def run(everyone: bool, place: Place, arguments: dict[str, Any]) -> None:
        settings = load_settings()
        async with open_store(settings) as store:
            library = Library(store, settings, settings.cache_dir)
            place = await store.read(current_place, place)
            readable, own = ((), EVERYONE) if everyone else (place.readable_collections, place.own_collection)
            try:
                await body(library.shelf(readable, own), **arguments)
            finally:
                await library.close()

    @click.option("--everyone", is_flag=True, help="The knowledge that every chat reads.")
    @click.option("--chat", metavar="ID", help="One chat's knowledge, such as telegram:-1001234567890.")
    @functools.wraps(body)
    def command(everyone: bool, chat: str | None, **arguments: Any) -> None:
        if everyone and chat is not None:
            raise click.UsageError("Give --everyone or --chat, not both.")
        try:
            asyncio.run(run(everyone, TERMINAL if chat is None else _place(chat), arguments))
        except KnowledgeError as error:
            raise click.ClickException(in_words(error)) from None
        except StoreUnavailableError as error:
            raise click.ClickException(f"Cannot write to the database ({error}). Try again.") from None

    return command


def _place(chat: str) -> Place:
    typed = tidy_id(chat)
    if typed == TERMINAL.chat:
        return TERMINAL
    if found := _CHAT.fullmatch(typed):
        platform, id, channel = found.groups("")
        platform = platform or ("discord" if len(id) >= _SHORTEST_DISCORD_ID and id.isdigit() else "telegram")
        if platform == "discord" or not channel:
            return Place(platform, id, channel, restricted=bool(channel))
    raise click.BadParameter(
        "use telegram:CHAT, discord:SERVER or discord:SERVER/CHANNEL", param_hint="--chat"
    )
