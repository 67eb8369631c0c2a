"""What the adapter sends to Telegram."""

import asyncio

import pytest

from core.events import File
from core.platform import (
    MessageGoneError,
    PlatformError,
    ShutOutError,
    Target,
    TooLargeError,
    TryLaterError,
)
from tests.adapters.telegram.driving import listening, place_of, say
from tests.standins.server import eventually


async def test_a_file_is_sent_unless_it_is_too_large(platform, group):
    target = Target(place_of(group), "key")
    sent = await platform.send_file(target, File("plan.md", b"# Plan"))
    assert [(shown.id, shown.file) for shown in group.shown] == [(sent, ("plan.md", b"# Plan"))]
    with pytest.raises(TooLargeError, match="50 MB"):
        await platform.send_file(target, File("big.md", bytes(51 << 20)))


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
