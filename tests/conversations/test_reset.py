"""/reset leaves nothing of a conversation, whatever is running."""

import pytest

from core.memory import erasure, shredding
from tests.conversations.memories import (
    at_rest,
    held_catch_up,
    on_disk,
    overheard,
    questions,
    small_talk,
    summarised,
)
from tests.harness import Chat
from tests.standins.server import eventually

DONE = "I've forgotten this conversation. The knowledge base is untouched."
TABLES = ("messages", "turns", "sent", "facts", "summaries", "recall_blocks", "erasures")


async def test_everything_leaves_the_prompt_and_the_disk(bot, group, model):
    await group.ben.says("overheard zebra71")
    await overheard(group.ben, small_talk(600))
    model.will_call("remember", fact="The code is zebra71.")
    model.will_say("Kept zebra71.")
    model.will_say("First: zebra71.")
    await group.ana.asks("remember zebra71")
    await at_rest(bot)
    await summarised(group.ben, model, "Summary: zebra71.")
    assert await bot.query("SELECT count(*) > 0 FROM recall_blocks") == [(1,)]
    assert on_disk(bot, "zebra71")

    assert await group.admin.sends("/reset") == DONE

    assert on_disk(bot, "zebra71") == []
    assert [await bot.query(f"SELECT * FROM {table}") for table in TABLES] == [[]] * len(TABLES)
    model.will_say("No idea.")
    await group.ana.asks("what did I say earlier?")
    assert len(model.requests[-1].messages) == 2
    assert "recall" not in model.requests[-1].tools


async def test_only_admins_reset_a_group_but_anyone_their_private_chat(bot, group, private):
    await group.ben.says("hello")
    assert await group.ana.sends("/reset") == "Only this chat's admins can do that."
    assert await private.ana.sends("/reset") == DONE
    assert await bot.query("SELECT text FROM messages") == [("hello",)]


async def test_other_topics_and_chats_keep_theirs(bot, group):
    await group.thread("Side").ben.says("in a topic")
    await Chat.group(bot, "Other", like=group).ben.says("in another group")
    await group.ben.says("here")
    await group.admin.sends("/reset")
    assert await bot.query("SELECT text FROM messages") == [("in a topic",), ("in another group",)]


async def test_a_running_turn_is_silenced_and_a_later_one_starts_afresh(bot, group, model):
    slow = model.will_say("Noted zebra71.", held=True)
    await group.ana.says("@kibitz_bot my code is zebra71")
    await slow.requested()
    later = model.will_say("No idea.")

    await group.admin.says("/reset")
    await group.ben.says("@kibitz_bot what is her code?")

    assert sorted(await group.replies()) == [DONE, "No idea."]
    slow.release()
    assert "zebra71" not in later.request.text
    assert on_disk(bot, "zebra71") == []
    assert await bot.query("SELECT text FROM messages") == [("what is her code?",), ("No idea.",)]


async def test_a_running_summary_is_not_saved(bot, group, model):
    await group.ben.says("zebra71")
    slow = await summarised(group.ben, model, "Summary: zebra71.", held=True)
    assert await group.admin.sends("/reset") == DONE
    slow.release()
    await at_rest(bot)
    assert on_disk(bot, "zebra71") == []


async def test_a_running_catch_up_is_not_delivered(group, model):
    await held_catch_up(group, model)
    assert "zebra71" not in await group.admin.sends("/reset")


@pytest.mark.only("telegram")
async def test_what_telegram_delivers_again_is_not_stored_again(bot, group, service):
    said = await group.ben.says("zebra71")
    await group.admin.sends("/reset")
    service.inject(message=service._chat(group.room).messages[int(said)])
    await group.ben.sends("afterwards")
    assert await bot.query("SELECT text FROM messages") == [("afterwards",)]


@pytest.mark.parametrize("command", ["/reset", "/forgetme"])
async def test_an_erasure_that_is_cut_off_stays_hidden_and_is_finished_after_a_restart(
    bot, group, model, monkeypatch, command
):
    async def never(*_):
        await eventually(lambda: False)

    await overheard(group.admin, ["zebra71 is the code"] * 1500)
    with monkeypatch.context() as patch:
        patch.setattr(erasure, "finish_erasures", never)
        patch.setattr(erasure, "WAIT_SECONDS", 0)
        assert "can take up to a day" in await group.admin.sends(command)
        model.will_say("No idea.")
        await group.ana.asks("what did they say the code was?")
        assert "zebra71" not in questions(model)[-1].text
        assert on_disk(bot, "zebra71")
        await bot.stop()

    await bot.start()
    await eventually(lambda: not on_disk(bot, "zebra71"))
    assert await bot.query("SELECT count(*) FROM messages") == [(2,)]


@pytest.mark.only("telegram")
async def test_a_file_too_large_to_rewrite_is_cleared_too(bot, group, monkeypatch):
    monkeypatch.setattr(shredding, "LARGEST_REWRITE", 0)
    side = group.thread("Side")
    for round in range(12):
        await overheard(group.ben, [f"zebra71 {'x' * (n * 37 % 300)}" for n in range(150 + round)])
        await overheard(side.ben, small_talk(round + 1))
    await group.admin.sends("/reset")
    await eventually(lambda: not on_disk(bot, "zebra71"))
