"""Getting an answer into the chat: long ones, previews, and a platform that says no."""

import threading
from dataclasses import replace

import pytest

from core import outbox
from tests.harness import Chat
from tests.standins.server import eventually

WORDS = [f"w{number:04}" for number in range(1500)]
LONG = " ".join(WORDS) + "."  # 9,000 characters.
REFUSED = "I had a reply, but the chat service refused it. Please ask again."


@pytest.fixture(autouse=True)
def hurried(bot, service, monkeypatch):
    platform = bot.agent.platforms[service.name]
    manners = platform.manners
    monkeypatch.setattr(platform, "manners", lambda place: replace(manners(place), preview_seconds=0.02))
    monkeypatch.setattr(outbox, "FIRST_PAUSE", 0.01)


def previewed(chat, text):
    return eventually(lambda: text in " ".join([*chat.room.drafts, *(each.text for each in chat.room.shown)]))


def busy(service, count):
    """discord.py retries 500, 502 and 504 by itself, after seconds."""
    service.fail(count, 503)


async def test_a_streamed_answer_rolls_over_with_nothing_lost_or_repeated(private, model, service):
    answer = model.will_say(LONG, held_after=5000)
    await private.ana.says("count for me")
    await previewed(private, "w0800")
    answer.release()

    parts = await private.replies()
    assert " ".join(parts) == LONG
    assert len(parts) == {"telegram": 3, "discord": 5}[service.name]


async def test_only_the_first_part_is_a_reply(group, model):
    model.will_say(LONG)
    question = await group.ana.says("@kibitz_bot count for me")

    assert " ".join(await group.replies()) == LONG
    first, *rest = (shown.reply_to for shown in group.room.shown)
    assert (first, set(rest)) == (question, {None})


async def test_a_code_block_that_is_split_is_code_in_every_part(private, model):
    lines = [f"print({number}, '**not bold**')" for number in range(300)]
    answer = model.will_say("Run this:\n```python\n" + "\n".join(lines) + "\n```\nDone.", held_after=5000)
    await private.ana.says("a script, please")
    await previewed(private, "print(180,")
    answer.release()

    assert "```" not in await private.reply()
    blocks = [text for shown in private.room.shown for style, text in shown.styles if style == "pre"]
    assert len(blocks) > 1
    assert "\n".join(blocks).splitlines() == lines


async def test_links_are_whole_in_every_part(group, model):
    urls = [f"https://example.org/{number}" for number in range(400)]
    model.will_say(" ".join(f"[see this page]({url})" for url in urls))
    await group.ana.asks("links?")

    assert len(group.room.shown) > 1
    assert [link for shown in group.room.shown for link in shown.links] == urls


async def test_a_huge_answer_is_rendered_off_the_event_loop(bot, group, model, service, monkeypatch):
    platform, threads = bot.agent.platforms[service.name], []
    render = platform.render

    def watched(markdown):
        if len(markdown) > outbox.QUICK_TO_RENDER:
            threads.append(threading.current_thread())
        return render(markdown)

    monkeypatch.setattr(platform, "render", watched)
    model.will_stream(" ".join([LONG] * 5))

    assert (await group.ana.asks("count")).split() == LONG.split() * 5
    assert threads
    assert threading.current_thread() not in threads


@pytest.mark.only("discord")
async def test_edits_that_get_429_skip_stale_previews_and_end_in_the_final_text(group, model, service):
    answer = model.will_say(LONG[:1199], held_after=60)
    await group.ana.says("@kibitz_bot count")
    await previewed(group, "w0009")
    service.fail(3, 429)
    answer.release()

    assert await group.replies() == [LONG[:1199]]
    assert not service.failures
    assert len(group.last.versions) < 10  # Of the 75 pieces that the model sent.


@pytest.mark.only("discord")
async def test_a_preview_told_to_wait_long_holds_that_channel_alone(bot, group, model, service):
    other = group.at(service.channel(group.room, "other"))
    service.fail(1, 429, retry_after=600)
    answer = model.will_say("One, two, three.", held_after=4)
    await group.ana.says("@kibitz_bot count")
    await eventually(lambda: not service.failures)
    answer.release()
    await eventually(lambda: bot.agent.outbox.waiting)

    model.will_say("Friday.")
    await other.ben.says("@kibitz_bot when?")
    await previewed(other, "Friday.")
    assert group.room.shown == []


@pytest.mark.only("telegram")
async def test_a_progress_line_whose_edit_gets_429_still_gives_way_to_the_answer(group, model, service):
    model.will_call("calculate", expression="6*7")
    second = model.will_call("remember", fact="It is 42.", held=True)
    answer = model.will_say("42, noted.", held=True)
    await group.ana.says("@kibitz_bot sum, and remember it")
    await previewed(group, "calculate")
    assert group.last.quiet
    service.fail(1, 429, methods=["editMessageText"])
    second.release()
    await eventually(lambda: service.calls("editMessageText"))
    answer.release()

    assert await group.replies() == ["42, noted."]
    assert not group.last.quiet


async def test_nobody_is_pinged_by_a_preview_or_an_answer(group, model):
    answer = model.will_say("@everyone <@&123> <@456> look, @here too", held_after=24)
    await group.ana.says("@kibitz_bot shout")
    await (previewed(group, "everyone") if group.service.name == "discord" else answer.requested())
    answer.release()

    assert "too" in await group.reply()
    assert not group.last.pings


async def test_the_bot_is_typing_while_it_thinks(group, model):
    answer = model.will_say("Friday.", held=True)
    await group.ana.says("@kibitz_bot when?")
    await eventually(lambda: group.room.typing)
    assert group.room.shown == []
    answer.release()
    assert await group.replies() == ["Friday."]


@pytest.mark.only("discord")
async def test_an_answer_whose_preview_was_deleted_is_sent_afresh(group, model, service):
    answer = model.will_say("One, two, three.", held_after=4)
    await group.ana.says("@kibitz_bot count")
    await previewed(group, "One,")
    await service.delete(group.room, group.last.id)
    answer.release()

    assert await group.replies() == ["One, two, three."]


@pytest.mark.only("discord")
async def test_a_resumed_turn_takes_over_its_previews_and_removes_the_spare_ones(bot, group, model):
    model.will_say(LONG, held_after=5000)
    await group.ana.says("@kibitz_bot count")
    await previewed(group, "w0800")
    while await bot.query("SELECT 1 FROM inbox WHERE json_array_length(shown) < 3"):
        pass
    first = group.room.shown[0].id
    model.will_say("Shorter this time.")
    await bot.restart()

    assert await group.replies() == ["Shorter this time."]
    assert group.last.id == first


@pytest.mark.only("telegram")
async def test_a_progress_line_is_removed_even_if_a_restart_comes_first(bot, group, model, service):
    model.will_call("calculate", expression="6*7")
    answer = model.will_say("42.", held=True)
    await group.ana.says("@kibitz_bot sum?")
    await previewed(group, "calculate")
    service.fail(1, 429, retry_after=600, methods=["deleteMessage"])
    answer.release()
    await eventually(lambda: service.calls("deleteMessage"))
    await bot.restart()

    assert await group.replies() == ["42."]


@pytest.mark.only("telegram")
async def test_a_preview_from_before_a_group_moved_deletes_nothing_in_the_new_one(bot, model, service):
    group = Chat.group(bot, "Small", basic=True)
    model.will_call("calculate", expression="6*7")
    lost = model.will_say("never", held=True)
    await group.ana.says("@kibitz_bot sum?")
    await lost.requested()
    while await bot.query("SELECT 1 FROM inbox WHERE shown = '[]'"):
        pass
    service.migrate(group.room)
    model.will_say("42.")
    await bot.caught_up()
    await bot.restart()

    assert (await group.replies())[-1] == "42."
    assert service.calls("deleteMessage") == []


async def test_a_send_is_retried_until_it_arrives_and_later_ones_keep_their_place(group, service):
    busy(service, 3)
    service.fail(1, 429)
    for number in (1, 2, 3):
        await group.ana.says(f"@kibitz_bot /calc {number}*111")

    assert [reply[-3:] for reply in await group.replies()] == ["111", "222", "333"]


async def test_a_reply_from_before_a_long_outage_survives_a_failed_send(bot, group, service):
    service.fail(1, 429, retry_after=600)
    await group.ana.says("@kibitz_bot /calc 6*7")
    await eventually(lambda: bot.agent.outbox.pacer._holds)
    await bot.execute("UPDATE outbox SET letter = json_set(letter, '$.at', 0)")
    busy(service, 1)
    await bot.restart()

    assert "42" in await group.reply()


async def test_being_shut_out_ends_the_retries_for_that_chat_alone(bot, group, model, service):
    other = Chat.group(bot, "Other", like=group)
    service.shut_out(group.room)
    model.otherwise = "Friday."
    await group.ana.says("@kibitz_bot when?")

    assert await other.ana.asks("when?") == "Friday."
    assert group.room.shown == []
    assert await bot.query("SELECT * FROM outbox") == []


async def test_a_refused_send_tells_the_asker(group, service):
    service.fail(1, 400)
    question = await group.ana.says("@kibitz_bot /calc 6*7")

    assert await group.replies() == [REFUSED]
    assert group.last.reply_to == question


async def test_a_refused_apology_is_the_end_of_it(bot, group, service):
    service.fail(2, 400)
    assert await group.ana.asks("/calc 6*7") == ""
    assert await bot.query("SELECT * FROM outbox") == []


@pytest.mark.only("discord")
async def test_an_apology_leaves_the_part_of_a_slash_commands_answer_that_arrived(group, model, service):
    await eventually(lambda: service.commands)
    model.will_stream(LONG[:2999])
    gate = service.hold_sends()
    await group.ana.says("/ask count")
    await eventually(lambda: group.room.shown)
    service.broken["POST", "/channels/{channel_id}/messages"] = 400
    gate.set()

    assert (await group.replies())[0].startswith("w0000 w0001")


@pytest.mark.only("discord")
async def test_a_slash_command_whose_token_has_expired_is_answered_in_the_channel(group, model, service):
    await eventually(lambda: service.commands)
    answer = model.will_say("Friday.", held=True)
    await group.ana.says("/ask when?")
    await answer.requested()
    service.expire_interactions()
    answer.release()

    assert await group.replies() == ["Friday."]


async def test_a_restart_in_the_middle_of_a_long_answer_goes_on_from_there(bot, group, model, service):
    gate = service.hold_sends()
    model.will_stream(LONG)
    await group.ana.says("@kibitz_bot count")
    await eventually(lambda: group.room.shown and bot.agent.outbox.waiting + (service.name == "discord"))
    service.fail(1, 429, retry_after=600)
    gate.set()
    await eventually(lambda: bot.agent.outbox.pacer._holds and bot.agent.outbox.waiting)
    await bot.restart()

    assert " ".join(await group.replies()) == LONG


async def test_a_send_caught_in_flight_is_repeated_only_on_telegram(bot, group, service):
    gate = service.hold_sends()
    await group.ana.says("@kibitz_bot /calc 6*7")
    await eventually(lambda: group.room.shown)
    await bot.stop()
    gate.set()
    await bot.start()

    assert len(await group.replies()) == {"telegram": 2, "discord": 1}[service.name]


async def test_a_chat_that_forbids_files_is_told_that_one_was_refused(group, model, service):
    model.will_call("send_file", name="plan", markdown="# Plan")
    model.will_say("Here it is.")
    platform = group.bot.agent.platforms[service.name]
    send_file = platform.send_file

    async def forbidden(*arguments):
        service.fail(1, 403)
        return await send_file(*arguments)

    platform.send_file = forbidden
    await group.ana.says("@kibitz_bot plan it")

    assert await group.replies() == ["Here it is.", REFUSED]
