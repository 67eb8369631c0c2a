"""Discord's REST API through discord.py, failing with the core's errors."""

import asyncio
import contextlib
import logging
import re
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from core.platform import MessageGoneError, PlatformError, ShutOutError, TooLargeError, TryLaterError

UPLOAD_MEGABYTES = 10
REJECTED_TOKEN = (
    "Discord rejected DISCORD_BOT_TOKEN. "
    "In the developer portal, press Bot > Reset Token and copy the new one."
)
NO_HISTORY_PERMISSION = 160002  # It comes as a 403, though the bot may still speak without replying.
_API, _GATEWAY = Route.BASE, DiscordWebSocket.DEFAULT_GATEWAY
_UNKNOWN_MESSAGE = 10008
_UNKNOWN_PLACE = {10003, 10004, 10013}  # Channel, server, user.


class RefusedError(PlatformError):
    def __init__(self, reason: str, code: int) -> None:
        super().__init__(reason)
        self.code = code


def configure_library(api_url: str | None, gateway_url: str | None) -> None:
    """discord.py keeps these for the whole process."""
    api = (api_url or _API).rstrip("/")
    Route.BASE = api if URL(api).path != "/" else api + URL(_API).path
    DiscordWebSocket.DEFAULT_GATEWAY = URL(gateway_url or _GATEWAY)
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    # Below warnings it logs whole payloads, and its warning of a 429 quotes the URL.
    logging.getLogger("discord").setLevel(logging.WARNING)
    logging.getLogger("discord.http").addFilter(_hide_ticket)


def _hide_ticket(record: logging.LogRecord) -> bool:
    record.msg, record.args = re.sub(r"(/webhooks/\d+/)[^/\s]+", r"\1…", record.getMessage()), ()
    return True


@contextlib.asynccontextmanager
async def attempt(seconds: float | None = 60) -> AsyncIterator[None]:
    """Bound a request and translate its failure, leaving out the original, which may quote a secret."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except discord.LoginFailure:
        raise TryLaterError(REJECTED_TOKEN) from None  # Answers keep until the operator has mended it.
    except discord.RateLimited as error:
        raise TryLaterError("Discord asked for a pause", error.retry_after) from None
    except discord.HTTPException as error:
        raise _refusal(error) from None
    except (OSError, aiohttp.ClientError, RuntimeError) as error:  # The last is for a closed session.
        raise TryLaterError(f"Discord could not be reached ({type(error).__name__})") from None


def _refusal(error: discord.HTTPException) -> PlatformError:
    reason = f"Discord answered {error.status}: {' '.join(error.text.split())[:200]}"
    if error.status == 429 or error.status >= 500:
        wait = error.response.headers.get("Retry-After", "")
        return TryLaterError(reason, float(wait) if wait.isdecimal() else None)
    if error.status == 401 and not error.code:
        return TryLaterError(REJECTED_TOKEN)
    if error.status == 413:
        return TooLargeError(UPLOAD_MEGABYTES)
    if error.code == _UNKNOWN_MESSAGE:
        return MessageGoneError(reason)
    if (error.status == 403 and error.code != NO_HISTORY_PERMISSION) or error.code in _UNKNOWN_PLACE:
        return ShutOutError(reason)
    return RefusedError(reason, error.code)


class Rest:
    """Logs in when first used and outlives gateway sessions, so sending never depends on listening."""

    def __init__(self, token: str) -> None:
        self._token = token
        self._client: discord.Client | None = None
        self._logging_in = asyncio.Lock()

    async def client(self) -> discord.Client:
        async with self._logging_in:
            if not self._client:
                client = discord.Client(intents=discord.Intents(guilds=True), max_ratelimit_timeout=30)
                try:
                    await client.login(self._token)
                except BaseException:
                    await client.close()
                    raise
                self._client = client
            return self._client

    async def request(self, route: Route, **options: Any) -> Any:
        async with attempt(120):
            client = await self.client()
            try:
                async with asyncio.timeout(60):
                    return await client.http.request(route, **options)
            except TimeoutError:
                # discord.py stays paused for good if cancelled while it waits out a global 429.
                await self.close()
                raise

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()
