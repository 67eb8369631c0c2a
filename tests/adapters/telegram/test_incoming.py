"""What Telegram's updates become."""

import pytest

from core.events import Attachment, Button, Edited, Joined, Moved, Person, Place, Rated
from core.platform import (
    ChatMovedError,
    Target,
    TooLargeError,
)
from tests.adapters.telegram.driving import place_of, say
from tests.standins.server import eventually

# Who is being addressed


@pytest.mark.parametrize(
    ("typed", "text", "addressed"),
    [
        ("@kibitz_bot, hi", "hi", True),
        ("😀 what now @KIBITZ_Bot please", "😀 what now please", True),
        ("@kibitz_bot", "", True),
        ("@kibitz_bot ask @bob_b", "ask @bob_b", True),
        ("/help@kibitz_bot", "/help", True),
        ("/kb@Kibitz_Bot add x", "/kb add x", True),
        ("/ask@kibitz_bot你好", "/ask你好", True),
        ("@kibitz_bot /reset", "/reset", True),
        ("/reset @kibitz_bot", "/reset", True),
        ("／help＠kibitz_bot", "／help", True),
        ("/ask what is @other_bot", "/ask what is @other_bot", False),
        ("😀请问@kibitz_bot退款要多久？", "😀请问退款要多久？", True),
        ("@kibitz_bot你好", "你好", True),
        ("请问@kibitz_bot2在吗", "请问@kibitz_bot2在吗", False),
        ("写信给小王@kibitz_bot.example", "写信给小王@kibitz_bot.example", False),
        ("输入`请问@kibitz_bot你好`", "输入`请问@kibitz_bot你好`", False),
        ("/roll 2d6", "/roll 2d6", False),
        ("@kibitz_bot2 hi", "@kibitz_bot2 hi", False),
        ("mail me at a@kibitz_bot.example", "mail me at a@kibitz_bot.example", False),
        ("type `@kibitz_bot`", "type `@kibitz_bot`", False),
        ("see\n```py\n@kibitz_bot\n  x\n```\nok", "see\n```py\n@kibitz_bot\n  x\n```\nok", False),
    ],
)
async def test_only_a_real_mention_addresses_the_bot(telegram, group, ana, heard, typed, text, addressed):
    await telegram.post(group, ana, typed)
    assert [(message.text, message.addressed) for message in await heard()] == [(text, addressed)]


async def test_other_bots_and_their_commands_are_dropped(telegram, group, ana, heard):
    for command in ("/reset@other_bot", "/reset @OtherBot", "／reset@other_bot", "/reset＠other_bot"):
        await telegram.post(group, ana, command)
    await telegram.post(group, telegram.user("Robo", bot=True), "@kibitz_bot hi")
    assert await heard() == []


async def test_a_forwarded_command_is_only_quoted(telegram, group, ana, heard):
    for text in ("/reset", "see this"):
        await telegram.post(group, ana, text, forwarded=True)
    assert [message.text for message in await heard()] == ["> /reset", "see this"]


async def test_everything_in_private_is_addressed(telegram, ana, heard):
    await telegram.post(telegram.private(ana), ana, "hi")
    [message] = await heard()
    assert (message.addressed, message.place.private, message.link) == (True, True, "")
    assert message.person == message.place.chat


async def test_a_reply_to_the_bot_addresses_it_unless_it_is_a_bare_command(
    telegram, platform, group, ana, heard
):
    answer = await say(platform, group, "See [the rules](https://example.com/rules).")
    await telegram.post(group, ana, "why?", reply_to=answer)
    await telegram.post(group, ana, "/roll", reply_to=answer, quote="the rules")
    why, roll = await heard()
    assert (why.addressed, why.quote.from_bot, roll.addressed) == (True, True, False)
    assert (why.quote.text, roll.quote.text) == ("See [the rules](https://example.com/rules).", "the rules")
    assert why.place.thread == ""


async def test_an_edit_is_no_new_question(telegram, group, ana, heard):
    posted = await telegram.post(group, ana, "teh")
    await telegram.edit(group, posted, "the")
    _, edit = await heard()
    assert isinstance(edit, Edited)
    assert (edit.message.id, edit.message.text, edit.message.addressed) == (posted, "the", False)


async def test_a_rich_message_is_read(telegram, group, ana, heard):
    mention = {"type": "mention", "text": "@kibitz_bot", "username": "kibitz_bot"}
    link = {"type": "url", "text": {"type": "bold", "text": "this"}, "url": "https://example.com"}
    blocks = [
        {"type": "paragraph", "text": [mention, " read 😀 ", link]},
        {"type": "list", "items": [{"label": "1.", "blocks": [{"type": "paragraph", "text": "first"}]}]},
        {"type": "table", "cells": [[{"text": cell, "align": "left", "valign": "top"} for cell in "ab"]]},
        {"type": "pre", "text": "x = 1", "language": "py"},
    ]
    telegram.post_content(group, ana, rich_message={"blocks": blocks})
    [message] = await heard()
    assert message.addressed
    assert message.text == "read 😀 [this](https://example.com)\n1. first\na | b\n```py\nx = 1\n```"


async def test_a_quote_from_another_chat_is_read(telegram, group, ana, heard):
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Bo"}
    excerpt = {"text": "doors open at six", "position": 0}
    telegram.post_content(group, ana, text="true?", external_reply={"origin": origin}, quote=excerpt)
    [message] = await heard()
    assert (message.quote.author.name, message.quote.text) == ("Bo", "doors open at six")


# Places and people


async def test_a_topic_is_its_own_place_and_its_opener_is_no_quote(telegram, platform, group, ana, heard):
    topic = telegram.thread(group, "A")
    posted = await telegram.post(topic, ana, "my code is 4417")
    [message] = await heard()
    assert (message.place.thread, message.quote) == (topic.id, None)
    assert message.link == f"https://t.me/c/{group.id[4:]}/{topic.id}/{posted}"

    await platform.send(Target(message.place, "key", reply_to=posted), platform.render("Noted.")[0])
    assert ([shown.reply_to for shown in topic.shown], group.shown) == ([posted], [])


async def test_only_the_chats_own_anonymous_sender_is_an_admin(telegram, platform, group, ana, heard):
    channel = telegram.group("News")
    await telegram.post(group, ana, "/reset", as_chat=group)
    await telegram.post(group, ana, "/reset", as_chat=channel)
    messages = await heard()
    assert [(each.sender.id, each.sender.anonymous) for each in messages] == [
        (group.id, True),
        (channel.id, True),
    ]
    assert [await platform.is_admin(each.place, each.sender) for each in messages] == [True, False]


async def test_a_demoted_admin_is_refused_at_once(telegram, platform, group, ana):
    assert await platform.is_admin(place_of(group), Person(ana.id, "Ana"))
    telegram.demote(group, ana)
    assert not await platform.is_admin(place_of(group), Person(ana.id, "Ana"))
    assert await platform.is_admin(place_of(telegram.private(ana)), Person(ana.id, "Ana"))


async def test_a_move_is_told_by_either_service_message_and_by_a_failed_send(telegram, platform, heard):
    group = telegram.group("Club", basic=True)
    old = place_of(group)
    telegram.migrate(group)
    assert await heard() == [Moved(Place("telegram", old.id, title="Club"), group.id)] * 2
    with pytest.raises(ChatMovedError) as moved:
        await platform.send(Target(old, "key"), platform.render("hi")[0])
    assert moved.value.new_id == group.id


async def test_being_added_is_joining_and_being_promoted_is_not(telegram, group, ana, heard):
    await telegram.add_bot(group, ana)
    telegram.promote_bot(group, ana)
    [joined] = await heard()
    assert isinstance(joined, Joined)
    assert (joined.place.chat, joined.by.id) == (group.chat, ana.id)


async def test_a_press_is_the_buttons_command_and_is_acknowledged(telegram, platform, group, ana, heard):
    topic = telegram.thread(group, "A")
    sent = await say(platform, topic, "More?", [[Button("Next", "/kb list 2")]])
    await telegram.press(topic, ana, topic.shown[0], "Next")
    await telegram.press(topic, ana, topic.shown[0], "Next")
    first, second = await heard()
    assert (first.text, first.pressed, first.addressed, first.sender.id) == ("/kb list 2", sent, True, ana.id)
    assert (first.place.thread, first.id != second.id) == (topic.id, True)
    await eventually(lambda: len(telegram.calls("answerCallbackQuery")) == 2)

    await say(platform, topic, "Page 2", reply_to=first.id)
    assert topic.shown[1].reply_to is None


async def test_thumbs_are_ratings_and_other_reactions_are_not(telegram, platform, group, ana, heard):
    sent = await say(platform, group, "Friday.")
    for emoji in ("🔥", "👍", "👎", ""):
        await telegram.react(group, ana, group.shown[0], emoji)
    ratings = await heard()
    assert all(isinstance(each, Rated) and each.message_id == sent for each in ratings)
    assert [each.rating for each in ratings] == [1, -1, 0]


# Files


async def test_an_album_arrives_item_by_item_with_its_caption(telegram, platform, group, ana, heard):
    files = [("rules.md", b"rules"), ("cat.jpg", b"cat"), ("note.ogg", b"note")]
    await telegram.post(group, ana, "/kb@kibitz_bot add", files=files)
    messages = await heard()
    assert [message.text for message in messages] == ["/kb add", "", ""]
    assert {message.album for message in messages} == {messages[0].album} != {""}
    attachments = [message.attachments[0] for message in messages]
    assert [each.kind for each in attachments] == ["document", "photo", "voice"]
    assert [await platform.download(each) for each in attachments] == [b"rules", b"cat", b"note"]


async def test_a_large_file_names_the_limit_with_or_without_a_size(telegram, platform, group, ana, heard):
    await telegram.post(group, ana, "", files=[("big.pdf", bytes(21 << 20))])
    [big] = (await heard())[0].attachments
    for attachment in (big, Attachment("document", "big.pdf", big.reference)):
        with pytest.raises(TooLargeError, match="20 MB"):
            await platform.download(attachment)
    assert len(telegram.calls("getFile")) == 1
