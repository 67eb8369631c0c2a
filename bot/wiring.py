"""Putting the parts together as the settings ask. A platform that is not configured is never imported."""

import contextlib
import hashlib
from collections.abc import AsyncIterator, Sequence

from bot.plugins import load_plugins
from bot.settings import Settings, refuse_socks_proxy
from core.agent import Agent
from core.errors import ConfigurationError
from core.migrations import open_database
from core.platform import Platform
from core.registry import Registry
from core.settings import expanded
from core.store import Store


def configured_platforms(settings: Settings) -> list[Platform]:
    platforms: list[Platform] = []
    if token := settings.telegram_token.get_secret_value():
        from adapters.telegram.platform import TelegramPlatform, Webhook

        if settings.webhook_url and not settings.http_port:
            raise ConfigurationError("KIBITZ_WEBHOOK_URL needs KIBITZ_HTTP_PORT: set the port to listen on.")
        # Derived from the token, so that there is no second secret to keep.
        secret = hashlib.sha256(f"webhook:{token}".encode()).hexdigest()
        webhook = Webhook(settings.webhook_url, secret) if settings.webhook_url else None
        platforms.append(TelegramPlatform(token, settings.telegram_api_url, webhook))
    if token := settings.discord_token.get_secret_value():
        from adapters.discord.platform import DiscordPlatform

        platforms.append(
            DiscordPlatform(token, settings.discord_api_url or None, settings.discord_gateway_url or None)
        )
    return platforms


@contextlib.asynccontextmanager
async def open_store(settings: Settings) -> AsyncIterator[Store]:
    store = Store(open_database(settings.database))
    try:
        yield store
    finally:
        await store.close()


@contextlib.asynccontextmanager
async def open_agent(settings: Settings, platforms: Sequence[Platform]) -> AsyncIterator[Agent]:
    refuse_socks_proxy()
    registry = Registry.built_in()
    load_plugins(registry, expanded(settings.plugins_dir or settings.data_dir / "plugins"))
    async with open_store(settings) as store:
        yield Agent(settings, store, platforms, registry)
