"""What the tests of memory share."""

import asyncio
import subprocess
import time
from dataclasses import replace

from core.memory import history
from core.memory.shredding import sweep

COMPACTING = "Update the summary"
LONG = "Here is an ordinary answer, about as long as one in a chat. " * 4


def is_compaction(request):
    return COMPACTING in request.messages[0]["content"]


def questions(model):
    return [request for request in model.requests if not is_compaction(request)]


def on_disk(bot, text):
    """The files of the data folder that hold `text`."""
    files = (path for path in bot.settings.data_dir.rglob("*") if path.is_file())
    # In a process of its own: closing a file here would drop the locks that SQLite holds on it.
    found = subprocess.run(["grep", "-laF", text, *files], capture_output=True, text=True, check=False)
    return found.stdout.split()


async def swept(bot):
    """Do now what the background job does within seconds."""
    await bot.settled()
    await bot.agent.store.read(sweep)


async def at_rest(bot):
    """Until no summary is being written."""
    await bot.settled()
    while busy := [task for task in asyncio.all_tasks() if task.get_coro().__name__ == "_compact"]:
        await asyncio.wait(busy)


async def overheard(member, texts, age=0):
    """Many messages, stored as if `member` had posted them `age` seconds ago."""
    bot, seen = member.chat.bot, []
    receive = bot.agent.receive

    async def intercept(events, marks=None):
        seen.extend(event for event in events if getattr(event, "text", "") == "(sample)")
        await receive([event for event in events if event not in seen], marks)

    bot.agent.receive = intercept
    await member.says("(sample)")
    await bot.caught_up()
    bot.agent.receive = receive

    def store(db):
        for number, text in enumerate(texts):
            at = time.time() - age if age else seen[0].at
            history.overhear(db, replace(seen[0], id=f"{seen[0].id}.{number}", text=text, at=at))

    await bot.agent.store.write(store)


def small_talk(count):
    return [f"chatter number {number} about lunch and the weather" for number in range(count)]


async def summarised(member, model, summary, held=False):
    """Push what was said out of the prompt, and have it summarised so."""
    await overheard(member, small_talk(100))
    step = model.will_say(summary, when=COMPACTING, held=held)
    model.will_say("Fine.", when="anything new?")
    await member.asks("anything new?")
    await (step.requested() if held else at_rest(member.chat.bot))
    return step


async def others_ask_about(group, model, said):
    """Two answers come of Ana's message `said`, which holds "zebra71". A third does not."""
    await group.ben.says("lunch is at noon")
    model.will_say("Something striped.")
    await group.ben.asks("meaning?", reply_to=said)
    for question, answer in (("what is it again?", "It is zebra71."), ("when is lunch?", "At noon.")):
        model.will_say(answer)
        await group.admin.asks(question)


async def held_catch_up(group, model):
    """Ben's /summary of what Ana said is with the model."""
    await group.ana.says("my code is zebra71")
    slow = model.will_say("Her code is zebra71.", held=True)
    await group.ben.says("/summary")
    await slow.requested()
    return slow
