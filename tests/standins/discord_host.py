"""The Discord adapter on its own, with a host that only records."""

import asyncio
import contextlib

from adapters.discord.platform import DiscordPlatform
from core.events import Message
from core.platform import MenuItem
from tests.standins.discord import DiscordStandIn
from tests.standins.server import eventually

MENU = (
    MenuItem("ask", {"en": "Ask a question", "zh": "提问"}, "question", argument_required=True),
    MenuItem("reset", {"en": "Forget this conversation"}),
    MenuItem("kb add", {"en": "Add knowledge", "zh": "添加知识"}, "Text or URL", True, takes_files=True),
    MenuItem("kb list", {"en": "List knowledge. " * 10}),
    MenuItem("approve", {"en": "Admit a chat"}, "chat", owner_only=True),
)


class RecordingHost:
    """Unlike the core it keeps repeats, so that tests can see them."""

    def __init__(self):
        self.menu = MENU
        self.events, self.saved = [], {}
        self.writable = asyncio.Event()
        self.writable.set()

    async def receive(self, events, marks=None):
        await self.writable.wait()
        self.events += events
        self.saved |= marks or {}

    async def marks(self, prefix):
        return {key: mark for key, mark in self.saved.items() if key.startswith(prefix)}

    @property
    def texts(self):
        return [event.text for event in self.events if isinstance(event, Message)]


class Bench:
    """A server with an admin, Ana, and a member, Ben; and a bot that can be stopped and started."""

    def __init__(self, discord):
        self.discord, self.host = discord, RecordingHost()
        self.ana, self.ben = discord.user("Ana"), discord.user("Ben", language="zh")
        self.room = discord.group("Club", admins=[self.ana], members=[self.ben])
        self.platform, self.listening = self.new_platform(), None

    @classmethod
    @contextlib.asynccontextmanager
    async def running(cls):
        async with DiscordStandIn.running() as discord:
            bench = cls(discord)
            try:
                yield bench
            finally:
                await bench.stop()

    def new_platform(self, token=None):
        return DiscordPlatform(token or self.discord.token, self.discord.api_url, self.discord.gateway_url)

    def listen(self):
        self.listening = asyncio.create_task(self.platform.listen(self.host))

    async def start(self):
        self.listen()
        await eventually(lambda: self.platform.health.connected)

    async def stop(self):
        if self.listening:
            self.listening.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await self.listening
        await self.platform.close()
        self.platform, self.listening = self.new_platform(), None

    async def after(self, action):
        """The next event once `action` is done."""
        seen = len(self.host.events)
        await action
        return (await eventually(lambda: self.host.events[seen:]))[0]

    async def hears(self, text, room=None, user=None, **options):
        id = await self.discord.post(room or self.room, user or self.ben, text, **options)
        return await eventually(
            lambda: next((e for e in self.host.events if getattr(e, "id", "") == id), None)
        )

    def requests(self, method, ending):
        return [r for r in self.discord.requests if r.method == method and r.route.endswith(ending)]
