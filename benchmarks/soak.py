"""Whether the real process stays the same size under traffic, through both stand-ins.

    python -m benchmarks.soak [MESSAGES [CHATS]]

One message in 25 is a question and one in 100 a command; the rest is chatter. Rate limits and pacing
are on, with budgets too large to reach. Each sample is taken at rest. "Flat" compares the last with the
highest of the first four, by when every chat has been seen and every library loaded.
"""

import asyncio
import random
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.kills import kibitz_at_rest
from tests.process import Kibitz
from tests.standins.discord import DiscordStandIn
from tests.standins.model import ModelStandIn
from tests.standins.server import eventually
from tests.standins.telegram import TelegramStandIn

SAMPLES, WARM, BURST = 10, 3, 1000
# Pools keep as many connections as the latest burst needed, so that number rises and falls.
MOST_GROWTH = {"mebibytes": 1.1, "tasks": 1, "files": 1, "connections": 2}
COMMANDS = ("/help", "/status", "/stats", "/why", "/memory", "/calc 6*7", "/reminders", "/kb list", "/reset")
LIMITS = {"KIBITZ_RATE_LIMIT": "on", "KIBITZ_COMMANDS_PER_MINUTE": 1000, "KIBITZ_DAILY_TOKENS": 10**10}
PROBE = '''
import asyncio
import gc

from kibitz import command


@command("probe")
async def probe(ctx):
    """Count tasks and objects."""
    gc.collect()
    return f"{len(asyncio.all_tasks())} {len(gc.get_objects())}"
'''


class Sample(NamedTuple):
    messages: int
    answers: int
    mebibytes: float
    tasks: int
    objects: int
    files: int  # Every handle but the connections.
    connections: int


async def probe(service, user):
    """Platforms deliver in order, so its answer also shows that all before it has arrived."""
    room = service.private(user)
    room.shown.clear()
    await service.post(room, user, f"{service.handle} /probe")
    await eventually(lambda: room.shown, timeout=200)
    return map(int, room.shown[0].text.split())


def utterance(dice):
    words = " ".join(f"word{int(dice.paretovariate(0.5))}" for _ in range(dice.randint(3, 20)))
    return dice.choices([words, f"@kibitz_bot {words}?", dice.choice(COMMANDS)], [95, 4, 1])[0]


async def soak(folder, messages, chats):
    dice, samples, sent = random.Random(0), [], 0
    (folder / "probe.py").write_text(PROBE)
    async with (
        TelegramStandIn.running() as telegram,
        DiscordStandIn.running() as discord,
        ModelStandIn.running() as model,
    ):
        model.otherwise = "Here is an ordinary answer, about as long as one in a chat. " * 4
        probers, groups = {each: each.user("Prober") for each in (telegram, discord)}, []
        for service in [telegram, discord] * (chats // 2):
            people = [service.user(f"Member{number}") for number in range(5)]
            groups.append((service, service.group("Team", admins=people), people))
        kibitz = Kibitz(folder, telegram.env | discord.env | model.env | LIMITS)
        async with kibitz.started("run", KIBITZ_PLUGINS_DIR=folder) as process:
            await eventually(lambda: discord.gateway.live and discord.commands)
            watched = psutil.Process(process.child.pid)
            print(*(f"{name:>11}" for name in Sample._fields))
            while sent < messages:
                service, room, people = dice.choice(groups)
                await service.post(room, dice.choice(people), utterance(dice))
                sent += 1
                if due := sent % (messages // SAMPLES) == 0:
                    model.requests.clear()
                if due or sent % BURST == 0:
                    await asyncio.gather(*(probe(*each) for each in probers.items()))
                    await kibitz_at_rest(kibitz)
                if due:
                    tasks, objects = await probe(telegram, probers[telegram])
                    answers = sum(len(room.shown) for _, room, _ in groups)
                    memory = round(watched.memory_info().rss / 2**20, 1)
                    connections = len(watched.net_connections())
                    files = watched.num_fds() - connections
                    samples.append(Sample(sent, answers, memory, tasks, objects, files, connections))
                    print(*(f"{value:>11}" for value in samples[-1]), flush=True)
            print("Tracebacks in the log:", process.output.count("Traceback"))
    return samples


def main(messages=100_000, chats=1000):
    with tempfile.TemporaryDirectory() as folder:
        samples = asyncio.run(soak(Path(folder), messages, chats))
    early, last = Sample(*map(max, zip(*samples[: WARM + 1], strict=True))), samples[-1]
    grown = [name for name, most in MOST_GROWTH.items() if getattr(last, name) > getattr(early, name) * most]
    print(f"Grown: {', '.join(grown)}" if grown else "Memory, tasks and handles are flat.")
    return bool(grown)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
