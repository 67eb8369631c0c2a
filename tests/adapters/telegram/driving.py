"""Driving the adapter, through python-telegram-bot, against the stand-in and a host that records."""

import asyncio
import contextlib

from adapters.telegram.platform import TelegramPlatform, Webhook
from core.events import Place
from core.platform import (
    MenuItem,
    Target,
)

WEBHOOK = Webhook("https://bot.example/telegram", "s3cret")


class RecordingHost:
    menu = (
        MenuItem("kb add", {"en": "Add knowledge", "zh": "添加知识"}),
        MenuItem("help", {"en": "Show help"}),
        MenuItem("approve", {"en": "Admit a chat"}, owner_only=True),
        MenuItem("翻译", {"en": "A name that Telegram refuses"}),
    )

    def __init__(self):
        self.events, self.stored_marks = [], {}
        self.disk = asyncio.Event()
        self.disk.set()

    async def receive(self, events, marks=None):
        self.events += events
        await self.disk.wait()
        self.stored_marks |= marks or {}

    async def marks(self, prefix):
        return {key: value for key, value in self.stored_marks.items() if key.startswith(prefix)}


def opened(telegram, webhook=None, token=None):
    return closing(TelegramPlatform(token or telegram.token, telegram.url, webhook))


@contextlib.asynccontextmanager
async def closing(platform):
    try:
        yield platform
    finally:
        await platform.close()


@contextlib.asynccontextmanager
async def listening(platform, host):
    task = asyncio.create_task(platform.listen(host))
    try:
        yield
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


def place_of(room):
    chat = room.chat.partition(":")[2]
    return Place("telegram", chat, thread="" if room.id == chat else room.id, private=int(chat) > 0)


async def say(platform, room, markdown, buttons=(), **target):
    return await platform.send(Target(place_of(room), "key", **target), platform.render(markdown)[0], buttons)
