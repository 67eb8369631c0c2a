import io
import re
import zipfile

import pytest

from knowledge.feeding import Feeder
from knowledge.library import EVERYONE
from tests.harness import Chat


async def stock(bot, collection, **notes):
    feeder = Feeder(bot.agent.library.shelf([], collection), bot.agent.fetcher, "Operator")
    for name, text in notes.items():
        await feeder.file(f"/srv/private/{name}.md", text.encode())


def exported(chat):
    archive = zipfile.ZipFile(io.BytesIO(chat.last.file[1]))
    return {name: archive.read(name).decode() for name in archive.namelist()}


async def test_the_list_is_paged_in_one_message(bot, group):
    await stock(bot, group.room.chat, **{f"note{n}": f"Fact {n}." for n in range(1, 13)})
    first = await group.ana.sends("/kb list")
    assert ("#10 note10" in first, "note11" in first) == (True, False)
    await group.ben.presses("Next")
    second = await group.reply()
    assert ("#12 note12" in second, "note10" in second) == (True, False)
    assert [list(shown.buttons) for shown in group.room.shown] == [["Previous"]]
    assert "page 2 of 2" in await group.ana.sends("/kb list ９９")


async def test_a_long_document_is_shown_in_part_and_attached_whole(bot, group):
    text = "# Rules\n\n" + "Be kind. " * 300 + "The end."
    await stock(bot, group.room.chat, rules=text)
    reply = await group.ana.sends("/kb show rul")
    assert "Added by Operator on 20" in reply
    assert "rules.md" in reply
    assert "/srv" not in reply
    assert group.last.file == ("1.md", text.encode())


async def test_a_title_stays_text(group):
    title = "*a* [b](http://c.test) @everyone"
    await group.admin.sends(f"/kb add {title} | Something.")
    assert "*a* [b](" in await group.ana.sends("/kb list")
    assert not group.last.pings


async def test_part_of_a_title_removes_nothing_until_it_is_confirmed(bot, group):
    await stock(bot, group.room.chat, parking="Parking is free.")
    assert await group.admin.sends("/kb remove park") == "Press the one to remove."
    await group.admin.presses("#1 parking")
    assert await group.reply() == "Removed parking."
    assert "empty" in await group.ana.sends("/kb search parking")
    assert "Nothing here is called parking" in await group.admin.sends("/kb remove parking")


async def test_a_chat_reads_the_operators_documents_but_cannot_remove_them(bot, group):
    await stock(bot, EVERYONE, parking="Parking is free.")
    assert "operator" in await group.admin.sends("/kb remove 1")
    assert "#1 parking (for every chat)" in await group.ana.sends("/kb list")


async def test_an_export_is_markdown_with_its_facts(bot, group):
    await stock(bot, group.room.chat, rules="# Rules\n\n## Dogs\n\nOutside.")
    await group.admin.sends("/kb export")
    (name, text), *others = exported(group).items()
    assert (name, others) == ("1-Rules.md", [])
    assert text.startswith('---\ntitle: "Rules"\nsource: "rules.md"\nadded_by: "Operator"\n')
    assert text.endswith("---\n\n# Rules\n\n## Dogs\n\nOutside.\n")


async def assert_cannot_see_the_door_code(chat):
    await chat.admin.sends("/kb add Parking | Parking is free.")
    for command in ("list", "search door code", "show 1", "show door", "remove 1", "refresh 1", "export"):
        reply = await chat.admin.sends(f"/kb {command}")
        assert "8812" not in reply
        assert "Door" not in reply
    assert list(exported(chat)) == ["2-Parking.md"]


async def test_one_groups_knowledge_is_hidden_from_another(bot, group):
    await group.admin.sends("/kb add Door | The door code is 8812.")
    await assert_cannot_see_the_door_code(Chat.group(bot, "Other", like=group))


@pytest.mark.only("discord")
async def test_a_staff_channel_never_feeds_a_public_one(group):
    staff = group.at(group.service.channel(group.room, "staff", staff_only=True))
    assert "only in this channel" in await staff.admin.sends("/kb add Door | The door code is 8812.")
    await assert_cannot_see_the_door_code(group)
    assert "8812" in await staff.admin.sends("/kb search door code")
    assert "channel that everyone can see" in await staff.admin.sends("/kb link")


async def test_kb_alone_lists_what_people_can_type_in_order(group):
    names = re.findall(r"/kb (\w+)", await group.ana.sends("/kb"))
    assert names == sorted(names)
    assert "add" in names
    assert not {"dismiss", "confirm"} & set(names)
