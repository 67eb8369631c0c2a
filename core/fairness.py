"""A few turns at once in each chat, under one overall cap, so that a busy chat cannot starve the rest."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

TURNS_A_CHAT = 4
TURNS_IN_ALL = 256


class Slots:
    def __init__(self) -> None:
        self._overall = asyncio.Semaphore(TURNS_IN_ALL)
        self._chats: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @contextlib.asynccontextmanager
    async def taken(self, chat: str) -> AsyncIterator[None]:
        async with self._chats.setdefault(chat, asyncio.Semaphore(TURNS_A_CHAT)), self._overall:
            yield
