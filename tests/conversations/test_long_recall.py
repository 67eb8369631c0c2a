"""Recall in a conversation with more blocks than one search reads."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.memory import index, lines
from core.memory.sieve import may_hold, sieve_of
from core.memory.words import keywords
from tests.conversations.memories import overheard, small_talk

pytestmark = pytest.mark.only("telegram")


@pytest.fixture
async def best_for(bot, group, monkeypatch):
    monkeypatch.setattr(lines, "PAGE", 10)
    monkeypatch.setattr(index, "MOST_BLOCKS", 3)
    monkeypatch.setattr(index, "SIEVES_AT_ONCE", 7)
    await overheard(group.ana, ["Okafor serviced the boiler", "锅炉是老王修的", *small_talk(300)])

    async def best_for(query):
        ids = await index.search(bot.agent.store, group.room.chat, keywords(query), lines.NEWEST, 1)
        return [(await bot.query("SELECT text FROM messages WHERE id = ?", id))[0][0] for id in ids]

    return best_for


async def test_a_rare_word_finds_the_oldest_message_among_words_that_are_everywhere(best_for):
    assert await best_for("chatter at lunch about the weather and the boiler") == [
        "Okafor serviced the boiler"
    ]
    assert await best_for("锅炉") == ["锅炉是老王修的"]


async def test_a_word_that_is_everywhere_finds_a_recent_use(best_for):
    assert await best_for("lunch") == small_talk(300)[-1:]


@pytest.mark.parametrize("query", ["giraffe", "the"])
async def test_a_word_that_is_not_indexed_finds_nothing(best_for, query):
    assert await best_for(query) == []


@given(st.lists(st.integers(0, 2**32 - 1)))
def test_a_sieve_never_denies_a_term_that_it_holds(hashes):
    terms = np.array(hashes, np.uint32)
    assert may_hold([sieve_of(terms)], terms).all()
