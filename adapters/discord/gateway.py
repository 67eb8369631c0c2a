"""Staying connected: one session after another, with backoff."""

import asyncio
import logging
import time

import discord
from discord.utils import time_snowflake, utcnow

from adapters.discord import slash
from adapters.discord.catchup import FIRST_START, PREFIX
from adapters.discord.deferral import Deferrals
from adapters.discord.rest import REJECTED_TOKEN, attempt
from adapters.discord.session import Session, SessionLostError
from core.errors import ConfigurationError
from core.platform import Health, Host, PlatformError, TryLaterError

log = logging.getLogger(__name__)

INTENT_OFF = (
    "Discord's Message Content intent is off. In the developer portal, switch on "
    "Bot > Privileged Gateway Intents > Message Content Intent, then start kibitz again."
)
FIRST_PAUSE = 1.0
# Discord resets the token after 1,000 sessions in a day, which is one every 87 seconds.
LONGEST_PAUSE = 100.0
_FATAL_CLOSES = {
    4004: REJECTED_TOKEN,
    4011: "This Discord bot is in more servers than one connection carries. Remove it from some.",
    4014: INTENT_OFF,
}


async def listen(token: str, host: Host, health: Health, deferrals: Deferrals) -> None:
    now = str(time_snowflake(utcnow(), high=True))
    if not await host.marks(FIRST_START):
        await host.receive([], {FIRST_START: now})
    pause = FIRST_PAUSE
    while True:
        started = time.monotonic()
        try:
            await _serve(token, host, health, deferrals)
        except ConfigurationError as error:
            health.problem = str(error)
            raise
        except (PlatformError, SessionLostError, discord.ConnectionClosed) as error:
            health.problem = f"{error}. Reconnecting."
        except Exception as error:
            log.exception("Discord's session failed")
            health.problem = f"Discord's session failed ({type(error).__name__}). Reconnecting."
        finally:
            health.connected = False
        if time.monotonic() - started > LONGEST_PAUSE:
            pause = FIRST_PAUSE
        log.warning("%s Next try in %.0f s.", health.problem, pause)
        await asyncio.sleep(pause)
        pause = min(pause * 2, LONGEST_PAUSE)


async def _serve(token: str, host: Host, health: Health, deferrals: Deferrals) -> None:
    async with Session(host, health, await host.marks(PREFIX), deferrals) as session:
        async with attempt():
            try:
                await session.login(token)
            except discord.LoginFailure:
                raise ConfigurationError(REJECTED_TOKEN) from None
        menu = asyncio.create_task(_publish_menu(session, host))
        tasks = [menu]
        try:
            # The menu should match the code that answers it, but not at the price of staying offline.
            await asyncio.wait([menu], timeout=3)
            connection = asyncio.create_task(_connect(session))
            running = [connection, *map(asyncio.create_task, (session.hand_over(), session.watch()))]
            tasks += running
            ended, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            # discord.py closes itself before it raises the reason, and the others may fail on that first.
            await (connection if session.is_closed() else ended.pop())
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await session.hand_over_commands()


async def _connect(session: Session) -> None:
    try:
        async with attempt(None):
            # discord.py still resumes a dropped connection; it only leaves new sessions to `listen`.
            await session.connect(reconnect=False)
    except discord.ConnectionClosed as error:
        if problem := _FATAL_CLOSES.get(error.code):
            raise ConfigurationError(problem) from None
        raise
    raise SessionLostError("Discord closed the connection")


async def _publish_menu(session: Session, host: Host) -> None:
    while True:
        try:
            return await slash.publish(session, host)
        except PlatformError as error:
            log.warning("Discord's slash commands were not updated: %s", error)
            if not isinstance(error, TryLaterError):
                return None
        await asyncio.sleep(LONGEST_PAUSE)
