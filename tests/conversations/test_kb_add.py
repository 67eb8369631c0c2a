import asyncio

import pytest
from aiohttp import web

from knowledge.fetch import Fetcher
from tests.knowledge.readers import samples
from tests.standins.server import eventually, serve


@pytest.fixture
async def site(bot):
    """Pages by path, on a server that the bot takes for public. `held` keeps it from answering."""

    class Site(dict):
        held = None

    async def respond(request):
        if site.held:
            await site.held.wait()
        if request.path not in site:
            raise web.HTTPNotFound
        return web.Response(text=site[request.path], content_type="text/html")

    site, app = Site(), web.Application()
    app.router.add_get("/{path:.*}", respond)
    bot.agent.fetcher = Fetcher(allowed=lambda address: str(address) == "127.0.0.1")
    async with serve(app) as site.url:
        yield site


async def test_a_note_is_learnt_and_cited(group, model):
    reply = await group.admin.sends("/kb add Opening hours | The office opens at nine.")
    assert reply.startswith("Added #1 Opening hours")
    assert ("on this server" if group.service.name == "discord" else "in this group") in reply

    model.will_call("kb_search", query="office opening time")
    model.will_say("At nine [1].")
    assert "[1] Opening hours" in await group.ana.asks("can you look that up?")
    assert model.requests[-1].holds("The office opens at nine.")


async def test_a_chinese_note_is_found_by_a_two_character_word(group):
    assert "已添加" in await group.admin.sends("/kb add 本群退款需要三个工作日")
    assert "三个工作日" in await group.ana.sends("/kb search 退款")


async def test_members_may_not_change_the_knowledge(group):
    await group.admin.sends("/kb add Hours | We open at nine.")
    for command in (
        "add Hours | Never.",
        "remove 1",
        "refresh",
        "export",
        "gaps",
        "link",
        "unlink",
        "answer 1 a",
    ):
        assert "admin" in await group.ana.sends(f"/kb {command}")
    assert "We open at nine." in await group.ana.sends("/kb show hours")


async def test_the_same_text_is_skipped_and_the_same_title_replaces(private):
    await private.ana.sends("/kb add Hours | We open at nine.")
    assert await private.ana.sends("/kb add We open at nine.") == "Skipped: I already have this as #1 Hours"
    assert "Replaced the earlier version of #1" in await private.ana.sends("/kb add hours｜We open at ten.")
    shown = await private.ana.sends("/kb show 1")
    assert "ten" in shown
    assert "nine" not in shown


async def test_one_bad_file_does_not_stop_the_others(group):
    files = [
        ("rules.pdf", samples.pdf([(10, "Dogs stay outside.")])),
        ("tool.exe", b"MZ"),
        ("a.txt", b"Bring a towel."),
        ("a.txt", b"Parking is free."),
    ]
    lines = (await group.admin.sends("/kb add", files=files)).splitlines()
    assert [line.strip()[:56] for line in lines[:4]] == [
        "Added #1 rules",
        "Couldn't take in tool.exe: I can't read this type of fil",
        "Added #2 a",
        "Added #3 a",
    ]
    assert "rules › p. 1" in await group.ana.sends("/kb search dogs outside")


async def test_a_replied_to_message_is_added_with_a_link_to_it(group):
    original = await group.ben.says("The wifi password is tulip.")
    assert "Added #1 Wifi" in await group.admin.sends("/kb add Wifi", reply_to=original)
    assert group.last.links[0].endswith(f"/{original}")
    assert "tulip" in await group.ana.sends("/kb show wifi")


async def test_a_replied_to_file_is_added(group):
    original = await group.ben.says("here", files=[("faq.csv", b"Question,Answer\nParking?,Free")])
    assert "Added #1 faq" in await group.admin.sends("/kb add", reply_to=original)


@pytest.mark.parametrize("asked", ["Is there parking?", "is there parking? thanks", "请问有停车位吗"])
async def test_an_answer_to_a_replied_to_question_is_stored_with_it(group, asked):
    question = await group.ben.says(asked)
    await group.admin.sends("/kb add Yes, behind the bakery.", reply_to=question)
    assert f"{asked}\nYes, behind the bakery." in await group.ana.sends("/kb show 1")


@pytest.mark.only("discord")
async def test_a_long_paste_replaces_only_one_with_the_same_title(group):
    async def paste(title, text):
        return await group.admin.sends(f"/kb add {title}", files=[("message.txt", text.encode())])

    assert "Added #1 Bylaws" in await paste("Bylaws", "The board has five members.")
    assert "Added #2 Menu" in await paste("Menu", "Soup is served on Mondays.")
    assert "Added #3" in await paste("", "Dogs stay outside.")
    assert "Added #4" in await paste("", "Parking is free.")
    assert "earlier version of #1" in await paste("bylaws", "The board has six members.")


async def test_with_nothing_to_add_it_shows_how(group):
    assert "/kb add Opening hours | The office" in await group.admin.sends("/kb add")


@pytest.mark.only("telegram")
async def test_a_file_over_the_platforms_limit_names_it_and_the_way_round(group):
    reply = await group.admin.sends("/kb add", files=[("big.pdf", bytes(25 * 2**20))])
    assert "20 MB" in reply
    assert f"kibitz kb add --chat {group.room.chat} FILE" in reply
    assert "empty" in await group.ana.sends("/kb list")


async def test_a_page_is_added_and_refreshed_and_outlives_its_site(group, site):
    site["/faq"] = "<title>FAQ</title><p>Entry is five pounds."
    assert "Added #1 FAQ" in await group.admin.sends(f"/kb add {site.url}/faq")
    assert "Skipped" in await group.admin.sends("/kb refresh")
    site["/faq"] = "<title>FAQ</title><p>Entry is six pounds."
    assert "Replaced" in await group.admin.sends("/kb refresh faq")
    site.clear()
    assert "HTTP 404" in await group.admin.sends("/kb refresh")
    assert "six pounds" in await group.ana.sends("/kb show 1")


@pytest.mark.only("discord")
async def test_refreshing_from_a_staff_channel_updates_the_servers_page(group, site):
    staff = group.at(group.service.channel(group.room, "staff", staff_only=True))
    site["/"] = "Entry is five pounds."
    await group.admin.sends(f"/kb add <{site.url}/>")
    site["/"] = "Entry is six pounds."
    await staff.admin.sends("/kb refresh")
    assert "six pounds" in await group.ana.sends("/kb show 1")


async def test_long_work_shows_progress_in_one_message(group, site):
    site["/faq"], site.held = "<title>FAQ</title><p>Entry is free.", asyncio.Event()
    await group.admin.says(f"/kb add {site.url}/faq")
    await eventually(lambda: any("Reading" in shown.text for shown in group.room.shown))
    site.held.set()
    (reply,) = await group.replies()
    assert reply.startswith("Added #1 FAQ")


@pytest.mark.parametrize("address", ["http://intranet.test/", "www.intranet.test/faq"])
async def test_a_private_address_is_refused(bot, group, address):
    async def resolve(host):
        return ["10.0.0.5"]

    bot.agent.fetcher = Fetcher(resolve)
    assert "not on the public internet" in await group.admin.sends(f"/kb add {address}")


async def test_the_reply_says_what_was_left_out_of_a_file(group):
    book = samples.workbook(Fees=[["Item", "Fee", "Tax"], *[["Tea", 3, "=B2/5"]] * 12], Salaries=[["Ana", 9]])
    book["Salaries"].sheet_state = "hidden"
    rules = samples.scan(("Dogs stay outside.", False), ("", True))
    reply = await group.admin.sends(
        "/kb add", files=[("fees.xlsx", samples.saved(book)), ("rules.pdf", rules)]
    )
    assert reply.count("Added") == 2
    assert "Fees!C10, Fees!C11 (+2)" in reply
    assert "hidden sheets (by position: 2)" in reply
    assert "pictures on these pages: 2." in reply
