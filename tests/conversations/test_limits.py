"""No surprise bill: rate limits and daily budgets."""

import asyncio
import json
import re
from dataclasses import replace

import pytest

from core import budget
from core.pacing import Pacer
from core.settings import LimitSettings
from tests.conversations.memories import summarised
from tests.harness import Chat
from tests.standins.model import HOLD
from tests.standins.server import eventually

pytestmark = pytest.mark.env(KIBITZ_RATE_LIMIT="", KIBITZ_MAX_OUTPUT_TOKENS="4000", KIBITZ_MODEL_RETRIES="0")
on_telegram = pytest.mark.only("telegram")


@pytest.fixture(autouse=True)
def unpaced(monkeypatch):
    """Pacing sends has tests of its own, and would only make these wait."""
    start = Pacer.__init__
    monkeypatch.setattr(Pacer, "__init__", lambda self, self_imposed: start(self, self_imposed=False))


@pytest.fixture
async def owner(bot, group):
    await bot.make_owner(group.admin)
    return group.admin.in_private().admin


def costing(model, tokens, held=False):
    usage = {"choices": [], "usage": {"prompt_tokens": tokens - 1, "completion_tokens": 1}}
    model.reports_usage = False
    return model.will_stream(*[HOLD] * held, "Fine.", f"data: {json.dumps(usage)}\n\n".encode())


async def spent(bot):
    """By every budget, which must agree with each other and with the statistics."""
    amounts = await bot.query("SELECT amount FROM counters WHERE name GLOB 'tokens:*:overall:'")
    assert amounts == await bot.query("SELECT sum(prompt_tokens + completion_tokens) FROM usage")
    return amounts[0][0]


async def test_by_default_a_member_is_stopped_told_once_and_served_again_later(bot, group, model):
    model.otherwise, limit = "Fine.", LimitSettings().questions_per_minute
    for number in range(limit + 3):
        await group.ana.says(f"@kibitz_bot question {number}")
    *answers, notice = await group.replies()

    assert answers == ["Fine."] * limit
    assert re.search(r"wait \d+ s", notice)
    assert "more than 10 questions" in await group.ana.sends("/status")
    assert await group.ben.asks("and me?") == "Fine."
    await bot.execute("UPDATE counters SET until = until - 60")
    assert await group.ana.asks("now?") == "Fine."


@on_telegram
@pytest.mark.env(KIBITZ_QUESTIONS_PER_MINUTE="1")
async def test_a_restart_does_not_lift_a_rate_limit(bot, group, model):
    model.will_say("Fine.")
    await group.ana.asks("one")
    await bot.restart()
    assert "a lot at once" in await group.ana.asks("two")


@on_telegram
@pytest.mark.env(KIBITZ_COMMANDS_PER_MINUTE="2")
async def test_commands_have_a_rate_of_their_own_which_spares_the_owner(group, owner):
    said = [await group.ana.sends("/calc 1+1") for _ in range(4)]
    assert ["2" in said[0], "2" in said[1], "a lot at once" in said[2], not said[3]] == [True] * 4
    for _ in range(4):
        assert "= 2" in await owner.sends("/calc 1+1")


@on_telegram
@pytest.mark.parametrize(
    ("setting", "said", "others_here", "elsewhere"),
    [
        ("KIBITZ_MEMBER_DAILY_TOKENS", "You've used your allowance", True, True),
        ("KIBITZ_CHAT_DAILY_TOKENS", "This chat has used its allowance", False, True),
        ("KIBITZ_DAILY_TOKENS", "I've used my allowance", False, False),
    ],
)
async def test_each_budget_stops_its_own_holder_across_restarts(
    bot, group, model, setting, said, others_here, elsewhere
):
    other, model.otherwise = Chat.group(bot, "Other", like=group), "Fine."
    await bot.restart(**{setting: "20000"})
    await group.ana.sends("/timezone UTC+8")
    costing(model, 17_000)
    await group.ana.asks("one")
    await bot.restart()

    assert await group.ana.asks("two") == f"{said} for today. It starts again at 08:00 (UTC+8)."
    assert await group.ana.asks("three") == ""
    assert said in await group.ana.sends("/status")
    assert (await group.ben.asks("four") == "Fine.") == others_here
    assert (await other.ben.asks("five") == "Fine.") == elsewhere


@on_telegram
@pytest.mark.env(KIBITZ_MEMBER_DAILY_TOKENS="20000")
async def test_a_budget_starts_again_the_next_day(bot, group, model, monkeypatch):
    costing(model, 20_000)
    await group.ana.asks("one")
    assert "allowance" in await group.ana.asks("two")
    today = bot.agent.budget.today()
    monkeypatch.setattr(bot.agent.budget, "today", lambda: today + budget.timedelta(days=1))
    model.will_say("Fine.")
    assert await group.ana.asks("three") == "Fine."


async def crowd_asks(bot, count):
    chats = [Chat.group(bot, f"Group {number}") for number in range(count)]
    for chat in chats:
        await chat.ana.says("@kibitz_bot hello")
    await bot.caught_up()
    return chats


@on_telegram
@pytest.mark.env(KIBITZ_DAILY_TOKENS="20000")
async def test_many_turns_at_once_cannot_overshoot(bot, model):
    steps = [costing(model, 4500, held=True) for _ in range(4)]
    chats = await crowd_asks(bot, 12)
    for step in steps:
        step.release()
    said = [await chat.reply() for chat in chats]

    assert said.count("Fine.") == len(model.requests) == 4
    assert sum("allowance" in each for each in said) == 8
    assert await spent(bot) == 18_000


@on_telegram
@pytest.mark.env(KIBITZ_DAILY_TOKENS="20000")
async def test_many_cheap_turns_at_once_wait_instead_of_being_refused(bot, model, owner):
    steps = [costing(model, 100, held=True) for _ in range(12)]
    chats = await crowd_asks(bot, 12)
    for step in steps:
        step.release()

    assert [await chat.reply() for chat in chats] == ["Fine."] * 12
    assert await spent(bot) == 1200
    assert await owner.chat.replies() == []


@on_telegram
async def test_a_turn_stopped_while_it_sets_tokens_aside_gives_them_back(bot, group, monkeypatch):
    insist, charged = bot.agent.store.insist, asyncio.Event()

    async def stalling(transaction, *arguments, **options):
        result = await insist(transaction, *arguments, **options)
        if transaction is budget._charge_if_room:
            charged.set()
            await asyncio.Future()
        return result

    monkeypatch.setattr(bot.agent.store, "insist", stalling)
    await group.ana.says("@kibitz_bot hello")
    await eventually(charged.is_set)
    assert await group.ana.sends("/stop") == "Stopped."
    assert await spent(bot) == 0


@on_telegram
async def test_delegates_and_summaries_are_counted_and_unreported_usage_is_estimated(bot, group, model):
    model.reports_usage = False
    model.will_call("delegate", task="Find out.")
    model.will_say("found " * 2000)
    model.will_say("Done.")
    await group.ana.asks("look into it")
    after_delegate = await spent(bot)
    assert after_delegate > 3000 + sum(len(each.text) for each in model.requests) // 5

    await summarised(group.ana, model, "summary " * 2000)
    assert await spent(bot) > after_delegate + 4000


@on_telegram
@pytest.mark.env(KIBITZ_MEMBER_DAILY_TOKENS="20000")
async def test_running_out_half_way_leaves_the_notice_for_the_next_question(bot, group, model):
    slow = model.will_call("calculate", held=True, expression="6*7")
    await group.ana.says("@kibitz_bot what is 6*7?")
    await slow.requested()
    await bot.execute("UPDATE counters SET amount = amount + 19000 WHERE name GLOB 'tokens:*:member:*'")
    slow.release()

    assert "42" in await group.reply()
    assert "It starts again at" in await group.ana.asks("and 7*8?")


@on_telegram
@pytest.mark.env(KIBITZ_DAILY_TOKENS="14000", KIBITZ_CONTEXT_TOKENS="64000")
async def test_one_huge_question_does_not_pass_for_a_used_up_budget(group, model, owner):
    report = [("report.txt", "汉字很多。".encode() * 2500)]
    assert "more than is left" in await group.ana.asks("read this", files=report)
    model.will_say("Fine.")
    assert await group.ana.asks("hello") == "Fine."
    assert await owner.chat.replies() == []


@on_telegram
@pytest.mark.parametrize("setting", ["KIBITZ_DAILY_TOKENS", "KIBITZ_CHAT_DAILY_TOKENS"])
async def test_the_owner_is_alerted_once_at_80_and_once_at_100_per_cent(bot, group, model, owner, setting):
    await bot.restart(**{setting: "100000"})
    alerts = []
    for tokens in (79_000, 2000, 2000, 16_000, None, None):
        if tokens:
            costing(model, tokens)
        await group.ana.asks("hello")
        alerts.append(await owner.chat.reply())

    assert [alert[:16] for alert in alerts] == ["", "I've used 80% of", "", "", "I've used all of", ""]
    assert setting in alerts[1]
    assert ("Team" in alerts[1]) == ("CHAT" in setting)


async def test_the_owner_is_alerted_once_to_a_dead_key(group, model, owner):
    for member in (group.ana, group.ben):
        model.will_fail(401)
        assert "doesn't accept my key" in await member.asks("hello")
    assert (await owner.chat.reply()).count("stopped accepting my key") == 1
    assert "doesn't accept my key" in await group.ana.sends("/status")

    model.will_say("Fine.")
    await group.ana.asks("hello")
    assert "Model: stand-in" in await group.ana.sends("/status")


async def test_a_flood_in_one_chat_does_not_starve_another(bot, group, model):
    quiet = Chat.group(bot, "Quiet")
    stuck = [model.will_say("Late.", held=True, when="flood") for _ in range(4)]
    model.otherwise = "Fine."
    for number in range(40):
        await replace(group.ana, user=bot.service.user(f"Guest {number}")).says("@kibitz_bot flood")
    await stuck[-1].requested()

    await quiet.ana.says("@kibitz_bot hello")
    assert (await eventually(lambda: quiet.room.shown))[0].text == "Fine."
    assert len(model.requests) == 5


@pytest.mark.env(KIBITZ_QUESTIONS_PER_MINUTE="2")
async def test_help_desk_answers_are_limited_and_counted_but_silence_is_free(bot, group, model):
    await group.admin.sends("/kb add The office wifi password is tangerine-42.")
    await group.admin.sends("/settings speak helpdesk")
    for _ in range(3):
        assert await group.ana.sends("who won the football last night?") == ""
    for _ in range(2):
        costing(model, 1000)
        assert "Fine." in await group.ana.sends("what is the office wifi password?")

    assert await group.ana.sends("what is the office wifi password?") == ""
    assert await spent(bot) == 2000
    assert "a lot at once" in await group.ana.asks("what is the office wifi password?")


@on_telegram
@pytest.mark.env(KIBITZ_QUESTIONS_PER_MINUTE="1")
async def test_where_the_bot_always_speaks_a_limit_and_a_failure_are_told(group, model):
    await group.admin.sends("/settings speak always")
    model.will_fail(500)
    assert "model" in await group.ana.sends("good morning")
    assert re.search(r"wait \d+ s", await group.ana.sends("hello?"))
    assert await group.ana.sends("anyone?") == ""


@on_telegram
@pytest.mark.env(KIBITZ_QUESTIONS_PER_MINUTE="1", OPENAI_BASE_URL="", OPENAI_API_KEY="", KIBITZ_MODEL="")
async def test_a_help_desk_without_a_model_keeps_to_the_rate_too(group):
    await group.admin.sends("/settings speak helpdesk")
    await group.admin.sends("/kb add The office wifi password is tangerine-42.")
    assert "tangerine-42" in await group.ana.sends("what is the office wifi password?")
    assert await group.ana.sends("what is the office wifi password?") == ""
