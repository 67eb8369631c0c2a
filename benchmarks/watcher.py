"""A plugin that writes down, from inside kibitz, each time that its event loop or database was held up.

A line of `stalls` in the working folder has the kind, when it began and ended on the system's
monotonic clock, and the CPU time that the held thread used meanwhile.
"""

import asyncio
import time
from pathlib import Path

from core.registry import job

TICK = 0.005


async def watch(kind, thread_time):
    with Path("stalls").open("a", buffering=1) as record:  # noqa: ASYNC230
        used = await thread_time()
        while True:
            due, before = time.monotonic() + TICK, used
            await asyncio.sleep(TICK)
            used = await thread_time()
            if (now := time.monotonic()) > due + 0.001:
                print(kind, due, now, min(used - before, now - due), file=record)


@job
async def watch_the_loop(agent):
    async def thread_time():
        return time.thread_time()

    await watch("loop", thread_time)


@job
async def watch_the_database(agent):
    await watch("database", lambda: agent.store.read(lambda _: time.thread_time()))
