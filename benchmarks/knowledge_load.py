"""The memory and speed of the real `kibitz run`, on Telegram, with 10,000 vectors loaded.

    python -m benchmarks.knowledge_load

The 10,000 are random unit vectors, written directly. The note that is asked about, the questions and
the PDF go through the real embedding model. Adding all of the PDF would take minutes, so questions
are timed for the first minute after it is sent, which includes reading it.
"""

import asyncio
import contextlib
import itertools
import random
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks import seeding
from benchmarks.interfaces import Group
from benchmarks.readers import sentence
from tests.knowledge.readers import samples
from tests.standins.model import ModelStandIn
from tests.standins.telegram import TelegramStandIn

VECTORS = 10_000
PAGES = 300
SECONDS_ADDING = 60


def handbook():
    dice = random.Random(0)

    def paragraph():
        return 10, " ".join(sentence(dice, 16) for _ in range(4))

    return samples.pdf(*([(14, f"Part {n}"), *(paragraph() for _ in range(8))] for n in range(PAGES)))


def over_the_tree(process, measure):
    top, total = psutil.Process(process.child.pid), 0
    for each in (top, *top.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += measure(each)
    return total


def mebibytes(process):
    return over_the_tree(process, lambda each: each.memory_full_info().pss / 2**20)


def cpu_milliseconds(process):
    return over_the_tree(process, lambda each: (each.cpu_times().user + each.cpu_times().system) * 1000)


class Asker:
    def __init__(self, group, model):
        self._group, self._user = group, group.service.user("Ana")
        self._model, self._numbers = model, itertools.count()

    async def milliseconds(self):
        """From the update to the model's request, which must hold the note. No two questions are alike."""
        question, asked = f"what is the wifi password in room {next(self._numbers)}?", []

        def answer(request):
            asked.append((time.perf_counter(), request))
            return "Answered."

        self._model.will_say(answer, when=question)
        began = time.perf_counter()
        await self._group.says(question, "Answered", user=self._user)
        assert "bluefish42" in asked[0][1].last
        return (asked[0][0] - began) * 1000


async def measure(group, model):
    asker, pdf = Asker(group, model), handbook()
    async with group.store() as store:
        await seeding.fill_knowledge(store, group.place, VECTORS)
    async with group.running():
        await group.says(f"/kb add {seeding.NOTES[0]}", "Added")
        await asker.milliseconds()  # Loads the vectors.
        cpu = cpu_milliseconds(group.process)
        times = [await asker.milliseconds() for _ in range(200)]
        yield "CPU for a question and its reply, ms", (cpu_milliseconds(group.process) - cpu) / len(times), ""
        yield "PSS of the process tree, MiB", mebibytes(group.process), 350
        yield f"Update to model request, p50 of {len(times)}, ms", np.median(times), 30

        def vectors():
            return group.kibitz.query("SELECT count(*) FROM kb_sentences")[0][0]

        before, times, sizes = vectors(), [], []
        await group.service.post(group.room, group.admin, "/kb add", files=[("handbook.pdf", pdf)])
        end = time.monotonic() + SECONDS_ADDING
        while time.monotonic() < end and sum("Added" in shown.text for shown in group.room.shown) < 2:
            times.append(await asker.milliseconds())
            sizes.append(mebibytes(group.process))
            await asyncio.sleep(0.2)
        assert vectors() > before >= VECTORS, "the PDF was not being added"
        yield (
            f"The same while a {PAGES}-page PDF is added, p95 of {len(times)}, ms",
            np.percentile(times, 95),
            100,
        )
        yield "Highest PSS meanwhile, MiB", max(sizes), ""
        yield "Vectors added meanwhile", vectors() - before, ""


async def main(folder):
    async with ModelStandIn.running() as model, TelegramStandIn.running() as telegram:
        model.otherwise = "Fine."
        print("| Measure | Result | Target |\n| --- | --- | --- |")
        async for label, result, target in measure(Group(folder, model.env, telegram), model):
            print(f"| {label} | {result:,.0f} | {target} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
