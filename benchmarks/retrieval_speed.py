"""Time search at 1,000, 10,000 and 100,000 vectors, and ingestion at one and ten times a usual document.

    python benchmarks/retrieval_speed.py

Ingestion and questions use the real model. The collections that are searched are filled with random vectors,
which take as long to search as real ones and spare a quarter of an hour of embedding.
"""

import asyncio
import contextlib
import random
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from retrieval import CACHE_DIR, SAMPLES, lines

from core.store import Store, connect
from knowledge.documents import Document, Section
from knowledge.embedding import unit
from knowledge.embedding.local import LocalEmbedder
from knowledge.library import Library
from knowledge.schema import migrations
from knowledge.settings import KnowledgeSettings

QUESTIONS = [question for _, asked, _ in SAMPLES["notes"] for question in lines(asked)[:2]]
WORDS = re.findall(r"[a-z]+", " ".join([*QUESTIONS, *(note for note, _, _ in SAMPLES["notes"])]))


def document(passages):
    """Five vectors a passage: its heading and four sentences."""
    chance = random.Random(passages)

    def words(count):
        return " ".join(chance.choices(WORDS, k=count))

    sections = (Section((words(3),), " ".join(f"{words(20)}." for _ in range(4))) for _ in range(passages))
    return Document("Handbook", tuple(sections))


@contextlib.asynccontextmanager
async def open_shelf(folder):
    db = connect(Path(folder) / "kibitz.db")
    migrations.apply(db)
    store = Store(db)
    library = Library(store, KnowledgeSettings(), CACHE_DIR)
    try:
        yield library.shelf(["group"], "group")
    finally:
        await library.close()
        await store.close()


async def milliseconds(work):
    start = time.perf_counter()
    await work
    return (time.perf_counter() - start) * 1000


def memory():
    own = psutil.Process()
    sizes = [process.memory_full_info().pss >> 20 for process in (own, *own.children())]
    return f"{sizes[0]} + {sum(sizes[1:])}"


async def fill(folder, vectors):
    async def at_random(_, texts, *, question):
        return unit(np.random.default_rng(hash(texts[0]) % 2**32).normal(size=(len(texts), 384)))

    LocalEmbedder.embed = at_random
    async with open_shelf(folder) as shelf:
        await shelf.add(document(vectors // 5), source="handbook")


async def search(folder, vectors):
    async with open_shelf(folder) as shelf:
        first = await milliseconds(shelf.search("warm up", wait=True))
        times = sorted([await milliseconds(shelf.search(question, wait=True)) for question in QUESTIONS])
        slow = times[len(times) * 95 // 100]
        print(f"| {vectors:,} | {first:.0f} | {median(times):.1f} | {slow:.1f} | {memory()} |", flush=True)


async def ingest(folder, passages):
    async with open_shelf(folder) as shelf:
        await shelf.add(document(1), source="note")
        await shelf.search("warm up", wait=True)
        adding = asyncio.create_task(milliseconds(shelf.add(document(passages), source="handbook")))
        times = []
        while not (await asyncio.wait([adding], timeout=0.25))[0]:
            times.append(await milliseconds(shelf.search(random.choice(QUESTIONS))))
        slow = np.percentile(times, 95)
        print(f"| {passages * 5:,} | {adding.result() / 1000:.1f} | {slow:.0f} | {memory()} |", flush=True)


def run(step, *arguments):
    asyncio.run(step(*arguments))


def measure(size, *steps):
    """Each step has a fresh process, so that its memory is its own."""
    with tempfile.TemporaryDirectory() as folder:
        for step in steps:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                process.submit(run, step, folder, size).result()


if __name__ == "__main__":
    print("| Vectors | First search, ms | p50, ms | p95, ms | PSS with the worker, MiB |\n|" + " --- |" * 5)
    for size in (1_000, 10_000, 100_000):
        measure(size, fill, search)
    print(
        "\n| Vectors added | Seconds | Search meanwhile, p95 ms | PSS with the worker, MiB |\n|"
        + " --- |" * 4
    )
    for size in (60, 600):
        measure(size, ingest)
