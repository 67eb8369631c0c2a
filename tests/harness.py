"""The bot in this process, and people who talk to it."""

import asyncio
import itertools
import os
from dataclasses import dataclass, field
from pathlib import Path

from bot.settings import load_settings
from bot.wiring import configured_platforms, open_agent
from core import access
from tests.standins.server import eventually

CACHE_DIR = os.environ.get("KIBITZ_CACHE_DIR") or str(Path.home() / ".cache" / "kibitz")


def base_env(folder):
    return {
        "KIBITZ_DATA_DIR": str(folder / "data"),
        "KIBITZ_CACHE_DIR": CACHE_DIR,
        "KIBITZ_ALLOW": "*",
        "KIBITZ_RATE_LIMIT": "off",
    }


class Bot:
    def __init__(self, folder, env, service):
        self.env, self.service = base_env(folder) | env, service
        self.agent = None

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.stop()

    async def start(self):
        self.settings = load_settings({name: value for name, value in self.env.items() if value})
        self._stop, self.agent = asyncio.Event(), None
        self._running = asyncio.create_task(self._run())
        await eventually(lambda: self._running.done() or self._connected())
        if self._running.done():
            self._running.result()
        if self.service.name == "discord" and hasattr(self, "_marker"):
            await self.caught_up()  # The first may be read from history, ahead of earlier live messages.

    async def stop(self):
        """With no grace: whatever is running is cut off, and stays in the inbox."""
        self._stop.set()
        await self._running

    async def restart(self, **env):
        await self.stop()
        self.env |= env
        await self.start()

    async def query(self, sql, *parameters):
        return await self.agent.store.read(lambda db: db.execute(sql, parameters).fetchall())

    async def execute(self, sql, *parameters):
        await self.agent.store.write(lambda db: db.execute(sql, parameters).close())

    async def make_owner(self, member):
        await self.agent.store.write(access.set_access, f"{self.service.name}:{member.user.id}", "owner")

    async def caught_up(self):
        """Until the agent has stored everything that has been posted so far."""
        if not hasattr(self, "_marker"):
            user = self.service.user("Marker")
            self._marker = (self.service.private(user), user)
        # Numbered, because around a restart Discord's history and its gateway can both deliver one.
        text = f"{_MARKER} {next(_MARKER_NUMBERS)}"
        await self.service.post(*self._marker, text)
        await eventually(lambda: text in self._heard)

    async def settled(self):
        """Until everything posted so far is dealt with, and every reply is delivered."""
        await self.caught_up()
        await eventually(
            lambda: not (self.agent.dispatcher.waiting or self.agent.outbox.waiting), timeout=240
        )

    def _connected(self):
        return self.agent and self.agent.platforms[self.service.name].health.connected

    async def _run(self):
        async with open_agent(self.settings, configured_platforms(self.settings)) as agent:
            self._watch_for_markers(agent)
            self.agent = agent
            await agent.run(self._stop, grace_seconds=0)

    def _watch_for_markers(self, agent):
        """Platforms deliver in order, so a marker's arrival shows that all before it has arrived."""
        receive, self._heard = agent.receive, set()

        async def receive_but_markers(events, marks=None):
            markers = [event for event in events if getattr(event, "text", "").startswith(_MARKER)]
            await receive([event for event in events if event not in markers], marks)
            self._heard.update(marker.text for marker in markers)

        agent.receive = receive_but_markers


_MARKER, _MARKER_NUMBERS = "(marker)", itertools.count()


@dataclass
class Member:
    chat: "Chat"
    user: object

    async def says(self, text, **options):
        """Post, and return the message's id without waiting for the bot."""
        return await self.chat.service.post(self.chat.room, self.user, text, **options)

    async def sends(self, text, **options):
        """Post, and return all that the bot then says, as one text."""
        await self.says(text, **options)
        return await self.chat.reply()

    async def asks(self, text, **options):
        """Like `sends`, with a mention."""
        return await self.sends(f"@kibitz_bot {text}", **options)

    async def presses(self, label, shown=None):
        """Press a button, by default on the latest message that has it."""
        shown = shown or await eventually(lambda: self.chat.with_button(label))
        await self.chat.service.press(self.chat.room, self.user, shown, label)

    def in_private(self):
        chat = Chat(self.chat.bot, self.chat.service.private(self.user))
        return chat.joined_by(self.user)


@dataclass
class Chat:
    bot: Bot
    room: object
    users: list = field(default_factory=list)
    _seen: dict = field(default_factory=dict)

    @classmethod
    def group(cls, bot, title, like=None, **options):
        """`like` is another group, whose people are in this one too."""
        admin, *members = like.users if like else [bot.service.user(name) for name in ("Admin", "Ana", "Ben")]
        room = bot.service.group(title, admins=[admin], members=members, **options)
        return cls(bot, room).joined_by(admin, *members)

    @property
    def service(self):
        return self.bot.service

    @property
    def last(self):
        return self.room.shown[-1]

    def joined_by(self, *users):
        for user in users:
            self.users.append(user)
            setattr(self, user.name.lower(), Member(self, user))
        return self

    def at(self, room):
        """The same people in another room, such as a channel."""
        return Chat(self.bot, room).joined_by(*self.users)

    def thread(self, title):
        return self.at(self.service.thread(self.room, title))

    def with_button(self, label):
        return next((shown for shown in reversed(self.room.shown) if label in shown.buttons), None)

    async def replies(self):
        """Once the bot is at rest: the messages that are new or changed since the last look."""
        await self.bot.settled()
        seen, self._seen = self._seen, {shown.id: shown.text for shown in self.room.shown}
        return [shown.text for shown in self.room.shown if seen.get(shown.id) != shown.text]

    async def reply(self):
        return "\n".join(await self.replies())
