"""Telling Discord that a slash command or a button press has arrived, which it allows three seconds for."""

import asyncio
import logging

import discord

from adapters.discord.rest import attempt
from core.platform import PlatformError

log = logging.getLogger(__name__)


def ticket_of(interaction: discord.Interaction) -> str:
    return f"{interaction.application_id}/{interaction.token}"


class Deferrals:
    """Each runs while its command is being stored, so that neither waits for the other."""

    def __init__(self) -> None:
        self._under_way: dict[str, asyncio.Task[None]] = {}  # By ticket.

    def start(self, interaction: discord.Interaction) -> None:
        ticket = ticket_of(interaction)
        self._under_way[ticket] = task = asyncio.create_task(_defer(interaction))
        task.add_done_callback(lambda _: self._under_way.pop(ticket, None))

    async def wait_for(self, ticket: str) -> None:
        """Until then, Discord knows no such ticket."""
        if task := self._under_way.get(ticket):
            await asyncio.wait([task])

    async def wait_for_all(self) -> None:
        if self._under_way:
            await asyncio.wait(self._under_way.values())


async def _defer(interaction: discord.Interaction) -> None:
    try:
        async with attempt(3):
            await interaction.response.defer()
    except PlatformError as error:
        # If it did arrive, the ticket is good; if not, the answer falls back to the channel.
        log.warning("A Discord command was not acknowledged: %s", error)
