"""Killing the real process at random moments, while people on both platforms keep talking."""

import asyncio
import itertools
import random
import re
import signal
import time
from collections import Counter
from dataclasses import dataclass, field

from core.dispatch import SET_ASIDE_AFTER
from tests.process import Kibitz
from tests.standins.chat import Room
from tests.standins.discord import DiscordStandIn
from tests.standins.model import ModelStandIn
from tests.standins.server import eventually
from tests.standins.telegram import TelegramStandIn

OPEN = "SELECT 1 FROM inbox WHERE message NOT NULL"
# What is said, and how a right reply begins. Commands are typed, as Discord keeps no slash command for later.
SCRIPT = {
    "question": ("what is Q{0}?", r"Answer {0}\."),
    "note": ("/kb add Note {0} | Locker {0} is on the second floor.", r".*#\d+ Note {0}\b"),
    "reminder": ("remind us of R{0}", r"Reminder set .* R{0}\b|Please check"),
    "reset": ("/reset", "I've forgotten"),
}


class Improviser(ModelStandIn):
    """Takes a moment over each request, and needs no script."""

    dice = random.Random(0)

    async def _follow_script(self, http, request, audio):
        await asyncio.sleep(self.dice.uniform(0, 0.4))
        if request.messages[-1]["role"] == "tool":
            self.will_say("Please check /reminders.")
        elif reminder := re.search(r"remind us of (R\d+)$", request.last):
            self.will_call_all(("remind", {"text": reminder[1], "when": "in 2 seconds"}))
        else:
            question = re.search(r"what is Q(\d+)\?$", request.last)
            self.will_say(f"Answer {question[1]}." if question else "A summary.")
        return await super()._follow_script(http, request, audio)


@dataclass
class Said:
    kind: str
    number: int
    room: Room
    id: str


@dataclass
class Outcome:
    counts: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)


class Crowd:
    """Three groups on each platform. The first is the one that is reset."""

    def __init__(self, services, dice):
        self.said, self.groups, self._dice, self._numbers = [], [], dice, itertools.count(1)
        for service in services:
            people = [service.user(f"Member{number}") for number in range(5)]
            for kinds in (["reset"], ["note", "reminder"], ["note", "reminder"]):
                self.groups.append((service, service.group("Team", admins=people), people, kinds))

    async def talk(self):
        while True:
            group = self._dice.choice(self.groups)
            await self.say(group, "question" if self._dice.random() < 0.7 else self._dice.choice(group[-1]))
            await asyncio.sleep(self._dice.expovariate(8))

    async def say(self, group, kind):
        (service, room, people, _), number = group, next(self._numbers)
        text = f"{service.handle} {SCRIPT[kind][0].format(number)}"
        self.said.append(Said(kind, number, room, await service.post(room, self._dice.choice(people), text)))
        return self.said[-1]


async def run_kills(folder, kills, seed):
    dice = random.Random(seed)
    async with (
        TelegramStandIn.running() as telegram,
        DiscordStandIn.running() as discord,
        Improviser.running() as model,
    ):
        kibitz = Kibitz(folder, telegram.env | discord.env | model.env)
        crowd, talking = Crowd([telegram, discord], random.Random(seed)), None
        try:
            for run in range(1, kills + 1):
                began = time.time()
                async with kibitz.started("run") as process:
                    if not talking or dice.random() < 0.8:  # The others come while it starts.
                        await discord.connected()
                    talking = talking or asyncio.create_task(crowd.talk())
                    # A message that is under way at every kill is rightly taken for their cause.
                    if run % SET_ASIDE_AFTER == 0:
                        await _until_none(kibitz, f"{OPEN} AND at < ?", began)
                    await asyncio.sleep(dice.uniform(0, 2))
                    assert await process.stop(signal.SIGKILL) == -signal.SIGKILL, process.output
                await eventually(lambda: not discord.gateway.live)
        finally:
            if talking:
                talking.cancel()
        async with kibitz.started("run") as process:
            await discord.connected()
            last = [await crowd.say(group, "question") for group in crowd.groups]
            await eventually(lambda: all(map(_replies, last)), timeout=200)
            await kibitz_at_rest(kibitz)
            await process.stop()
        return _judge(kibitz, crowd)


async def kibitz_at_rest(kibitz):
    await _until_none(kibitz, f"{OPEN} UNION SELECT 1 FROM outbox UNION SELECT 1 FROM reminders")


async def _until_none(kibitz, query, *parameters):
    async with asyncio.timeout(200):
        while kibitz.query(query, *parameters):  # noqa: ASYNC110
            await asyncio.sleep(0.05)


def _replies(said):
    return [shown.text for shown in said.room.shown if shown.reply_to == said.id and not shown.quiet]


def _judge(kibitz, crowd):
    outcome = Outcome(Counter(said.kind for said in crowd.said))
    last_reset = {said.room.chat: said.number for said in crowd.said if said.kind == "reset"}
    titles = Counter(
        title for (title,) in kibitz.query("SELECT title FROM kb_documents WHERE state = 'live'")
    )
    remembered = Counter(question for (question,) in kibitz.query("SELECT question FROM turns"))

    def expect(right, said, fault):
        if not right:
            outcome.faults.append(f"{said.kind} {said.number} in {said.room.chat} {fault}")

    def expect_once(said, times, what):
        repeated = times > 1 and said.room.chat.startswith("telegram")  # It was in flight.
        outcome.counts["repeated on Telegram"] += repeated
        expect(times == 1 or repeated, said, f"{what} {times} times")

    for said in crowd.said:
        replies, (text, right) = _replies(said), (each.format(said.number) for each in SCRIPT[said.kind])
        erased = said.kind == "question" and said.number < last_reset.get(said.room.chat, 0)
        if erased and not replies:
            outcome.counts["stopped by /reset"] += 1
        else:
            expect_once(said, len(replies), "was answered")
        expect(all(re.match(right, reply) for reply in replies), said, f"was answered with {replies}")
        if said.kind == "question":
            expect(remembered[text] == (not erased), said, f"is remembered {remembered[text]} times")
        elif said.kind == "note":
            expect(titles[f"Note {said.number}"] == 1, said, "is not stored once")
        elif said.kind == "reminder":
            notices = (shown.text for shown in said.room.shown if not shown.reply_to)
            fired = sum(bool(re.search(rf"\bR{said.number}\b", notice)) for notice in notices)
            if not fired and replies and replies[0].startswith("Please check"):
                outcome.counts["reminders cut off, and the asker told"] += 1
            else:
                expect_once(said, fired, "fired")
    for pragma, sound in (("integrity_check", [("ok",)]), ("foreign_key_check", [])):
        if (found := kibitz.query(f"PRAGMA {pragma}")) != sound:
            outcome.faults.append(f"{pragma}: {found}")
    return outcome
