import pytest

from core.events import Button, Deleted, Edited, Joined, Person, Place, Rated
from core.platform import Target
from tests.standins.discord_host import Bench
from tests.standins.server import eventually


@pytest.fixture
async def bench():
    async with Bench.running() as bench:
        await bench.start()
        yield bench


async def bot_says(bench, text, buttons=()):
    place = (await bench.hears("hello")).place
    await bench.platform.send(Target(place, text), text, buttons)
    return bench.room.shown[-1]


async def test_a_message_says_where_who_and_what(bench):
    message = await bench.hears("@kibitz_bot when do we ship?")

    server = bench.room.server.id
    assert message.place == Place("discord", server, bench.room.id, title="Club")
    assert message.sender == Person(bench.ben.id, "Ben", "ben", admin=False)
    assert (message.text, message.addressed) == ("when do we ship?", True)
    assert message.link == f"https://discord.com/channels/{server}/{bench.room.id}/{message.id}"


@pytest.mark.parametrize(
    ("typed", "text", "addressed"),
    [
        ("so <@!{bot}> what now", "so what now", True),
        ("<@{bot}>: /reset", "/reset", True),
        ("<@{bot}> ，/status", "/status", True),
        ("<@&{bot_role}> hi", "hi", True),
        ("<@{bot}> ask <@{ana}> or <@&{staff}> in <#{room}>", "ask @Ana or @staff in #Club", True),
        ("<@&{staff}> @everyone", "@staff @everyone", False),
        ("`<@{bot}>` hi", "`<@{bot}>` hi", False),
        ("```\n<@{bot}>\n```", "```\n<@{bot}>\n```", False),
        ("\\<@{bot}>", "\\<@{bot}>", False),
        ("@kibitz_bot2 hi", "@kibitz_bot2 hi", False),
        ("mail a@kibitz_bot.example", "mail a@kibitz_bot.example", False),
        ("/roll 2d6", "/roll 2d6", False),
    ],
)
async def test_only_a_real_mention_addresses_the_bot(bench, typed, text, addressed):
    server = bench.room.server
    ids = {"bot": bench.discord.bot.id, "bot_role": server.bot_role, "staff": server.admin_role}
    ids |= {"ana": bench.ana.id, "room": bench.room.id}

    message = await bench.hears(typed.format(**ids))

    assert (message.text, message.addressed) == (text.format(**ids), addressed)


async def test_a_direct_message_is_addressed_and_placed_by_its_person(bench):
    message = await bench.hears("hi", bench.discord.private(bench.ben))

    assert message.place == Place("discord", bench.ben.id, private=True)
    assert message.addressed


async def test_a_reply_carries_its_quote_and_addresses_only_the_one_quoted(bench):
    answer = await bot_says(bench, "Friday.")
    notes = await bench.hears("notes", user=bench.ana, files=[("notes.md", b"x")])

    to_bot = await bench.hears("why?", reply_to=answer.id)
    to_ana = await bench.hears("thanks", reply_to=notes.id)

    assert (to_bot.addressed, to_bot.quote.from_bot, to_bot.quote.text) == (True, True, "Friday.")
    assert (to_ana.addressed, to_ana.quote.author.name) == (False, "Ana")
    assert (to_ana.quote.attachments, to_ana.quote.link) == (notes.attachments, notes.link)


async def test_a_forwarded_command_is_only_quoted(bench):
    old = {"type": 0, "content": "/reset", "embeds": [], "attachments": []}
    old |= {"timestamp": "2026-01-01T00:00:00+00:00", "edited_timestamp": None}

    message = await bench.hears("", bench.discord.private(bench.ben), message_snapshots=[{"message": old}])

    assert message.text == "> /reset"


async def test_bots_webhooks_and_system_messages_are_dropped(bench):
    await bench.discord.post(bench.room, bench.discord.user("Other", bot=True), "@kibitz_bot a")
    await bench.discord.post(bench.room, bench.ben, "@kibitz_bot b", webhook_id="5")
    await bench.discord.post(bench.room, bench.ben, "a thread's name", type=18)
    await bench.hears("last")

    assert bench.host.texts == ["last"]


async def test_places_that_not_everyone_sees_are_restricted(bench):
    discord, room = bench.discord, bench.room
    staff = discord.channel(room, "staff", staff_only=True)
    rooms = [
        discord.thread(room, "open"),
        discord.thread(room, "secret", private=True),
        staff,
        discord.thread(staff, "under staff"),
    ]

    places = [(await bench.hears("hi", each)).place for each in rooms]

    assert [(place.channel, place.thread, place.restricted) for place in places] == [
        (room.id, rooms[0].id, False),
        (room.id, rooms[1].id, True),
        (staff.id, "", True),
        (staff.id, rooms[3].id, True),
    ]


async def test_the_owner_and_managers_are_admins_by_event_and_by_asking(bench):
    for user, admin in [(bench.discord.founder, True), (bench.ana, True), (bench.ben, False)]:
        typed, slashed = await bench.hears("hi", user=user), await bench.hears("/reset", user=user)

        assert typed.sender.admin is slashed.sender.admin is admin
        assert await bench.platform.is_admin(typed.place, typed.sender) is admin
    assert not await bench.platform.is_admin(typed.place, Person("404", "Gone"))


async def test_attachments_have_a_kind_and_can_be_downloaded(bench):
    files = [("a.PDF", b"pdf"), ("b.png", b"png"), ("voice-message.ogg", b"ogg"), ("README", b"text")]

    attachments = (await bench.hears("", files=files)).attachments

    assert [file.kind for file in attachments] == ["document", "photo", "voice", "document"]
    assert [(file.name, await bench.platform.download(file)) for file in attachments] == files


@pytest.mark.parametrize("direct", [False, True])
async def test_edits_and_deletions_carry_through(bench, direct):
    room = bench.discord.private(bench.ben) if direct else bench.room
    first, second, third = [await bench.hears(text, room) for text in ("tpyo", "b", "c")]

    edited = await bench.after(bench.discord.edit(room, first.id, "typo"))
    one = await bench.after(bench.discord.delete(room, first.id))
    several = await bench.after(bench.discord.delete(room, second.id, third.id))

    assert isinstance(edited, Edited)
    assert (edited.message.id, edited.message.text) == (first.id, "typo")
    assert [one, several] == [Deleted(first.place, (first.id,)), Deleted(first.place, (second.id, third.id))]


async def test_a_deletion_in_an_archived_thread_finds_its_place(bench):
    thread = bench.discord.thread(bench.room, "old")
    message = await bench.hears("regrettable", thread)
    thread.archived = True
    bench.discord.gateway.dispatch("THREAD_UPDATE", thread.json())

    assert await bench.after(bench.discord.delete(thread, message.id)) == Deleted(
        message.place, (message.id,)
    )


async def test_thumbs_rate_and_only_taking_back_the_latest_clears_it(bench):
    discord, reaction = bench.discord, (bench.room, bench.ben, await bot_says(bench, "Friday."))

    await discord.react(*reaction, "🎉")
    await discord.react(*reaction, "👍🏽")
    await discord.react(*reaction, "👎")
    await discord.unreact(*reaction, "👍🏽")
    await discord.unreact(*reaction, "👎")
    await bench.hears("last")

    rated = [event for event in bench.host.events if isinstance(event, Rated)]
    assert [event.rating for event in rated] == [1, -1, 0]
    assert {(event.message_id, event.sender.id) for event in rated} == {(reaction[2].id, bench.ben.id)}


async def test_being_added_is_reported_once_even_if_the_bot_was_away(bench):
    now, later = bench.discord.group("Now"), bench.discord.group("Later")

    await bench.after(bench.discord.add_bot(now, bench.ana))
    await bench.stop()
    await bench.discord.add_bot(later, bench.ana)
    await bench.after(bench.start())
    await bench.hears("last")

    assert [e.place.channel for e in bench.host.events if isinstance(e, Joined)] == [now.id, later.id]


async def test_the_menu_becomes_slash_commands_with_groups_and_chinese(bench):
    commands = bench.discord.commands
    add, _ = commands["kb"]["options"]

    assert list(commands) == ["ask", "reset", "kb", "approve"]
    assert add["description_localizations"]["zh-CN"] == "添加知识"
    assert [(o["name"], bool(o.get("required"))) for o in add["options"]] == [
        ("text-or-url", False),
        ("attachment", False),
    ]
    assert commands["ask"]["options"][0]["required"]
    assert [name for name in commands if "default_member_permissions" in commands[name]] == ["approve"]


async def test_commands_are_published_only_when_they_change(bench):
    await bench.stop()
    await bench.start()
    assert len(bench.requests("PUT", "/commands")) == 1

    await bench.stop()
    bench.host.menu = bench.host.menu[:2]
    await bench.start()
    assert list(bench.discord.commands) == ["ask", "reset"]


async def test_a_slash_command_arrives_as_text_with_a_ticket(bench):
    message = await bench.hears(f"/kb add ask <@{bench.ana.id}>", files=[("notes.md", b"x")])

    assert (message.text, message.addressed) == ("/kb add ask @Ana", True)
    assert message.sender.language == "zh-CN"
    assert [file.name for file in message.attachments] == ["notes.md"]
    assert message.ticket
    assert bench.room.shown == []


async def test_a_slash_command_is_acknowledged_while_the_database_is_stuck_and_keeps_its_turn(bench):
    bench.host.writable.clear()
    for text in ("before", "/reset", "after"):
        await bench.discord.post(bench.room, bench.ana, text)

    await eventually(lambda: all(i.acknowledged for i in bench.discord.interactions.values()))
    bench.host.writable.set()
    await bench.hears("last")

    assert bench.host.texts == ["before", "/reset", "after", "last"]


async def test_an_acknowledged_command_is_stored_even_as_the_bot_stops(bench):
    bench.host.writable.clear()
    await bench.discord.post(bench.room, bench.ana, "/reset")
    await eventually(lambda: bench.requests("POST", "/callback"))

    bench.listening.cancel()
    bench.host.writable.set()
    await eventually(bench.listening.done)

    assert bench.host.texts == ["/reset"]


async def test_buttons_work_after_a_restart_even_when_two_share_a_command(bench):
    shown = await bot_says(bench, "Page 1", [[Button("Next", "/kb list 2"), Button("Last", "/kb list 2")]])
    await bench.stop()
    await bench.start()

    for label in ("Next", "Last"):
        press = await bench.after(bench.discord.press(bench.room, bench.ana, shown, label))
        assert (press.text, press.pressed, press.addressed) == ("/kb list 2", shown.id, True)
    await eventually(lambda: all(each.acknowledged for each in bench.discord.interactions.values()))
