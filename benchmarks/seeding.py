"""Seeded history and knowledge, written straight into a database."""

import itertools
import random
import string
import time
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.retrieval import SAMPLES, lines
from knowledge.documents import Document, Section
from knowledge.embedding import unit
from knowledge.embedding.local import LocalEmbedder
from knowledge.library import Library
from knowledge.settings import KnowledgeSettings
from tests.harness import CACHE_DIR

NOTES = [note for note, _, _ in SAMPLES["notes"]]
QUESTIONS = [question for _, asked, _ in SAMPLES["notes"] for question in lines(asked)[:2]]
OLD_NEWS = "the boiler was serviced by Okafor"
VECTORS_A_DOCUMENT = 50

_MESSAGE = "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)"
_TURN = "INSERT INTO turns VALUES (?2, ?3, ?4, ?1, ?5, ?6, ?7, 1, ?8, ?9, '[]', '[]', '[]', 0)"


@cache
def vocabulary():
    """Made-up words, the commonest first, and their cumulative weights by Zipf's law."""
    dice = random.Random(0)
    words = ["".join(dice.choices(string.ascii_lowercase, k=dice.randint(3, 7))) for _ in range(20_000)]
    return words, list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))


def babble(dice, length):
    words, weights = vocabulary()
    return " ".join(dice.choices(words, cum_weights=weights, k=length))


def fill_history(db, place, people, count):
    """Twenty days of messages, one in twenty an exchange with the bot. The second is `OLD_NEWS`."""
    dice, where = random.Random(0), (place.chat, place.conversation)
    for number in range(count * 20 // 21):
        user, at = dice.choice(people), time.time() - 20 * 86400 * (1 - number / count)
        text = babble(dice, dice.randint(3, 15)) if number != 1 else OLD_NEWS
        id, person, turn = f"old{number}", f"{place.platform}:{user.id}", None if number % 20 else -1 - number
        db.execute(_MESSAGE, [*where, id, person, user.name, text, at, f"https://t.me/c/1/{number}", turn])
        if turn:
            db.execute(_MESSAGE, [*where, None, None, "kibitz", answer := babble(dice, 40), at, "", turn])
            db.execute(_TURN, [place.own_collection, turn, *where, person, id, at, text, answer])


def fill_records(db, place, gaps, chats):
    """Some of the turns become gaps, all get a thumb, and so many chats have two weeks of use."""
    dice = random.Random(0)
    turns = [id for (id,) in db.execute("SELECT id FROM turns")]
    for turn in dice.sample(turns, gaps):
        question = f"{dice.choice(QUESTIONS)} {babble(dice, 1)}"
        db.execute("UPDATE turns SET gap = 1, question = ? WHERE id = ?", [question, turn])
    db.execute("INSERT INTO ratings SELECT id, person, chat, 1, at FROM turns")
    for chat in (place.chat, *(f"{place.platform}:{-number}" for number in range(1, chats))):
        for day in (str(date.today() - timedelta(ago)) for ago in range(14)):
            db.execute("INSERT INTO usage VALUES (?, ?, 'stand-in', 90000, 9000)", [chat, day])
            db.execute("INSERT INTO activity VALUES (?, ?, 50, 20)", [chat, day])


async def fill_knowledge(store, place, vectors):
    """Random unit vectors take as long to load and search as real ones, and spare minutes of embedding."""
    dice, generator = random.Random(0), np.random.default_rng(0)

    async def at_random(_, texts, *, question):
        return unit(generator.normal(size=(len(texts), 384)))

    def passage():  # Five vectors: the heading and four sentences.
        return Section((babble(dice, 3),), " ".join(f"{babble(dice, 18)}." for _ in range(4)))

    library = Library(store, KnowledgeSettings(), Path(CACHE_DIR))
    shelf = library.shelf(place.readable_collections, place.own_collection)
    with patch.object(LocalEmbedder, "embed", at_random):
        for number in range(vectors // VECTORS_A_DOCUMENT):
            sections = tuple(passage() for _ in range(VECTORS_A_DOCUMENT // 5))
            await shelf.add(Document(f"Volume {number}", sections), source=f"volume{number}")
    await library.close()
