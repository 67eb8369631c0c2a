"""/forgetme erases one person from a chat, with what was made of their words."""

import pytest

from tests.conversations.memories import at_rest, held_catch_up, on_disk, others_ask_about, summarised, swept
from tests.harness import Chat
from tests.standins.server import eventually


async def texts(bot):
    return [text for (text,) in await bot.query("SELECT text FROM messages WHERE text NOT LIKE 'chatter%'")]


async def test_their_words_and_all_that_was_derived_leave_the_disk(bot, group, service, model):
    said = await group.ana.says("my code is zebra71")
    model.will_call("remember", fact="Her locker is quince52.")
    model.will_say("Kept, about the walrus.")
    await group.ana.asks("remember quince52")
    model.will_say("A marine mammal.")
    await group.ben.asks("which animal?", reply_to=group.last.id)
    await service.react(group.room, group.ana.user, group.last, "👍")
    await others_ask_about(group, model, said)
    await summarised(group.ben, model, "She has a secret, paraphrased.")
    assert await bot.query("SELECT count(*) FROM ratings") == [(1,)]

    assert "I've erased what you said" in await group.ana.sends("/forgetme")

    for word in ("zebra71", "quince52", "walrus", "striped", "paraphrased"):
        assert on_disk(bot, word) == [], word
    assert await bot.query("SELECT * FROM ratings") == []
    assert await texts(bot) == [
        *("which animal?", "A marine mammal.", "lunch is at noon", "meaning?", "what is it again?"),
        *("when is lunch?", "At noon.", "anything new?", "Fine."),
    ]


@pytest.mark.parametrize(
    ("said", "answer"), [("我对花生过敏", "别放花生。"), ("I cannot eat nuts", "Ana has an allergy.")]
)
async def test_an_answer_to_someone_else_goes_if_it_repeats_or_names_them(bot, group, model, said, answer):
    await group.ana.says(said)
    model.will_say(answer)
    await group.ben.asks("what shall I cook?")
    await group.ana.sends("/forgetme")
    assert await texts(bot) == ["what shall I cook?"]


async def test_it_reaches_every_topic_of_the_chat_and_no_other_chat(bot, group, private, model):
    await group.thread("Side").ana.says("in a topic")
    await Chat.group(bot, "Other", like=group).ana.says("in another group")
    model.will_say("Hello.")
    await private.ana.sends("in private")
    await group.ana.sends("/forgetme")
    await group.ana.sends("afterwards")
    assert await texts(bot) == ["in another group", "in private", "Hello.", "afterwards"]


async def test_running_turns_and_summaries_do_not_bring_it_back(bot, group, model):
    side = group.thread("Side")
    await group.ana.says("my code is zebra71")
    steps = [await summarised(group.ben, model, "Code: zebra71.", held=True)]
    for member, text in ((group.ben, "what is her code?"), (side.ana, "here too: zebra71")):
        steps.append(model.will_say("It is zebra71.", held=True))
        await member.says(f"@kibitz_bot {text}")
        await steps[-1].requested()

    await group.ana.says("/forgetme")
    await eventually(lambda: any("erased" in shown.text for shown in group.room.shown))
    for step in steps:
        step.release()
    await at_rest(bot)
    await swept(bot)
    assert on_disk(bot, "zebra71") == []


async def test_a_running_catch_up_is_dropped(group, model):
    slow = await held_catch_up(group, model)
    await group.ana.says("/forgetme")
    await eventually(lambda: any("erased" in shown.text for shown in group.room.shown))
    slow.release()
    assert "zebra71" not in await group.reply()


@pytest.mark.only("telegram")
async def test_an_anonymous_admin_cannot_erase_what_all_of_them_said(bot, group):
    await group.admin.says("an announcement", as_chat=group.room)
    assert "anonymously" in await group.admin.sends("/forgetme", as_chat=group.room)
    assert await texts(bot) == ["an announcement"]


async def test_their_reminders_go_and_other_peoples_stay(bot, group):
    for member in (group.ana, group.ben):
        await bot.execute(
            "INSERT INTO reminders VALUES"
            " (NULL, ?1, ?2, ?2, ?1 || ':' || ?3, '', 'en', '{}', ?4, 9e9, 'UTC', NULL)",
            *(bot.service.name, group.room.chat, member.user.id, f"errand of {member.user.name}"),
        )
    await group.ana.sends("/forgetme")
    assert await bot.query("SELECT text FROM reminders") == [("errand of Ben",)]
    assert on_disk(bot, "errand of Ana") == []
