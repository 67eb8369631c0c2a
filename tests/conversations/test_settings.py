"""Each chat its own way."""

import pytest

from core.timezones import zone_named
from tests.harness import Chat
from tests.standins.server import eventually

on_telegram = pytest.mark.only("telegram")


async def test_buttons_change_the_panel_in_place_for_admins_alone(bot, group):
    assert "When I speak: when addressed" in await group.admin.sends("/settings")
    panel = group.last
    await group.admin.presses("When I speak")
    assert "When I speak: help desk" in await group.reply()
    assert group.room.shown == [panel]

    await group.ana.presses("When I speak")
    assert await group.reply() == "Only this chat's admins can do that."
    await bot.restart()
    assert "help desk" in await group.admin.sends("/settings")
    assert "when addressed" in await Chat.group(bot, "Other", like=group).admin.sends("/settings")


async def test_every_button_does_something_and_comes_round_again(group):
    first = await group.admin.sends("/settings")
    panel = group.last
    for label in ("Persona", "Time zone"):
        await group.admin.presses(label, panel)
        assert "Send /settings" in await group.reply()
    for position in range(2, len(panel.buttons)):
        seen = []
        while first not in seen:
            await group.admin.presses(list(panel.buttons)[position], panel)
            await group.replies()
            assert panel.text not in seen
            seen.append(panel.text)
        assert len(seen) > 1


@on_telegram
async def test_settings_as_people_type_them(group):
    for typed, shown in {
        "speak helpdesk": "When I speak: help desk",
        "Speak=ALWAYS": "When I speak: always",
        "when I speak: help-desk": "When I speak: help desk",
        "ｓｐｅａｋ　ａｄｄｒｅｓｓｅｄ": "When I speak: when addressed",
        "listen no": "Follow the conversation: off",
        "reset all": "Who may reset: everyone",
        "time zone new york": "Time zone: America/New_York",
        "timezone utc+8": "Time zone: UTC+8",
        "timezone default": "Time zone: UTC\n",
        "persona: *Be* [brief](x)": "Persona: *Be* [brief](x)",
        "persona none": "Persona: none",
        "language zh-CN": "语言: 简体中文",
        "语言：English": "Language: English",
        "language Chinese": "语言: 简体中文",
        "时区北京": "Asia/Shanghai",
        "language auto": "Language: each person's own",
        "speak": "speak can be: addressed, helpdesk, always.",
        "speak always not": "speak can be",
        "language klingon": "language can be: auto, en, zh.",
        "timezone Atlantis": "don't know the time zone Atlantis",
        "threads on": "no such setting",
        "speaker on": "no such setting",
        "persona " + "x" * 1001: "1000 characters",
    }.items():
        assert shown in await group.admin.sends(f"/settings {typed}"), typed


async def test_persona_language_and_time_zone_reach_the_model_in_that_chat_alone(group, private, model):
    for change in ("persona You are a pirate.", "timezone Tokyo", "language zh"):
        await group.admin.sends(f"/settings {change}")
    model.otherwise = "Arr."
    await group.ana.asks("hello")
    await private.ana.sends("hello")

    for word in ("pirate", "简体中文", "Tokyo"):
        assert [word in request.text for request in model.requests] == [True, False]
    assert "管理员" in await group.ana.sends("/reset")


@on_telegram
async def test_fixed_messages_follow_each_person_by_default(bot, group):
    group.joined_by(bot.service.user("Li", language="zh-hans"))
    assert "管理员" in await group.li.sends("/reset")
    assert "admins" in await group.ana.sends("/reset")
    assert "管理员" in await group.ana.sends("/kb add 你好")


async def test_a_persons_own_time_zone_goes_before_the_chats(group, private):
    await group.admin.sends("/settings timezone Berlin")
    assert "Asia/Tokyo" in await group.ana.sends("/timezone tokyo")
    assert "Asia/Tokyo" in await private.ana.sends("/timezone")
    assert "Europe/Berlin" in await group.ben.sends("/timezone")
    assert "is UTC," in await private.ana.sends("/timezone default")
    assert "Europe/Berlin" in await group.ana.sends("/timezone")


@pytest.mark.parametrize(
    ("typed", "zone"),
    [
        ("europe/berlin", "Europe/Berlin"),
        ("São Paulo", "America/Sao_Paulo"),
        ("ＵＴＣ＋８", "Etc/GMT-8"),
        ("GMT \N{MINUS SIGN}05:00", "Etc/GMT+5"),
        ("+1000", "Etc/GMT-10"),
        ("+10", "Etc/GMT-10"),
        ("UTC+5:30", "Asia/Kolkata"),
        ("+0545", "Asia/Kathmandu"),
        ("EST", "America/New_York"),
        ("北京时间", "Asia/Shanghai"),
        ("CST", None),
        ("UTC+25", None),
        ("../etc/passwd", None),
    ],
)
def test_time_zones_as_people_write_them(typed, zone):
    assert zone_named(typed) == zone


async def test_always_answers_every_message_but_other_bots_commands(group, model):
    await group.admin.sends("/settings speak always")
    model.will_say("Morning!")
    assert await group.ana.sends("good morning") == "Morning!"
    assert await group.ana.sends("/roll 2d6") == ""


async def test_the_help_desk_speaks_only_when_its_knowledge_covers_a_question(group, model):
    await group.admin.sends("/settings speak helpdesk")
    assert await group.ana.sends("what is the office wifi password?") == ""
    await group.admin.sends("/kb add The office wifi password is tangerine-42.")
    for text in ("the office wifi password is a silly one", "who won the football last night?"):
        assert await group.ana.sends(text) == ""
    assert not model.requests

    model.will_say("It is tangerine-42 [1].")
    assert "tangerine-42" in await group.ana.sends("what is the office wifi password?")
    model.will_say("Hello.")
    assert await group.ana.asks("hello") == "Hello."


@on_telegram
async def test_the_panel_warns_when_unaddressed_messages_cannot_arrive(bot, service, group):
    service.privacy_mode = True
    await bot.restart()
    assert "⚠️" not in await group.admin.sends("/settings")
    assert "privacy mode" in await group.admin.sends("/settings speak helpdesk")
    assert "privacy mode" in await group.ana.sends("/status")


@pytest.mark.only("discord")
async def test_discord_can_answer_in_a_thread_that_remembers(service, group, model):
    await group.admin.sends("/settings threads on")
    model.will_say("Friday.")
    question = await group.ana.says("@kibitz_bot when do we ship?")
    assert await group.replies() == []
    thread = group.at(service.channels[question])
    assert await thread.replies() == ["Friday."]

    step = model.will_say("Yes.")
    assert await thread.ben.asks("really?") == "Yes."
    assert "when do we ship?" in step.request.text


async def test_a_family_opens_reset_and_teaching_to_everyone(group):
    for setting, command, done in (("reset", "/reset", "forgot"), ("teach", "/kb add Tea is at 5.", "Added")):
        assert await group.ana.sends(command) == "Only this chat's admins can do that."
        await group.admin.sends(f"/settings {setting} everyone")
        assert done in await group.ana.sends(command)
    assert "admins" in await group.ana.sends("/settings reset admins")
    assert "/reset" in (await group.ana.sends("/help")).partition("For admins")[0]


@pytest.mark.parametrize("speak", ["addressed", "helpdesk"])
async def test_with_listening_off_nothing_overheard_is_kept(bot, service, group, speak):
    await group.admin.sends("/settings listen off")
    await group.admin.sends(f"/settings speak {speak}")
    await group.ana.says("my code is 4417")
    await group.ana.sends("is my code 4417?")
    assert await bot.query("SELECT text FROM messages UNION SELECT question FROM turns") == []

    await service.add_bot(group.room, group.admin.user)
    greeting = await group.reply()
    assert "Hello!" in greeting
    assert "follow the conversation" not in greeting


@pytest.mark.env(KIBITZ_KEEP_DAYS="7")
async def test_the_greeting_says_once_that_the_bot_listens(service, group):
    for _ in range(2):
        await service.add_bot(group.room, group.admin.user)
    (greeting,) = await group.replies()
    assert "for 7 days" in greeting


@pytest.mark.env(KIBITZ_OTHER_MODELS="Big-One")
async def test_admins_pick_among_the_owners_models(bot, group, private, model):
    model.otherwise = "Hello."
    assert "admins" in await group.ana.sends("/model big-one")
    assert "stand-in, Big-One" in await group.admin.sends("/model costly")
    await group.admin.sends("/model")
    await group.admin.presses("Big-One")
    assert await group.reply() == "This chat uses Big-One."
    await group.ana.asks("hello")
    await private.ana.sends("hello")
    await bot.restart(KIBITZ_OTHER_MODELS="")
    await group.ana.says("@kibitz_bot hello")
    await eventually(lambda: len(model.requests) == 3)

    assert [request.body["model"] for request in model.requests] == ["Big-One", "stand-in", "stand-in"]
