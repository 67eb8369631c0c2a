import asyncio

import numpy as np
import pytest

from knowledge.errors import KnowledgeError
from tests.knowledge.shelves import add, found, shelf_of

TEXTS = [f"text {number}" for number in range(85)]


@pytest.mark.parametrize("quirk", ["most_vectors", "largest_batch"])
async def test_a_service_that_takes_only_three_texts_gets_smaller_batches(library, embeddings, quirk):
    expected = await library.embed(TEXTS)
    setattr(embeddings, quirk, 3)
    assert np.array_equal(await library.embed(TEXTS), expected)
    assert np.array_equal(await library.embed(TEXTS[7:8]), expected[7:8])


async def test_a_service_that_returns_nothing_is_a_stated_failure(library, embeddings):
    embeddings.most_vectors = 0
    with pytest.raises(KnowledgeError, match="service_failed"):
        await library.embed(TEXTS)


async def test_dimensions_are_sent_only_when_set_and_a_refusal_names_the_setting(library, reopen, embeddings):
    async with reopen(embedding_dimensions=32) as (shortened, _):
        assert "32 dimensions" in await shortened.check()
        embeddings.takes_dimensions = False
        assert "128 dimensions" in await library.check()
        with pytest.raises(KnowledgeError) as failure:
            await shortened.check()
    assert "KIBITZ_EMBEDDING_DIMENSIONS" in failure.value.values["reason"]


async def test_the_service_gets_its_own_key_and_never_the_chat_models(reopen, embeddings, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-the-chat-model")
    for key in ("", "its-own"):
        async with reopen(embedding_key=key) as (library, _):
            await library.check()
    assert embeddings.keys == {"Bearer none", "Bearer its-own"}


async def test_keywords_serve_while_the_service_fails(shelf, embeddings):
    await add(shelf, "Zebras live upstairs.")
    embeddings.refused = "e"
    assert await found(shelf, "where do zebras live?", wait=False) == ["Zebras live upstairs."]


async def test_a_change_of_model_embeds_again_while_search_goes_on_and_never_mixes_the_two(
    reopen, embeddings
):
    async with reopen() as (library, _):
        entries = await add(shelf_of(library), "Tea is at four.", "Zebras live upstairs.")
    embeddings.held = "Zebras"
    async with reopen(embedding_model="second") as (library, _):
        shelf = shelf_of(library)
        await library.start()
        await asyncio.wait_for(embeddings.holding.wait(), 30)
        assert await found(shelf, "where do zebras live?", wait=False) == ["Zebras live upstairs."]
        assert "where do zebras live?" not in embeddings.texts

        embeddings.release.set()
        assert await found(shelf, "where do zebras live?") == ["Zebras live upstairs."]
        assert embeddings.requests[-1]["input"] == ["where do zebras live?"]
        assert await shelf.documents() == entries


async def test_a_document_removed_during_a_change_of_model_stays_removed(reopen, embeddings):
    async with reopen() as (library, _):
        zebras, tea = await add(shelf_of(library), "Zebras live upstairs.", "Tea is at four.")
    embeddings.held = "Zebras"
    async with reopen(embedding_model="second") as (library, _):
        await library.start()
        await embeddings.holding.wait()
        await shelf_of(library).remove(zebras)
        embeddings.release.set()
        assert await found(shelf_of(library), "zebras", gated=False) == ["Tea is at four."]
        assert await shelf_of(library).documents() == [tea]
