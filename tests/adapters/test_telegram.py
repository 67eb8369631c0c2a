"""The adapter, through python-telegram-bot, against the stand-in and a host that records."""

import asyncio
import contextlib
import json
import logging
import traceback

import pytest
from aiohttp import web

from adapters.telegram import api, listener, privacy
from adapters.telegram.platform import TelegramPlatform, Webhook
from core.errors import ConfigurationError
from core.events import Attachment, Button, Edited, File, Joined, Moved, Person, Place, Rated
from core.language import catalogue
from core.platform import (
    ChatMovedError,
    MenuItem,
    MessageGoneError,
    PlatformError,
    ShutOutError,
    Target,
    TooLargeError,
    TryLaterError,
)
from tests.standins.server import eventually, serve
from tests.standins.telegram import TelegramStandIn

WEBHOOK = Webhook("https://bot.example/telegram", "s3cret")


class RecordingHost:
    menu = (
        MenuItem("kb add", {"en": "Add knowledge", "zh": "添加知识"}),
        MenuItem("help", {"en": "Show help"}),
        MenuItem("approve", {"en": "Admit a chat"}, owner_only=True),
        MenuItem("翻译", {"en": "A name that Telegram refuses"}),
    )

    def __init__(self):
        self.events, self.stored_marks = [], {}
        self.disk = asyncio.Event()
        self.disk.set()

    async def receive(self, events, marks=None):
        self.events += events
        await self.disk.wait()
        self.stored_marks |= marks or {}

    async def marks(self, prefix):
        return {key: value for key, value in self.stored_marks.items() if key.startswith(prefix)}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(api, "BACKOFF_SECONDS", (0.02,))
    monkeypatch.setattr(listener, "CHECK_SECONDS", 0.02)
    monkeypatch.setattr(privacy, "CHECK_SECONDS", 0.02)


@pytest.fixture
async def telegram():
    async with TelegramStandIn.running() as telegram:
        yield telegram


@pytest.fixture
def host():
    return RecordingHost()


@pytest.fixture
def ana(telegram):
    return telegram.user("Ana")


@pytest.fixture
def group(telegram, ana):
    return telegram.group("Club", admins=[ana])


@pytest.fixture
async def platform(telegram):
    """Not yet listening."""
    async with opened(telegram) as platform:
        yield platform


@pytest.fixture
async def heard(telegram, platform, host):
    """Call it for the events since the last call, once every update is confirmed."""

    async def heard():
        await eventually(lambda: not telegram.pending)
        events, host.events = host.events, []
        return events

    async with listening(platform, host):
        yield heard


def opened(telegram, webhook=None, token=None):
    return closing(TelegramPlatform(token or telegram.token, telegram.url, webhook))


@contextlib.asynccontextmanager
async def closing(platform):
    try:
        yield platform
    finally:
        await platform.close()


@contextlib.asynccontextmanager
async def listening(platform, host):
    task = asyncio.create_task(platform.listen(host))
    try:
        yield
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


def place_of(room):
    chat = room.chat.partition(":")[2]
    return Place("telegram", chat, thread="" if room.id == chat else room.id, private=int(chat) > 0)


async def say(platform, room, markdown, buttons=(), **target):
    return await platform.send(Target(place_of(room), "key", **target), platform.render(markdown)[0], buttons)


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


async def test_a_file_is_sent_unless_it_is_too_large(platform, group):
    target = Target(place_of(group), "key")
    sent = await platform.send_file(target, File("plan.md", b"# Plan"))
    assert [(shown.id, shown.file) for shown in group.shown] == [(sent, ("plan.md", b"# Plan"))]
    with pytest.raises(TooLargeError, match="50 MB"):
        await platform.send_file(target, File("big.md", bytes(51 << 20)))


# Sending


async def test_a_reply_to_a_deleted_message_is_sent_without_a_link_preview(telegram, platform, group):
    await say(platform, group, "https://example.com", reply_to="999", quiet=True)
    assert [(shown.text, shown.quiet) for shown in group.shown] == [("https://example.com", True)]
    assert telegram.calls("sendMessage")[0]["link_preview_options"] == {"is_disabled": True}


async def test_an_address_that_telegram_dislikes_does_not_cost_the_answer(platform, group):
    await say(platform, group, "Ask [@alice](https://example.com:99999/).")
    assert [(shown.text, shown.links, shown.pings) for shown in group.shown] == [("Ask @alice.", [], False)]


async def test_an_edit_or_deletion_can_be_repeated(platform, group):
    place, sent, [part] = place_of(group), await say(platform, group, "one"), platform.render("two")
    for _ in range(2):
        await platform.edit(place, sent, part)
    assert group.shown[0].versions == ["one", "two"]
    for _ in range(2):
        await platform.delete(place, sent)
    with pytest.raises(MessageGoneError):
        await platform.edit(place, sent, part)


async def test_a_draft_shows_the_tail_of_a_long_answer(telegram, platform, ana, group):
    room = telegram.private(ana)
    assert [platform.manners(place_of(each)).streaming for each in (room, group)] == ["draft", "none"]
    for markdown in ("", "**Hel", "line\n" * 2000 + "the end"):
        await platform.draft(Target(place_of(room), "key"), markdown)
    assert [draft[-7:] for draft in room.drafts] == ["**Hel", "the end"]
    assert len({call["draft_id"] for call in telegram.calls("sendMessageDraft")}) == 1


@pytest.mark.parametrize(
    ("status", "error", "after"),
    [
        (429, TryLaterError, 7),
        (502, TryLaterError, None),
        (403, ShutOutError, None),
        (400, PlatformError, None),
    ],
)
async def test_a_failed_send_is_made_once_and_says_what_to_do(
    telegram, platform, group, status, error, after
):
    telegram.fail(1, status, retry_after=7)
    with pytest.raises(PlatformError) as failure:
        await say(platform, group, "hi")
    assert (failure.type, getattr(failure.value, "after", None)) == (error, after)
    assert len(telegram.calls("sendMessage")) == 1


async def test_sends_are_bounded_and_typing_gives_way_to_them(telegram, platform, group):
    await platform.typing(place_of(group))
    gate = telegram.hold_sends()
    sends = asyncio.gather(*(say(platform, group, f"answer {number}") for number in range(30)))
    await eventually(lambda: len(group.shown) >= 8)
    await platform.typing(place_of(group))
    assert (len(group.shown), group.typing) == (8, 1)
    gate.set()
    assert len(set(await sends)) == 30


async def test_the_menu_is_published_in_each_language_despite_a_failure(telegram, platform, host):
    telegram.fail(1, 502, methods=["setMyCommands"])
    async with listening(platform, host):
        await eventually(lambda: "zh" in telegram.menus)
    assert telegram.menus == {
        "": {"kb_add": "Add knowledge", "help": "Show help"},
        "zh": {"kb_add": "添加知识", "help": "Show help"},
    }


# Staying alive


async def test_an_update_is_confirmed_only_once_it_is_stored(telegram, platform, host, group, ana):
    await telegram.post(group, ana, "hi")
    host.disk.clear()
    async with listening(platform, host):
        await eventually(lambda: host.events)
    assert len(telegram.pending) == 1

    host.disk.set()
    async with listening(platform, host):
        await eventually(lambda: not telegram.pending)
    assert host.events == [host.events[0]] * 2


async def test_a_malformed_update_does_not_block_the_rest(telegram, group, ana, heard):
    telegram.inject(message={"text": "no chat"})
    telegram.inject(callback_query=7)
    for number in range(250):
        telegram.post_now(group, ana, str(number))
    assert [message.text for message in await heard()] == list(map(str, range(250)))


async def test_update_ids_may_start_afresh_after_a_quiet_time(telegram, group, ana, heard, monkeypatch):
    monkeypatch.setattr(listener, "POLL_SECONDS", 0.05)
    await telegram.post(group, ana, "before")
    await heard()
    await eventually(lambda: "offset" not in telegram.calls("getUpdates")[-1])
    telegram.restart_ids()
    await telegram.post(group, ana, "after")
    assert [message.text for message in await heard()] == ["after"]


async def test_a_hanging_poll_times_out_and_health_says_so(telegram, group, ana, heard, monkeypatch, caplog):
    await telegram.connected()
    monkeypatch.setattr(listener, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(listener, "GRACE_SECONDS", 0.2)
    telegram.hang_next_poll()
    await eventually(lambda: "cannot be reached (Timed out)" in caplog.text)
    await telegram.post(group, ana, "still there?")
    assert [message.text for message in await heard()] == ["still there?"]


async def test_it_keeps_trying_while_telegram_is_down_at_the_start(telegram, platform, host):
    telegram.fail(3, 502, methods=["getMe"])
    async with listening(platform, host):
        await eventually(lambda: "cannot be reached" in platform.health.problem)
        assert not platform.health.last_contact
        await eventually(lambda: platform.health.connected)
        assert (platform.health.problem, platform.health.last_contact > 0) == ("", True)
    assert not platform.health.connected


async def test_a_second_poller_is_named(telegram, platform, heard):
    await telegram.connected()
    async with opened(telegram) as rival, listening(rival, RecordingHost()):
        await eventually(lambda: "is polling Telegram with this token" in platform.health.problem)


@pytest.mark.parametrize("token", ["4242:wrong-secret", "4242:wrong secret\n/？"])
async def test_a_rejected_token_is_named_but_never_shown(telegram, host, caplog, token):
    caplog.set_level(logging.DEBUG)
    async with opened(telegram, token=token) as platform:
        with pytest.raises(ConfigurationError, match="TELEGRAM_BOT_TOKEN") as failure:
            await platform.listen(host)
    assert "wrong" not in caplog.text + "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize("status", [200, 400, 502])
@pytest.mark.parametrize("body", ["<h1>No route to PATH</h1>", '{"ok": true, "result": true}', "[]"])
async def test_odd_answers_are_platform_errors_without_the_token(group, host, caplog, status, body):
    async def answer(request):
        return web.Response(text=body.replace("PATH", request.path), status=status)

    caplog.set_level(logging.DEBUG)
    app = web.Application()
    app.router.add_post("/{path:.*}", answer)
    async with (
        serve(app) as url,
        closing(TelegramPlatform("1:hush", url)) as platform,
        listening(platform, host),
    ):
        with pytest.raises(PlatformError) as failure:
            await say(platform, group, "hi")
        problem = await eventually(lambda: platform.health.problem)
    assert "hush" not in caplog.text + problem + "".join(traceback.format_exception(failure.value))


# Privacy mode


async def test_privacy_mode_is_logged_once_and_warned_of_until_it_is_off(telegram, platform, host, caplog):
    telegram.privacy_mode = True
    async with listening(platform, host):
        await eventually(lambda: len(telegram.calls("getMe")) > 2)
        [warning] = platform.health.warnings
        assert "/setprivacy" in catalogue("en")[warning]
        telegram.privacy_mode = False
        await eventually(lambda: not platform.health.warnings)
    assert caplog.text.count("/setprivacy") == 1


async def test_privacy_mode_is_no_trouble_where_the_bot_is_an_admin(telegram, platform, host, group, ana):
    telegram.privacy_mode = True
    telegram.promote_bot(group, ana)
    telegram.pending.clear()
    async with listening(platform, host):
        await eventually(lambda: platform.health.warnings)
        await telegram.post(group, ana, "@kibitz_bot hi")
        await eventually(lambda: not platform.health.warnings)
        await telegram.add_bot(other := telegram.group("Other"), ana)
        await eventually(lambda: platform.health.warnings)
        telegram.promote_bot(other, ana)
        await eventually(lambda: not platform.health.warnings)


# Webhook


async def test_a_webhook_request_needs_the_secret_and_waits_for_the_disk(telegram, host, group, ana):
    await telegram.post(group, ana, "hi")
    body = json.dumps(telegram.updates[0]).encode()
    async with opened(telegram, WEBHOOK) as platform, listening(platform, host):
        await telegram.connected()
        assert [await platform.deliver(secret, body) for secret in ("", "S3CRET", "密")] == [False] * 3
        assert await platform.deliver("s3cret", b"\xff not json")
        assert host.events == []

        host.disk.clear()
        delivery = asyncio.create_task(platform.deliver("s3cret", body))
        await eventually(lambda: host.events)
        assert not delivery.done()
        host.disk.set()
        assert await delivery
    assert (telegram.webhook["secret_token"], telegram.calls("getUpdates")) == ("s3cret", [])


async def test_health_says_when_telegram_cannot_reach_the_webhook(telegram, host, group, ana):
    async with opened(telegram, WEBHOOK) as platform, listening(platform, host):
        await eventually(lambda: platform.health.connected)
        telegram.webhook_error = "Connection refused"
        await telegram.post(group, ana, "hi")
        await eventually(lambda: "Connection refused" in platform.health.problem)
        assert not platform.health.connected


async def test_a_refused_webhook_address_names_its_setting(telegram, host):
    async with opened(telegram, Webhook("http://bot.example", "s3cret")) as platform:
        with pytest.raises(ConfigurationError, match=r"KIBITZ_WEBHOOK_URL.*HTTPS"):
            await platform.listen(host)


async def test_polling_removes_its_own_old_webhook_but_nobody_elses(telegram, platform, host):
    async with opened(telegram, WEBHOOK) as earlier, listening(earlier, host):
        await telegram.connected()
    async with listening(platform, RecordingHost()):
        await eventually(lambda: "another webhook" in platform.health.problem)
    assert telegram.webhook
    async with listening(platform, host):
        await eventually(lambda: platform.health.connected)
    assert not telegram.webhook


# Diagnosis


async def test_a_sound_setup_names_the_bot_and_consumes_nothing(telegram, platform, group, ana):
    await telegram.post(group, ana, "hi")
    findings = await platform.diagnose()
    assert [finding.ok for finding in findings] == [True] * 3
    assert "@kibitz_bot" in findings[0].detail
    assert len(telegram.pending) == 1


async def test_diagnosis_names_each_fault(telegram, platform, host):
    async def faults(platform):
        return " ".join(finding.detail for finding in await platform.diagnose() if not finding.ok)

    async with opened(telegram, token="1:wrong") as other:
        assert "TELEGRAM_BOT_TOKEN" in await faults(other)
    async with opened(telegram) as rival, listening(rival, host):
        await telegram.connected()
        assert "is polling" in await faults(platform)
    telegram.privacy_mode, telegram.webhook = True, {"url": "https://other.example"}
    assert "/setprivacy" in await faults(platform)
    assert "deleteWebhook" in await faults(platform)
