"""`kibitz claim-code`: becoming the owner, for the first time or in another's place."""

import asyncio

import click

from bot.settings import Settings, load_settings
from bot.wiring import configured_platforms, open_store
from core import access
from core.errors import ConfigurationError
from core.platform import Platform
from core.store import Store

NO_PLATFORM = "Neither TELEGRAM_BOT_TOKEN nor DISCORD_BOT_TOKEN is set: run `kibitz setup`."


@click.command("claim-code")
def claim_code() -> None:
    """Print a new code for becoming the owner. The present owner stays until it is used."""
    asyncio.run(_renew(load_settings()))


async def _renew(settings: Settings) -> None:
    platforms = required_platforms(settings)
    async with open_store(settings) as store:
        for platform in platforms:
            await print_claim_code(store, platform.name, again=True)


def required_platforms(settings: Settings) -> list[Platform]:
    if not (platforms := configured_platforms(settings)):
        raise ConfigurationError(NO_PLATFORM)
    return platforms


async def print_claim_code(store: Store, platform: str, again: bool = False) -> None:
    if code := await store.insist(access.claim_code, platform, again):
        click.echo(f"To become the owner, send the bot this in private on {platform.title()}: /claim {code}")
