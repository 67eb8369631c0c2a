"""Who is being addressed, and what the model is told."""

import pytest

from tests.harness import Chat


async def test_a_mention_is_answered_with_one_model_call(group, model):
    model.will_say("**Friday**.")
    question = await group.ana.says("@kibitz_bot when do we ship?")

    assert await group.replies() == ["Friday."]
    assert group.last.reply_to == question
    assert ("bold", "Friday") in group.last.styles
    assert model.requests[0].last.endswith("Ana: when do we ship?")


async def test_in_private_everything_is_answered(private, model):
    model.will_say("Hello!")
    assert await private.ana.sends("hi") == "Hello!"


async def test_ask_puts_a_question(group, model):
    model.will_say("Friday.")
    assert await group.ana.sends("/ask when do we ship?") == "Friday."
    assert model.requests[0].last.endswith("Ana: when do we ship?")


async def test_a_reply_to_the_bot_is_answered_with_the_quoted_message(group, model):
    model.will_say("Friday.")
    await group.ana.asks("when do we ship?")
    model.will_say("The tests are red.")

    assert await group.ben.sends("why?", reply_to=group.last.id) == "The tests are red."
    assert model.requests[1].last.endswith('Ben (replying to you: "Friday."): why?')


async def test_a_quoted_message_names_its_author(group, model):
    said = await group.ben.says("the build is flaky")
    model.will_say("It fails at random.")
    await group.ana.asks("meaning?", reply_to=said)
    assert 'Ana (replying to Ben: "the build is flaky"): meaning?' in model.requests[0].last


@pytest.mark.parametrize(
    "text",
    [
        "hello all",
        "/roll 2d6",
        "/reset@other_bot",
        "@kibitz_bot2 hi",
        "mail me at a@kibitz_bot.example",
        "```\n@kibitz_bot hi\n```",
    ],
)
async def test_what_is_not_meant_for_the_bot_gets_no_reply(group, text):
    assert await group.admin.sends(text) == ""


async def test_other_bots_are_ignored(group, service):
    await service.post(group.room, service.user("Robot", bot=True), "@kibitz_bot hello")
    assert await group.replies() == []


async def test_an_edit_gets_no_reply(group, service):
    said = await group.ana.says("teh plan")
    await service.edit(group.room, said, "the plan")
    assert await group.replies() == []


@pytest.mark.only("telegram")
async def test_a_command_from_the_menu_runs_without_the_model(group):
    assert "/kb add" in await group.ana.sends("/help@kibitz_bot")


@pytest.mark.parametrize("typed", ["/HELP", "／ｈｅｌｐ", "/help　", "/help？"])
async def test_commands_work_however_they_are_typed(group, typed):
    assert "/reset" in await group.ana.asks(typed)


async def test_an_unknown_command_put_to_the_bot_is_named(group):
    assert await group.ana.asks("/roll 2d6") == "I have no /roll command. /help lists the ones I have."


async def test_a_path_is_not_a_command(private, model):
    model.will_say("A list of users.")
    assert await private.ana.sends("/etc/passwd is what?") == "A list of users."


async def test_a_bare_mention_costs_no_model_call(group):
    assert "What would you like to ask?" in await group.ana.asks("")


async def test_fixed_messages_follow_the_askers_language(group):
    assert await group.ana.asks("/reset 请") == "只有本聊天的管理员可以这样做。"


async def test_each_topic_is_its_own_conversation(group, model):
    first, second = group.thread("A"), group.thread("B")
    model.will_say("Noted.")
    model.will_say("No idea.")

    assert await first.ana.asks("my code is 4417") == "Noted."
    assert await second.ana.asks("what is my code?") == "No idea."
    assert "4417" not in model.requests[1].text
    assert await group.replies() == []


async def test_nothing_crosses_between_chats(bot, group, private, model):
    public = Chat.group(bot, "Public", like=group)
    model.otherwise = "Fine."
    await group.ana.asks("remember the door code is 8812")
    await public.ana.asks("what door codes do you know?")
    await private.ana.sends("what door codes do you know?")

    assert [("8812" in request.text) for request in model.requests] == [True, False, False]


@pytest.mark.parametrize("follow_up", ["and tomorrow?", "那明天呢"])
async def test_a_follow_up_sees_the_exchange_before_a_restart(bot, group, model, follow_up):
    model.will_say("Sunny, 21 °C.")
    await group.ana.asks("Weather in Shanghai?")
    await bot.restart()
    model.will_say("Rain.")

    assert await group.ana.asks(follow_up) == "Rain."
    assert model.requests[1].messages[1:3] == [
        {"role": "user", "content": "Ana: Weather in Shanghai?"},
        {"role": "assistant", "content": "Sunny, 21 °C."},
    ]


async def test_the_prompt_up_to_the_question_stays_the_same(group, model):
    model.otherwise = "Fine."
    for text in ("one", "two", "three"):
        await group.ana.asks(text)
    before, after = model.requests[1:]

    assert after.messages[: len(before.messages) - 1] == before.messages[:-1]
    assert after.body["tools"] == before.body["tools"]
