import pytest

from knowledge import index, links
from knowledge.errors import KnowledgeError
from knowledge.library import EVERYONE, rename_collection
from tests.knowledge.shelves import add, found, handbook, shelf_of


@pytest.fixture
def staff(library):
    return library.shelf(["group", "group/staff"], "group/staff")


async def sees(shelf):
    """What search and the list show, which must be the same."""
    texts = set(await found(shelf, "the door code", gated=False, k=100))
    assert texts == {entry.source for entry in await shelf.documents()}
    return texts


async def test_a_place_sees_its_own_its_servers_and_everyones_documents(library, shelf, staff):
    await add(shelf_of(library, EVERYONE), "For all.")
    await add(shelf, "For the group.")
    (secret,) = await add(staff, "The door code is 8812.")
    assert await sees(staff) == {"For all.", "For the group.", "The door code is 8812."}
    assert await sees(shelf) == {"For all.", "For the group."}
    assert await sees(shelf_of(library, "other")) == {"For all."}
    assert await shelf.find(str(secret.id)) == []
    for attempt in (shelf.read, shelf.remove):
        with pytest.raises(KnowledgeError):
            await attempt(secret)


async def test_a_chat_cannot_remove_what_is_for_everyone(library, shelf):
    (entry,) = await add(shelf_of(library, EVERYONE), "For all.")
    with pytest.raises(KnowledgeError, match="for_everyone"):
        await shelf.remove(entry)


async def test_another_chats_documents_change_neither_scores_nor_the_work_reported(library, shelf):
    await add(shelf, "The rule is tea at four.", "Zebras live upstairs.")
    before = await shelf.search("rule about zebras", gated=False, wait=True)
    theirs = await shelf_of(library, "other").add(handbook(30), source="h")
    assert await shelf.search("rule about zebras", gated=False, wait=True) == before
    assert (await shelf.add(handbook(30), source="h")).embedded == theirs.embedded


async def test_a_link_goes_both_ways_and_one_step_until_it_is_cut(library):
    a, b, c = (shelf_of(library, name) for name in "abc")
    (of_a,), _, _ = [await add(each, each.own) for each in (a, b, c)]
    assert (await b.link((await a.link_code("Team A")).lower().replace("-", " "), "Team B")).label == "Team A"
    await c.link(await b.link_code())
    assert [await sees(each) for each in (a, b, c)] == [{"a", "b"}, {"a", "b", "c"}, {"b", "c"}]
    with pytest.raises(KnowledgeError, match="linked"):
        await b.remove(of_a)
    assert [link.label for link in await a.links()] == ["Team B"]
    await a.unlink("b")
    assert [await sees(each) for each in (a, b)] == [{"a"}, {"b", "c"}]


async def test_a_code_works_once_elsewhere_and_not_for_long(library, shelf, monkeypatch):
    code = await shelf.link_code()
    with pytest.raises(KnowledgeError, match="own_code"):
        await shelf.link(code)
    await shelf_of(library, "b").link(code)
    monkeypatch.setattr(links, "CODE_MINUTES", 0)
    for bad in (code, await shelf.link_code(), ""):
        with pytest.raises(KnowledgeError, match="bad_code"):
            await shelf_of(library, "c").link(bad)


async def test_a_staff_channel_reads_its_servers_links_but_gives_them_nothing(library, shelf, staff):
    other = shelf_of(library, "other")
    await add(staff, "The door code is 8812.")
    await add(other, "Theirs.")
    code = await other.link_code()
    for attempt in (staff.link_code(), staff.link(code)):
        with pytest.raises(KnowledgeError, match="restricted"):
            await attempt
    await shelf.link(code)
    assert await sees(other) == {"Theirs."}
    assert "Theirs." in await sees(staff)


async def test_a_group_whose_id_changes_keeps_its_documents_and_links(library_and_store):
    library, store = library_and_store
    old, new, other = (shelf_of(library, name) for name in ("old", "new", "other"))
    await add(old, "Old.", "Both.")
    await add(new, "New.", "Both.")
    await other.link(await old.link_code())
    await sees(new)
    for _ in range(2):
        await store.write(rename_collection, "old", "new")
    assert await sees(new) == await sees(other) == {"Old.", "New.", "Both."}
    assert (await new.count(), await old.count()) == (3, 0)


async def test_collections_beyond_the_memory_limit_are_dropped_and_read_again(library_and_store, monkeypatch):
    library, store = library_and_store
    monkeypatch.setattr(index, "MEMORY_BYTES", 1)
    monkeypatch.setattr(index, "ROWS_AT_ONCE", 3)
    for name in "ab":
        await shelf_of(library, name).add(handbook(9), source="h")
    indexes = index.Indexes(store, "any")
    (first,) = await indexes.get({"a": 1})
    assert (await indexes.get({"a": 1}))[0] is first
    await indexes.get({"b": 1})
    (again,) = await indexes.get({"a": 1})
    assert again is not first
    assert list(again.starts) == list(range(0, 20, 2))
