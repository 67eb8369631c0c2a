"""Memory's commands and lookups as one conversation grows, through the Telegram stand-in.

    python -m benchmarks.memory [MESSAGES...]

The messages are random words from ten people, one in twenty an exchange with the bot. The model
answers at once. "Longest wait" is the most that a trivial read had to wait meanwhile, for the
event loop or the database's thread.
"""

import asyncio
import gc
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.seeding import fill_history, vocabulary
from core.events import Place
from core.memory import index
from core.memory.erasure import finish_erasures
from core.memory.shredding import sweep
from core.memory.window import MOST_TOKENS, read_window
from tests.conversations.memories import at_rest
from tests.harness import Bot, Chat
from tests.standins.model import ModelStandIn
from tests.standins.telegram import TelegramStandIn

SIZES = (5_000, 50_000, 1_000_000)


async def timed(store, label, work, times=1):
    waits, took = [0.0], []

    async def probe():
        while len(took) < times:
            began = time.perf_counter()
            await asyncio.sleep(0.005)
            await store.read(lambda db: None)
            waits.append(time.perf_counter() - began - 0.005)

    probing = asyncio.create_task(probe())
    for _ in range(times):
        began = time.perf_counter()
        result = await work()
        took.append(time.perf_counter() - began)
    await probing
    print(
        f"  {label:<34}{statistics.median(took) * 1000:>10.2f} ms   longest wait {max(waits) * 1000:>4.0f} ms"
    )
    return result


async def measure(bot, model, count):
    group, store = Chat.group(bot, "Team"), bot.agent.store
    chat, people = group.room.chat, [*group.users, *(bot.service.user(f"Member{n}") for n in range(7))]
    fresh = Chat.group(bot, "New", like=group)
    await store.write(fill_history, Place(*chat.split(":")), people, count)
    commonest = vocabulary()[0][0]
    await store.read(lambda db: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall())
    await fresh.ana.asks("hello")
    gc.freeze()  # As `kibitz run` does. Or each full collection holds every thread for 80 ms.
    print(f"{count:,} messages")

    await timed(store, "a question in a new chat", lambda: fresh.ana.asks("hello"), 15)
    await timed(store, "a question, while indexing", lambda: group.ana.asks("hello"), 15)
    await timed(store, "indexing the rest", lambda: index.catch_up(store, chat))
    await at_rest(bot)
    await timed(store, "a question", lambda: group.ana.asks("hello"), 15)
    await timed(store, "its context alone", lambda: store.read(read_window, chat, MOST_TOKENS), 200)
    await timed(store, "a question with recall", lambda: group.ana.asks("who mentioned the boiler?"), 5)
    assert any("Okafor" in request.last for request in model.requests[-2:])
    await timed(store, "the same, of the commonest word", lambda: group.ana.asks(f"who said {commonest}?"), 5)
    await timed(store, "/summary 30 days", lambda: group.ana.sends("/summary 30 days"))
    await timed(store, "/export", lambda: group.admin.sends("/export"))
    for command in ("/forgetme", "/reset"):
        await timed(store, f"{command}, to the reply", lambda command=command: group.admin.sends(command))
        await timed(store, f"{command}, the rest", lambda: finish_erasures(store))
        await timed(store, f"{command}, the later rewrite", lambda: store.read(sweep, True))
    assert await bot.query("SELECT count(*) FROM messages WHERE conversation = ?", chat) == [(0,)]


async def main(sizes):
    for count in sizes:
        with tempfile.TemporaryDirectory() as folder:
            async with ModelStandIn.running() as model, TelegramStandIn.running() as service:
                model.otherwise = "Fine."
                async with Bot(Path(folder), service.env | model.env, service) as bot:
                    await measure(bot, model, count)


if __name__ == "__main__":
    asyncio.run(main([int(size) for size in sys.argv[1:]] or SIZES))
