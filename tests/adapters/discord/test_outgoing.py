import asyncio
import logging
from dataclasses import replace

import pytest

from core.events import Attachment, Button, File, Place
from core.platform import MessageGoneError, PlatformError, ShutOutError, Target, TooLargeError, TryLaterError
from tests.standins.discord_host import Bench
from tests.standins.server import eventually


@pytest.fixture
async def bench():
    async with Bench.running() as bench:
        bench.place = Place("discord", bench.room.server.id, bench.room.id)
        yield bench


def texts(room):
    return [shown.text for shown in room.shown]


async def slash_target(bench):
    await bench.start()
    command = await bench.hears("/ask why?")
    return Target(command.place, "key", command.id, command.ticket)


async def test_sending_works_before_listening_and_after_it(bench):
    await bench.platform.send(Target(bench.place, "1"), "before")
    await bench.start()
    bench.listening.cancel()
    await eventually(bench.listening.done)
    await bench.platform.send(Target(bench.place, "2", quiet=True), "after")

    assert [(shown.text, shown.quiet) for shown in bench.room.shown] == [("before", False), ("after", True)]


async def test_where_the_bot_may_not_read_history_it_answers_without_replying(bench):
    question = await bench.discord.post(bench.room, bench.ben, "hi")
    bench.room.history_hidden = True

    await bench.platform.send(Target(bench.place, "key", question), "Hello.")

    assert texts(bench.room) == ["Hello."]


async def test_a_slash_command_is_stored_before_discord_confirms_its_deferral_and_answered_after(bench):
    bench.discord.held_deferrals = gate = asyncio.Event()
    target = await slash_target(bench)
    assert not any(each.acknowledged for each in bench.discord.interactions.values())

    answering = asyncio.create_task(bench.platform.send(target, "Because."))
    for key in "123":  # Time enough for an answer that did not wait to be refused.
        await bench.platform.send(Target(bench.place, key), "meanwhile")
    gate.set()
    answer = await answering

    assert [each.response for each in bench.discord.interactions.values()] == [answer]


async def test_no_send_or_edit_pings_anyone_or_embeds_a_link(bench):
    target = await slash_target(bench)
    question = await bench.hears("hi")
    loud = f"@everyone <@&{bench.room.server.admin_role}> <@{bench.ana.id}> https://example.com"

    for each in (target, Target(bench.place, "2", question.id)):
        id = await bench.platform.send(each, loud)
        assert bench.room.messages[id]["flags"] == 4
        await bench.platform.edit(bench.place, id, loud + " again")
        assert bench.room.messages[id]["flags"] == 4

    assert [shown.pings for shown in bench.room.shown] == [False, False]
    assert bench.room.shown[1].reply_to == question.id


async def test_a_direct_chat_is_opened_once(bench):
    place = Place("discord", bench.ben.id, private=True)

    await bench.platform.typing(place)
    await bench.platform.send(Target(place, "1"), "psst")

    room = bench.discord.private(bench.ben)
    assert (texts(room), room.typing) == (["psst"], 1)
    assert len(bench.requests("POST", "/users/@me/channels")) == 1


async def test_a_reply_to_a_deleted_message_is_sent_all_the_same(bench):
    question = await bench.discord.post(bench.room, bench.ben, "hi")
    await bench.discord.delete(bench.room, question)

    await bench.platform.send(Target(bench.place, "1", question), "hello")

    assert texts(bench.room) == ["hello"]


async def test_a_send_cut_off_by_a_kill_is_not_repeated(bench):
    target = Target(bench.place, "a key that is far longer than a nonce may be")
    gate = bench.discord.hold_sends()
    sending = asyncio.create_task(bench.platform.send(target, "Friday."))
    await eventually(lambda: bench.room.shown)
    sending.cancel()
    await bench.stop()
    gate.set()

    id = await bench.platform.send(target, "Friday.")

    assert [(shown.id, shown.versions) for shown in bench.room.shown] == [(id, ["Friday."])]


async def test_a_preview_from_before_a_restart_becomes_the_answer(bench):
    target = Target(bench.place, "key")
    await bench.platform.send(target, "Fri")
    await bench.stop()

    await bench.platform.send(target, "Friday.", [[Button("Why", "/why")]])

    assert [(shown.text, shown.buttons) for shown in bench.room.shown] == [("Friday.", {"Why": "/why"})]


@pytest.mark.parametrize("slash", [False, True])
async def test_an_answer_whose_preview_was_deleted_is_sent_anew(bench, slash):
    target = await slash_target(bench) if slash else Target(bench.place, "key")
    await bench.discord.delete(bench.room, await bench.platform.send(target, "Fri"))

    await bench.platform.send(target, "Friday.")
    await bench.platform.send(target, "Friday.")

    assert texts(bench.room) == ["Friday."]


async def test_a_slash_command_is_answered_once_across_a_restart(bench):
    target = await slash_target(bench)
    first = await bench.platform.send(target, "Be")
    await bench.stop()

    assert await bench.platform.send(target, "Because.") == first
    assert texts(bench.room) == ["Because."]
    assert not bench.requests("POST", "/messages")


async def test_the_answer_to_a_slash_command_stands_where_it_was_deferred(bench):
    target = await slash_target(bench)

    await bench.platform.send(Target(bench.place, "other"), "Meanwhile.")
    await bench.platform.send(target, "Because.")

    assert texts(bench.room) == ["Because.", "Meanwhile."]


async def test_an_expired_slash_command_is_answered_in_the_channel(bench):
    target = await slash_target(bench)
    bench.discord.expire_interactions()

    await bench.platform.send(target, "Because.")

    assert texts(bench.room) == ["Because."]


@pytest.mark.parametrize("meanwhile", ["restart", "expiry", "no access"])
async def test_the_answer_to_a_slash_command_can_be_edited_and_deleted(bench, meanwhile):
    id = await bench.platform.send(await slash_target(bench), "Be")
    if meanwhile == "restart":
        await bench.stop()
    elif meanwhile == "expiry":
        bench.discord.expire_interactions()
    else:
        bench.discord.shut_out(bench.room)

    await bench.platform.edit(bench.place, id, "Because.")
    assert texts(bench.room) == ["Because."]
    await bench.platform.delete(bench.place, id)
    await bench.platform.delete(bench.place, id)
    assert texts(bench.room) == []


@pytest.mark.parametrize("slash", [False, True])
async def test_a_file_survives_a_429_and_is_sent_once(bench, slash):
    target = await slash_target(bench) if slash else Target(bench.place, "key")
    file = File('周末 "plan".md', b"# Plan")
    bench.discord.fail(1, 429, retry_after=0.01)

    await bench.platform.send_file(target, file)
    await bench.platform.send_file(target, file)

    assert [shown.file for shown in bench.room.shown] == [(file.name, file.content)]


async def test_files_over_the_limits_are_refused_without_a_request(bench):
    with pytest.raises(TooLargeError, match="10 MB"):
        await bench.platform.send_file(Target(bench.place, "1"), File("big", bytes(10 * 2**20 + 1)))
    with pytest.raises(TooLargeError, match="50 MB"):
        await bench.platform.download(Attachment("document", "big", bench.discord.url, size=51 * 2**20))
    assert bench.discord.requests == []


async def test_failures_are_the_cores_errors(bench):
    discord, platform, target = bench.discord, bench.platform, Target(bench.place, "1")

    discord.fail(1, 503)
    with pytest.raises(TryLaterError):
        await platform.send(target, "a")
    discord.fail(1, 429, retry_after=90)
    with pytest.raises(TryLaterError) as pause:
        await platform.send(target, "a")
    assert pause.value.after == 90
    with pytest.raises(MessageGoneError):
        await platform.edit(bench.place, "404", "a")
    with pytest.raises(ShutOutError):
        await platform.send(Target(replace(bench.place, channel="404"), "2"), "a")
    with pytest.raises(PlatformError, match="2000") as refusal:
        await platform.send(target, "a" * 2001)
    assert not isinstance(refusal.value, TryLaterError | ShutOutError)
    discord.shut_out(bench.room)
    with pytest.raises(ShutOutError):
        await platform.send(target, "a")


async def test_an_answer_is_kept_for_later_when_the_token_was_reset(bench):
    await bench.platform.typing(bench.place)
    bench.discord.token = "another"

    with pytest.raises(TryLaterError, match="DISCORD_BOT_TOKEN"):
        await bench.platform.send(Target(bench.place, "1"), "a")


async def test_no_log_line_holds_a_token_or_a_message(bench, caplog):
    caplog.set_level(logging.DEBUG)
    target = await slash_target(bench)
    bench.discord.fail(1, 429, retry_after=0.01)

    await bench.platform.send(target, "Because.")

    assert "429" in caplog.text
    for secret in (bench.discord.token, *bench.discord.interactions, "why?", "Because."):
        assert secret not in caplog.text


async def test_opening_a_thread_twice_gives_the_same_one(bench):
    await bench.start()
    question = await bench.hears("@kibitz_bot why?")

    place = await bench.platform.open_thread(question, "Why " * 50)
    assert await bench.platform.open_thread(question, "Why") == place
    await bench.platform.send(Target(place, "1", question.id), "Because.")

    thread = bench.discord.channels[question.id]
    assert texts(thread) == ["Because."]
    assert (await bench.hears("thanks", thread)).place == place


async def test_where_no_thread_can_be_opened_the_place_stays(bench):
    await bench.start()
    messages = [
        await bench.hears("a", bench.discord.private(bench.ben)),
        await bench.hears("b", bench.discord.thread(bench.room, "t")),
        await bench.hears("/ask c"),
        await bench.hears("d"),
    ]
    bench.discord.broken["POST", "/channels/{channel_id}/messages/{message_id}/threads"] = 403

    assert [await bench.platform.open_thread(m, "t") for m in messages] == [m.place for m in messages]
