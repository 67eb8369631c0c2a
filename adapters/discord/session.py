"""One gateway session: events go to the host in order, each channel's missed history first."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial

import discord

from adapters.discord import incoming
from adapters.discord.catchup import CatchUp
from adapters.discord.deferral import Deferrals
from adapters.discord.rest import attempt
from core.events import Deleted, Edited, Event, Message, Person, Place, Rated
from core.platform import Health, Host, PlatformError

log = logging.getLogger(__name__)

INTENTS = discord.Intents(guilds=True, messages=True, reactions=True, message_content=True)
MOST_WAITING = 10_000
_BATCH = 100
_THUMBS = {"👍": 1, "👎": -1}
_REMEMBERED_THUMBS = 1000

_Translate = Callable[[discord.Guild | None], Awaitable[Event | None]]


class SessionLostError(Exception):
    """Only a new session, with its catch-up, can go on from here."""


@dataclass(frozen=True, slots=True)
class _Heard:
    guild: discord.Guild | None
    channel_id: int
    translate: _Translate
    message_id: int | None = None  # Of a new message, for the bookmark.


class Session(discord.Client):
    """discord.py starts a task per event, in order, so each handler queues before it first waits."""

    def __init__(self, host: Host, health: Health, marks: dict[str, str], deferrals: Deferrals) -> None:
        super().__init__(
            intents=INTENTS,
            max_messages=None,
            member_cache_flags=discord.MemberCacheFlags.none(),
            guild_ready_timeout=0,
            enable_debug_events=True,  # The only public sign of a heartbeat's answer.
        )
        self._host = host
        self._health = health
        self._deferrals = deferrals
        self._catch_up = CatchUp(self, marks)
        self._waiting: asyncio.Queue[_Heard | discord.Guild] = asyncio.Queue(MOST_WAITING)
        self._overflowed = False
        self._live, self._invalid = asyncio.Event(), asyncio.Event()
        self._commands: dict[str, discord.Interaction] = {}  # Not yet stored.
        self._thumbs: dict[tuple[int, int], int] = {}

    async def hand_over(self) -> None:
        # History read before the session is live would leave a gap after it.
        await self._live.wait()
        while True:
            events = await self._next_events()
            if self._overflowed:
                raise SessionLostError("events came faster than they could be stored")
            # Bookmarks that moved without an event, as for the bot's own messages, can wait for one.
            if events:
                await self._host.receive(events, self._catch_up.take_unsaved())
            for event in events:
                if isinstance(event, Message):
                    self._commands.pop(event.id, None)

    async def watch(self) -> None:
        """Step in before discord.py starts a new session by itself, with no backoff or catch-up."""
        await self._invalid.wait()
        raise SessionLostError("Discord ended the session")

    async def hand_over_commands(self) -> None:
        """A last try for slash commands and presses, which no history holds."""
        commands = [await _unless_faulty(_commanded(each)) for each in self._commands.values()]
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2):
                if any(commands):
                    await self._host.receive(list(filter(None, commands)))
                await self._deferrals.wait_for_all()

    async def _next_events(self) -> list[Event]:
        behind = self._catch_up.behind
        if self._waiting.empty():
            channel_id = min(behind, key=lambda channel: behind[channel].due, default=0)
            try:
                async with asyncio.timeout(behind[channel_id].due - time.monotonic() if behind else None):
                    first = await self._waiting.get()
            except TimeoutError:
                return await self._missed(channel_id)
        else:
            first = self._waiting.get_nowait()
        batch = [first, *(self._waiting.get_nowait() for _ in range(min(self._waiting.qsize(), _BATCH)))]
        return [event for item in batch for event in await self._events(item)]

    async def _events(self, item: _Heard | discord.Guild) -> list[Event]:
        if isinstance(item, discord.Guild):
            return [*self._catch_up.survey(item)]
        guild = item.guild
        events = [
            *self._catch_up.notice(guild, item.channel_id),
            *await self._missed(item.channel_id),
        ]
        if event := await _unless_faulty(item.translate(guild)):
            events.append(event)
        if item.message_id:
            self._catch_up.advance(guild, item.channel_id, item.message_id)
        return events

    async def _missed(self, channel_id: int) -> list[Event]:
        if not (arrears := self._catch_up.behind.get(channel_id)):
            return []
        messages = await self._catch_up.read(channel_id)
        events = [await _unless_faulty(self._said(message, arrears.guild)) for message in messages]
        return list(filter(None, events))

    async def _said(self, message: discord.Message, guild: discord.Guild | None) -> Message | None:
        if not incoming.from_a_person(message):
            return None
        assert self.user
        place = await self._place(guild, message.channel.id, message.author.id)
        return incoming.said(message, place, self.user.id)

    async def _place(self, guild: discord.Guild | None, channel_id: int, user_id: int) -> Place:
        if not guild:
            return incoming.direct_place(user_id)
        channel = guild.get_channel_or_thread(channel_id) or await self._look_up(channel_id)
        return incoming.server_place(guild, channel_id, channel)

    async def _look_up(self, channel_id: int) -> object:
        """Archived threads and direct chats are not cached."""
        try:
            async with attempt(10):
                return await self.fetch_channel(channel_id)
        except PlatformError as error:
            log.warning("Discord channel %s could not be looked up: %s", channel_id, error)
            return None

    def _queue(self, item: _Heard | discord.Guild) -> None:
        self._overflowed |= self._waiting.full()
        if not self._overflowed:
            self._waiting.put_nowait(item)

    def _hear(
        self, guild_id: int | None, channel_id: int, translate: _Translate, id: int | None = None
    ) -> None:
        guild = self.get_guild(guild_id) if guild_id else None
        if guild or not guild_id:  # A server that the bot has just left must not pass for a direct chat.
            self._queue(_Heard(guild, channel_id, translate, id))

    async def on_connect(self) -> None:
        log.info("Discord is connected as %s", self.user)
        self._live.set()
        await self.on_resumed()

    async def on_resumed(self) -> None:
        self._health.connected, self._health.problem = True, ""

    async def on_disconnect(self) -> None:
        self._health.connected = False
        self._health.problem = self._health.problem or "The connection to Discord dropped. Reconnecting."
        if self.ws and not self.ws.session_id:
            self._invalid.set()

    async def on_socket_raw_receive(self, _: str) -> None:
        self._health.last_contact = time.time()

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._queue(guild)

    on_guild_join = on_guild_available

    async def on_guild_unavailable(self, _: discord.Guild) -> None:
        self._catch_up.live_from.clear()  # What is said during a server's outage is only in history.

    async def on_ready(self) -> None:
        # With no time to wait for servers, discord.py announces only those that arrive after this.
        for guild in self.guilds:
            self._queue(guild)

    async def on_message(self, message: discord.Message) -> None:
        guild_id = message.guild.id if message.guild else getattr(message.channel, "guild_id", None)
        self._catch_up.live_from.setdefault(message.channel.id, message.id)
        self._hear(guild_id, message.channel.id, partial(self._said, message), message.id)

    async def on_raw_message_edit(self, edit: discord.RawMessageUpdateEvent) -> None:
        async def translate(guild: discord.Guild | None) -> Event | None:
            message = await self._said(edit.message, guild)
            return Edited(message) if message else None

        if edit.message.edited_at:  # Otherwise Discord only added a link's preview.
            self._hear(edit.guild_id, edit.channel_id, translate)

    async def on_raw_message_delete(self, deletion: discord.RawMessageDeleteEvent) -> None:
        self._deleted(deletion.guild_id, deletion.channel_id, [deletion.message_id])

    async def on_raw_bulk_message_delete(self, deletion: discord.RawBulkMessageDeleteEvent) -> None:
        self._deleted(deletion.guild_id, deletion.channel_id, deletion.message_ids)

    def _deleted(self, guild_id: int | None, channel_id: int, message_ids: Iterable[int]) -> None:
        async def translate(guild: discord.Guild | None) -> Event | None:
            ids = tuple(map(str, sorted(message_ids)))
            if guild:
                return Deleted(await self._place(guild, channel_id, 0), ids)
            user = getattr(await self._look_up(channel_id), "recipient", None)
            return Deleted(incoming.direct_place(user.id), ids) if user else None

        self._hear(guild_id, channel_id, translate)

    async def on_raw_reaction_add(self, reaction: discord.RawReactionActionEvent) -> None:
        rating = _THUMBS.get(reaction.emoji.name[:1])  # A skin tone may follow.
        if not rating or (reaction.member and reaction.member.bot):
            return
        key = (reaction.message_id, reaction.user_id)
        if reaction.event_type == "REACTION_ADD":
            self._thumbs[key] = rating
            if len(self._thumbs) > _REMEMBERED_THUMBS:
                del self._thumbs[next(iter(self._thumbs))]
        elif self._thumbs.get(key, rating) == rating:
            rating = 0
        else:
            return  # They changed their mind and are tidying away the earlier thumb.

        async def translate(guild: discord.Guild | None) -> Event:
            place = await self._place(guild, reaction.channel_id, reaction.user_id)
            sender = (
                incoming.person(reaction.member) if reaction.member else Person(str(reaction.user_id), "")
            )
            return Rated(place, str(reaction.message_id), sender, rating)

        self._hear(reaction.guild_id, reaction.channel_id, translate)

    on_raw_reaction_remove = on_raw_reaction_add

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if interaction.type in (
            discord.InteractionType.application_command,
            discord.InteractionType.component,
        ):
            self._deferrals.start(interaction)
            self._commands[str(interaction.id)] = interaction
            channel_id = interaction.channel_id or 0
            self._catch_up.live_from.setdefault(channel_id, interaction.id)
            self._queue(_Heard(interaction.guild, channel_id, lambda _: _commanded(interaction)))


async def _unless_faulty(translation: Awaitable[Event | None]) -> Event | None:
    """A message that cannot be read would otherwise end this session, and each later one at catch-up."""
    try:
        return await translation
    except Exception:
        log.exception("A Discord event could not be read and was skipped")
        return None


async def _commanded(interaction: discord.Interaction) -> Message:
    return incoming.commanded(interaction)
