"""Reading what was said while the bot was away, which Discord does not deliver.

A channel's bookmark is the last message handed over from it. It stands still while the channel
is `behind`, so that a live message never carries it past history that has not been read.
"""

import logging
import time
from datetime import timedelta
from typing import NamedTuple

import discord
from discord.utils import time_snowflake, utcnow

from adapters.discord import incoming
from adapters.discord.rest import attempt
from core.events import Joined
from core.platform import PlatformError, TryLaterError

log = logging.getLogger(__name__)

MOST_MESSAGES = 500  # Per channel; the newest are kept.
MOST_DIRECT_CHATS = 100  # Read unasked, the latest first. Any other is read when its person next writes.
OLDEST = timedelta(days=7)
RETRY_SECONDS = 30.0

_HAS_MESSAGES = (discord.TextChannel, discord.VoiceChannel, discord.StageChannel, discord.Thread)

PREFIX = "discord:"
FIRST_START = "discord:first-start"
_CHANNEL, _DIRECT, _JOINED = "discord:channel:", "discord:direct:", "discord:joined:"


class Arrears(NamedTuple):
    guild: discord.Guild | None
    due: float = 0  # When to read the channel, on the monotonic clock.


class CatchUp:
    """Lasts one gateway session."""

    def __init__(self, client: discord.Client, marks: dict[str, str]) -> None:
        self._client = client
        self._marks = marks
        self._unsaved: dict[str, str] = {}
        self._known: set[int] = set()  # Servers and direct chats whose arrears are accounted for.
        self.behind: dict[int, Arrears] = {}  # By channel.
        # By channel: the first id that the gateway delivered. History is only for what came before it.
        self.live_from: dict[int, int] = {}
        direct = sorted((int(mark), key) for key, mark in marks.items() if key.startswith(_DIRECT))
        for _, key in reversed(direct[-MOST_DIRECT_CHATS:]):
            self.notice(None, int(key.removeprefix(_DIRECT)))

    def notice(self, guild: discord.Guild | None, channel_id: int) -> list[Joined]:
        """Call before handling anything from a channel."""
        if guild:
            return [] if guild.id in self._known else self.survey(guild)
        if channel_id not in self._known:
            self._known.add(channel_id)
            self.behind[channel_id] = Arrears(None)
        return []

    def survey(self, guild: discord.Guild) -> list[Joined]:
        """Find a server's channels with unread messages, and whether the bot is new to it."""
        if guild.unavailable:
            return []
        self._known.add(guild.id)
        for channel in (*guild.channels, *guild.threads):
            latest = channel.last_message_id if isinstance(channel, _HAS_MESSAGES) else None
            if latest and latest > self._read_up_to(guild, channel.id):
                self.behind[channel.id] = Arrears(guild)
        key, joined = f"{_JOINED}{guild.id}", _joined(guild)
        if joined <= int(self._marks.get(key, self._marks[FIRST_START])):
            return []
        self._mark(key, joined)
        place = incoming.welcome_place(guild)
        return [Joined(place)] if place else []

    async def read(self, channel_id: int) -> list[discord.Message]:
        """What the channel has that is unread, oldest first, if it is time to ask."""
        guild, due = self.behind[channel_id]
        if due > time.monotonic():
            return []
        channel = self._client.get_partial_messageable(channel_id, guild_id=guild.id if guild else None)
        after, before = self._read_up_to(guild, channel_id), self.live_from.get(channel_id)
        history = channel.history(
            limit=MOST_MESSAGES,
            after=discord.Object(after),
            before=discord.Object(before) if before else None,
            oldest_first=False,
        )
        try:
            async with attempt(10):
                messages = [message async for message in history] if _readable(guild, channel_id) else []
        except TryLaterError as error:
            log.warning("Discord channel %s will be caught up later: %s", channel_id, error)
            self.behind[channel_id] = Arrears(guild, time.monotonic() + RETRY_SECONDS)
            return []
        except PlatformError as error:
            log.info("Discord channel %s cannot be caught up: %s", channel_id, error)
            messages = []
        if len(messages) == MOST_MESSAGES:
            log.warning(
                "Discord channel %s: caught up on the last %s messages only", channel_id, MOST_MESSAGES
            )
        del self.behind[channel_id]
        if live_from := self.live_from.get(channel_id):  # It may have been set during the request.
            messages = [message for message in messages if message.id < live_from]
        if messages or not guild:  # A bookmark is the only way to find a direct chat again.
            self.advance(guild, channel_id, messages[0].id if messages else after)
        return messages[::-1]

    def advance(self, guild: discord.Guild | None, channel_id: int, message_id: int) -> None:
        key = _key(guild, channel_id)
        if channel_id not in self.behind and message_id > int(self._marks.get(key, 0)):
            self._mark(key, message_id)

    def take_unsaved(self) -> dict[str, str]:
        """The bookmarks that moved. They must be stored together with the events that moved them."""
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    def _mark(self, key: str, snowflake: int) -> None:
        self._marks[key] = self._unsaved[key] = str(snowflake)

    def _read_up_to(self, guild: discord.Guild | None, channel_id: int) -> int:
        bookmark = int(self._marks.get(_key(guild, channel_id), self._marks[FIRST_START]))
        return max(bookmark, time_snowflake(utcnow() - OLDEST), _joined(guild) if guild else 0)


def _key(guild: discord.Guild | None, channel_id: int) -> str:
    return f"{_CHANNEL if guild else _DIRECT}{channel_id}"


def _joined(guild: discord.Guild) -> int:
    return time_snowflake(guild.me.joined_at) if guild.me and guild.me.joined_at else 0


def _readable(guild: discord.Guild | None, channel_id: int) -> bool:
    """Discord counts refused requests against the bot's address, so hidden channels are not tried."""
    channel = guild.get_channel(channel_id) if guild else None
    return not channel or channel.permissions_for(channel.guild.me).read_message_history
