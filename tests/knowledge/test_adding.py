import asyncio

import pytest

from knowledge.errors import KnowledgeError
from tests.knowledge.shelves import add, found, handbook, note, shelf_of


def everything(db):
    return "\n".join(db.conn.iterdump())


def rows(db):
    return {table.name: table.count for table in db.tables if table.name.startswith("kb_") and table.count}


async def test_a_document_keeps_where_it_came_from_and_its_whole_text(shelf):
    steps = []
    added = await shelf.add(
        handbook(50),
        source="h.pdf",
        url="https://example.org/h",
        added_by="Ana",
        progress=lambda *s: steps.append(s),
    )
    assert (added.outcome, added.entry.added_by, added.entry.passages) == ("added", "Ana", 51)
    assert steps == [(24, 51), (48, 51), (51, 51)]
    assert await shelf.read(added.entry) == handbook(50)
    hit = (await shelf.search("zebras", wait=True))[0]
    assert (hit.title, hit.heading, hit.page, hit.url) == ("Handbook", "Part 50", 51, "https://example.org/h")


async def test_the_same_text_is_skipped_under_any_name(shelf):
    await shelf.add(note("Tea is at four."), source="a")
    for source, title in (("a", "Note"), ("b", "Other")):
        again = await shelf.add(note("Tea is at four.", title), source=source)
        assert (again.outcome, again.entry.source, again.embedded) == ("unchanged", "a", 0)
    assert await shelf.count() == 1


async def test_a_source_that_changes_to_another_documents_text_still_loses_its_old_text(shelf):
    await shelf.add(note("Tea is at four."), source="a")
    await shelf.add(note("Tea is at five."), source="b")
    assert (await shelf.add(note("Tea is at five."), source="a")).outcome == "replaced"
    assert set(await found(shelf, "tea", gated=False)) == {"Tea is at five."}


async def test_a_new_version_appears_in_one_step_and_embeds_only_what_changed(shelf, embeddings):
    old = await shelf.add(handbook(60), source="h")
    embeddings.held = "giraffes"
    adding = asyncio.create_task(shelf.add(handbook(60, "The last rule is about giraffes."), source="h"))
    await embeddings.holding.wait()
    assert await found(shelf, "last rule", k=1) == ["The last rule is about zebras."]
    assert await shelf.documents() == [old.entry]

    embeddings.release.set()
    new = await adding
    assert (new.outcome, new.entry.id, new.embedded) == ("replaced", old.entry.id, 1)
    assert await found(shelf, "last rule", k=1) == ["The last rule is about giraffes."]


@pytest.mark.parametrize("repeated", [False, True])
async def test_work_that_was_cut_short_is_hidden_and_then_resumes(reopen, embeddings, repeated):
    embeddings.held = "zebras"
    async with reopen() as (library, _):
        adding = asyncio.create_task(shelf_of(library).add(handbook(60), source="h"))
        await embeddings.holding.wait()
    await asyncio.wait([adding])
    embeddings.requests.clear()

    async with reopen() as (library, _):
        shelf = shelf_of(library)
        assert not await shelf.has_documents()
        assert await found(shelf, "item3", gated=False) == []
        embeddings.release.set()
        if repeated:
            assert (await shelf.add(handbook(60), source="h")).outcome == "added"
        else:
            await library.start()
        while not await shelf.has_documents():
            continue
        assert [entry.passages for entry in await shelf.documents()] == [61]
        assert not any("item3 " in text for text in embeddings.texts)


async def test_two_processes_adding_the_same_at_once_store_it_once(reopen):
    async with reopen() as (bot, store), reopen() as (command_line, _):
        await asyncio.gather(
            *(shelf_of(each).add(handbook(60), source="h") for each in (bot, bot, command_line))
        )
        stored = await store.read(rows)
    assert (stored["kb_documents"], stored["kb_passages"]) == (1, 61)


async def test_the_later_of_two_versions_wins_even_if_the_earlier_finishes_last(shelf, embeddings):
    embeddings.held = "four"
    earlier = asyncio.create_task(shelf.add(note("Tea is at four."), source="a"))
    await embeddings.holding.wait()
    await shelf.add(note("Tea is at five."), source="a")
    embeddings.release.set()
    with pytest.raises(KnowledgeError, match="superseded"):
        await earlier
    assert await found(shelf, "tea", gated=False) == ["Tea is at five."]


async def test_the_bot_notices_what_another_process_adds_and_removes(shelf, reopen):
    await add(shelf, "Tea is at four.")
    assert await found(shelf, "zebras", gated=False) == ["Tea is at four."]
    async with reopen() as (other, _):
        (entry,) = await add(shelf_of(other), "Zebras live upstairs.")
        assert await found(shelf, "zebras", k=1) == ["Zebras live upstairs."]
        await shelf_of(other).remove(entry)
    assert await found(shelf, "zebras", gated=False) == ["Tea is at four."]


async def test_removed_and_replaced_text_leaves_the_tables(shelf, library_and_store):
    _, store = library_and_store
    await shelf.add(handbook(250), source="h")
    added = await shelf.add(note("Tea is at four."), source="h")
    assert "zebras" not in await store.read(everything)
    await shelf.remove(added.entry)
    assert await store.read(rows) == {}


async def test_a_failure_names_its_reason_and_keeps_the_old_version(shelf, embeddings, library_and_store):
    await shelf.add(note("Tea is at four."), source="h")
    embeddings.refused = "zebras"
    with pytest.raises(KnowledgeError) as failure:
        await shelf.add(handbook(60), source="h")
    assert failure.value.values["reason"] == "HTTP 403"
    assert await found(shelf, "tea") == ["Tea is at four."]
    assert "item3" not in await library_and_store[1].read(everything)


async def test_a_document_without_text_is_refused(shelf):
    with pytest.raises(KnowledgeError, match="no_text"):
        await shelf.add(note(" \n"), source="a")


async def test_half_characters_and_query_syntax_are_just_text(shelf):
    await shelf.add(note("Tea is at four \ud83d."), source="a")
    assert await found(shelf, 'tea" OR * \ud83d \x00', gated=False) == ["Tea is at four ?."]


async def test_documents_are_found_by_id_or_title_and_listed_in_pages(shelf):
    titles = ["Plan 2012", "Café rules", "Café"]
    plan, rules, cafe = [(await shelf.add(note(title, title), source=title)).entry for title in titles]
    assert await shelf.documents(1, 1) == [rules]
    assert await shelf.find(f"#{plan.id}") == [plan]
    assert await shelf.find("CAFE") == [cafe]
    assert await shelf.find("caf") == [rules, cafe]
    for name in ('"Café rules"', "《café rules》", f"#{rules.id} Café rules"):
        assert await shelf.find(name) == [rules]
    assert await shelf.find("12") == await shelf.find("") == []
