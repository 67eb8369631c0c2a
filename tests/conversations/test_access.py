"""Closed by default: claiming, approving and blocking."""

import pytest

from core import access, intake
from tests.harness import Chat
from tests.standins.server import eventually

pytestmark = pytest.mark.env(KIBITZ_ALLOW="")


@pytest.fixture
async def code(bot):
    return await bot.agent.store.write(access.claim_code, bot.service.name)


@pytest.fixture
async def owner(bot, group):
    """In private. The owner is a plain member of the group, as `group.olga`."""
    group.joined_by(bot.service.user("Olga"))
    await bot.make_owner(group.olga)
    return group.olga.in_private().olga


async def test_a_bot_without_an_owner_says_how_to_claim_it(private, code):
    assert "/claim" in await private.ana.sends("hi")
    assert code not in private.last.text


async def test_the_code_makes_one_owner_once(bot, group, private, model, code):
    assert "my owner now" in await private.ana.sends(f"/claim {code}")
    assert "isn't the code" in await group.ben.in_private().ben.sends(f"/claim {code}")

    model.will_say("Hello.")
    assert await private.ana.sends("hi") == "Hello."
    assert await bot.agent.store.write(access.claim_code, bot.service.name) is None


async def test_the_code_may_be_typed_loosely(private, code):
    assert "my owner now" in await private.ana.sends(f"／CLAIM　`{code[:6].lower()}-{code[6:]}`")


@pytest.mark.parametrize("pasted", ["{}", "To become the owner, send the bot this in private: /claim {}"])
async def test_the_code_may_be_pasted_alone_or_with_its_line(private, code, pasted):
    assert "no owner yet" in await private.ana.sends("/start")
    assert "my owner now" in await private.ana.sends(pasted.format(code))


async def test_once_no_code_is_open_a_word_that_looks_like_one_is_a_question(owner, model):
    model.will_say("An order number.")
    assert await owner.sends("K7M2QX9RT4WD") == "An order number."


async def test_the_owner_is_asked_in_the_language_of_their_app(bot, group, code):
    wang = group.joined_by(bot.service.user("Wang", language="zh-CN")).wang.in_private()
    await wang.wang.sends(f"/claim {code}")
    await group.ana.asks("hello?")
    assert "申请使用我" in await wang.reply()


async def test_a_line_of_the_list_may_be_pasted_as_an_id(bot, group, owner):
    await owner.sends(f"/approve Team discord:1 {group.room.chat.replace(':', ': ')}: waiting")
    assert await bot.query("SELECT chat FROM chats WHERE access = 'approved'") == [(group.room.chat,)]


async def test_a_new_code_hands_the_bot_over(bot, private, owner):
    code = await bot.agent.store.write(access.claim_code, bot.service.name, True)
    assert "owner" in await owner.sends("/chats")
    await private.ana.sends(f"/claim {code}")
    assert "can't help here" in await owner.sends("/chats")


async def test_guessing_is_bounded_even_with_limits_off(bot, group, private, code):
    for guess in range(intake.CLAIMS_AN_HOUR):
        assert "isn't the code" in await private.ana.sends(f"/claim guess{guess}")
    assert "too many tries" in await private.ana.sends(f"/claim {code}")
    assert await private.ana.sends(f"／claim {code}") == ""

    assert "my owner now" in await group.ben.in_private().ben.sends(f"/claim {code}")


@pytest.mark.only("telegram")
async def test_an_anonymous_sender_cannot_claim_and_the_exposed_code_is_void(bot, group, code):
    assert "anonymous" in await group.admin.sends(f"/claim {code}", as_chat=group.room)
    assert "isn't the code" in await group.ben.sends(f"/claim {code}")
    assert await bot.agent.store.read(access.owners) == []


async def test_chats_that_asked_before_the_claim_are_one_tap_away(group, private, model, code):
    await group.ben.asks("hello?")
    await private.ana.sends("hi")
    assert "Waiting for your approval: 1." in await private.ana.sends(f"/claim {code}")

    await private.ana.sends("/chats")
    await private.ana.presses("Approve Team")
    assert "Mention me" in await group.reply()


async def test_a_strange_chat_gets_one_polite_line_and_nothing_of_it_is_kept(bot, group, model, owner):
    assert await group.ana.sends("just chatting") == ""
    assert (
        await group.ana.asks("hello?")
        == f"Sorry, I can't help here until my owner approves {group.room.chat}."
    )
    assert await group.ben.asks("hello??") == ""
    assert "until my owner approves" in await group.ben.sends("/status")

    assert await owner.chat.replies() == [f"Team {group.room.chat} would like to use me."]
    assert not model.requests
    assert await bot.query("SELECT * FROM messages") == []


async def test_one_tap_admits_a_group_and_greets_it_in_its_language(group, model, owner):
    await group.ana.asks("你好")
    await owner.presses("Approve")

    assert "大家好" in await group.reply()
    assert await owner.chat.replies() == [f"Approved Team {group.room.chat}."]
    assert not owner.chat.last.buttons
    model.will_say("Hello.")
    assert await group.ben.asks("hello") == "Hello."
    assert "can't help here" in await group.ben.in_private().ben.sends("hello")


async def test_adding_the_bot_asks_the_owner_and_says_nothing_yet(service, group, owner):
    await service.add_bot(group.room, group.admin.user)
    await owner.presses("Approve")
    greeting = await group.reply()
    assert greeting.count("Hello!") == 1
    assert "keep those messages for 30 days" in greeting


async def test_only_the_owner_decides(group, owner):
    assert "Approved Team" in await group.olga.sends("/approve")
    for command in ("/approve 5", "/block", "/chats"):
        assert await group.admin.sends(command) == "Only my owner can do that."
    assert "in private" in await group.olga.sends("/chats")


async def test_an_approved_person_does_not_open_a_group_to_the_rest(bot, group, model, owner):
    await owner.sends(f"/approve {group.ana.user.id}")
    model.will_say("Hello.")
    assert await group.ana.asks("hello") == "Hello."
    assert "can't help here" in await group.ben.asks("hello")
    await group.ana.sends("just chatting")
    assert await bot.query("SELECT 1 FROM messages WHERE turn IS NULL") == []


@pytest.mark.env(KIBITZ_ALLOW="*")
async def test_a_blocked_person_is_ignored_everywhere_until_approved(bot, group, model, owner):
    spam = await group.ben.says("spam")
    assert "Blocked" in await group.olga.sends("/block", reply_to=spam)

    assert await group.ben.asks("hello") == ""
    assert await group.ben.in_private().ben.sends("hello") == ""
    model.otherwise = "Hello."
    assert await group.ana.asks("hello") == "Hello."
    await bot.service.react(group.room, group.ben.user, group.last, "👎")
    await owner.sends(f"/approve {bot.service.name}:{group.ben.user.id}")
    assert await bot.query("SELECT * FROM ratings") == []
    assert await group.ben.asks("hello") == "Hello."


@pytest.mark.env(KIBITZ_ALLOW="*")
async def test_questions_that_were_waiting_at_a_block_cost_nothing(group, model, owner):
    slow = model.will_say("One.", held=True)
    for number in range(5):
        await group.ben.says(f"@kibitz_bot question {number}")
    await slow.requested()
    await group.bot.caught_up()
    await owner.says(f"/block {group.ben.user.id}")
    await eventually(lambda: owner.chat.room.shown)
    slow.release()

    assert await group.replies() == ["One."]


async def test_a_blocked_group_hears_nothing_more(group, owner):
    await group.ana.asks("hello")
    await owner.presses("Block")
    assert "Blocked Team" in await owner.chat.reply()
    assert await group.ana.asks("hello") == ""
    assert f"Team {group.room.chat}: blocked" in await owner.sends("/chats")


@pytest.mark.only("discord")
async def test_a_refused_slash_command_is_not_left_thinking(group, owner):
    for _ in range(2):
        assert "can't help here" in await group.ana.sends("/help")
    await owner.presses("Block")
    await owner.chat.reply()
    assert await group.ana.sends("/help") == "I can't help you here."


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("/block", "That is the owner"),
        ("/approve", "That is the owner"),
        ("/approve @ana", "isn't an id"),
        ("/approve telegran:5", "isn't an id"),
        ("/approve Ｔelegram：－１００５", "Approved telegram:-1005."),
    ],
)
@pytest.mark.only("telegram")
async def test_ids_as_people_type_them(owner, typed, said):
    assert said in await owner.sends(typed)


@pytest.mark.only("telegram")
async def test_a_crowd_of_strangers_does_not_flood_the_owner(service, owner):
    for number in range(30):
        user = service.user(f"Stranger {number}")
        await service.post(service.private(user), user, "hello")
    told = await owner.chat.replies()
    assert len(told) == intake.REQUESTS_AN_HOUR + 1
    assert "/chats" in told[-1]

    assert (await owner.sends("/chats")).count("waiting") == 25
    await owner.presses("More")
    assert (await owner.chat.reply()).count("waiting") == 5


@pytest.mark.parametrize(
    "setting",
    [
        "*",
        "-1005",
        "telegram:-1005",
        "telegram:*",
        "7, Telegram:-1005",
        "7 -1005",
        "７，－１００５",
        "7、\N{MINUS SIGN}1005",
        '["7", "-1005"]',
    ],
)
def test_the_allow_list_as_people_write_it(setting, caplog):
    assert "telegram:-1005" in access.ChatList(setting)
    assert not caplog.records


@pytest.mark.parametrize("setting", ["", "1005", "-100", "discord:-1005", "discord:*"])
def test_the_allow_list_admits_nobody_else(setting):
    assert "telegram:-1005" not in access.ChatList(setting)


def test_a_name_in_the_allow_list_is_pointed_out(caplog):
    access.ChatList("5,@ana")
    assert "'@ana' names no chat" in caplog.text


async def test_a_listed_group_needs_no_approval(bot, group, model):
    other = Chat.group(bot, "Other", like=group)
    await bot.restart(KIBITZ_ALLOW=group.room.chat.partition(":")[2])
    model.will_say("Hello.")
    for chat in (group, other):
        await chat.ana.says("@kibitz_bot hello")
    await eventually(lambda: group.room.shown and other.room.shown)
    assert await group.reply() == "Hello."
    assert "no owner yet" in await other.reply()


@pytest.mark.only("telegram")
@pytest.mark.env(KIBITZ_ALLOW="*")
async def test_an_anonymous_admin_is_an_admin_of_that_chat_alone(bot, group):
    other = Chat.group(bot, "Other", like=group)
    await bot.make_owner(group.admin)

    assert "Settings for this chat" in await group.admin.sends("/settings", as_chat=group.room)
    assert "Only my owner" in await group.admin.sends("/block", as_chat=group.room)
    for command in ("/reset", "/settings", "/kb add The code is 1."):
        assert "Only this chat's admins" in await other.admin.sends(command, as_chat=group.room)
