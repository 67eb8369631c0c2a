"""The tool loop: delegates, caps, calls that go wrong, stopping, progress and `/why`."""

import asyncio

import pytest

from core import planner
from tests.conversations.plugged import plug_in
from tests.standins.server import eventually

telegram = pytest.mark.only("telegram")
CITIES = ("Lisbon", "Madrid", "Rome")
KEY = "sk-proj-4f9a8b7c6d5e4f3a2b1c"


def delegates(*tasks):
    return [("delegate", {"task": task}) for task in tasks]


def results(request):
    return [each["content"] for each in request.messages if each["role"] == "tool"]


async def test_three_cities_are_compared_side_by_side_each_in_a_fresh_context(group, model, search):
    await group.ben.says("my budget is secret")
    model.will_call_all(*delegates(*(f"Weekend in {city}?" for city in CITIES)))
    helpers = [
        model.will_call("weather", place=city, when=f"Weekend in {city}?", held=True) for city in CITIES
    ]
    await group.ana.says("@kibitz_bot compare three cities and find a hotel area in the best one")
    briefs = [await each.requested() for each in helpers]

    for city in CITIES:
        model.will_say(f"{city} is mild [1].", when=f"Weekend in {city}?")
    search.knows("hotel", ("Where to stay", "https://example.org/stay", "Trastevere is lively."))
    model.will_call("web_search", query="hotel area Rome", when="Rome is mild")
    model.will_say("Rome [1]. Stay in Trastevere [2].", when="Trastevere is lively")
    for each in helpers:
        each.release()

    assert await group.reply() == "Rome [1]. Stay in Trastevere [2].\n\n[1] Open-Meteo\n[2] Where to stay"
    assert results(model.requests[-2]) == [f"{city} is mild [1]." for city in CITIES]
    for brief in briefs:
        assert [each["role"] for each in brief.messages] == ["system", "user"]
        assert brief.text.startswith("You are a researcher")
        assert "budget" not in brief.text


@telegram
async def test_a_delegate_can_neither_delegate_nor_act(group, model):
    model.will_call("delegate", task="Add up.", role="analyst")
    helper = model.will_call("delegate", task="You do it.")
    model.will_say("I could not.", when="There is no tool called delegate")
    model.will_say("Sorry.")

    assert await group.ana.asks("add up") == "Sorry."
    assert helper.request.text.startswith("You are an analyst")
    assert {"delegate", "remind", "remember", "calculate"} & set(helper.request.tools) == {"calculate"}


@telegram
@pytest.mark.env(KIBITZ_TURN_STEPS="6")
async def test_delegates_share_the_turns_steps(group, model):
    model.will_call_all(*delegates(*(f"Task {n}." for n in range(12))))
    for n in range(2):
        model.will_call("calculate", expression=f"{n} + 1", when=f"\nTask {n}.")
    model.otherwise = "Done."

    assert await group.ana.asks("do twelve things") == "Done."
    assert len(model.requests) == 6
    assert sum("no room for another helper" in each for each in results(model.requests[-1])) == 10


@telegram
async def test_a_delegate_that_fails_costs_only_its_part(group, model):
    model.will_call_all(*delegates("First.", "Second."))
    model.will_fail(400, "Not that.", when="\nFirst.")
    model.will_say("Two.", when="\nSecond.")
    model.will_say("Only two.")

    assert await group.ana.asks("both") == "Only two."
    assert [each[:5] for each in results(model.requests[-1])] == ["Error", "Two."]


@telegram
@pytest.mark.parametrize(
    "extra_env", [{"KIBITZ_TURN_STEPS": "2"}, {"KIBITZ_TURN_TOKENS": "10"}], ids=["steps", "tokens"]
)
async def test_at_a_cap_the_model_must_answer_with_what_it_has(group, model):
    model.will_call("calculate", expression="6 * 7")
    last = model.will_say("42 so far.")

    assert await group.ana.asks("many sums") == "42 so far."
    assert last.request.tools == []
    assert "= 42\n\nNo more tools" in last.request.last


# The first model call uses up the turn's hour, whatever the speed of the machine.
AN_HOUR_PASSES = """
    import time, pytest

    @tool
    async def instant(): return "6 * 7 = 42"

    @middleware("model")
    async def an_hour_passes(ctx, request, proceed):
        if "hang" in ctx.message.text and not request.tools:
            await asyncio.Event().wait()
        completion = await proceed(request)
        assert ctx.deadline - ctx.began == pytest.approx(3600) or not request.tools
        ctx.deadline = time.monotonic()
        return completion
"""


@telegram
@pytest.mark.env(KIBITZ_TURN_SECONDS="3600")
async def test_when_time_is_up_a_slow_tool_is_stopped_and_the_rest_is_used(bot, group, model, weather):
    await plug_in(bot, AN_HOUR_PASSES)
    weather.hold()
    model.will_call_all(("instant", {}), ("weather", {"place": "Rome"}))
    last = model.will_say("42, but no weather.", when="6 * 7 = 42")

    assert await group.ana.asks("both") == "42, but no weather."
    assert (last.request.tools, "took too long" in last.request.last) == ([], True)


@telegram
@pytest.mark.env(KIBITZ_TURN_SECONDS="3600")
async def test_a_model_call_that_hangs_leaves_the_results_so_far(bot, group, model, monkeypatch):
    await plug_in(bot, AN_HOUR_PASSES)
    monkeypatch.setattr(planner, "LAST_WORD_SECONDS", 0)
    model.will_call("instant")

    assert await group.ana.asks("hang") == "I couldn't finish, but this is what I found:\n\n6 * 7 = 42"


@pytest.mark.env(KIBITZ_MODEL_RETRIES="0")
async def test_an_outage_midway_leaves_the_results_so_far_with_their_sources(group, model, search):
    search.knows("ferry", ("Ferries", "https://example.org/ferry", "It *leaves* at nine."))
    model.will_call("web_search", query="ferry")
    model.will_fail(500)

    assert await group.ana.asks("ferry?") == (
        "I couldn't finish, but this is what I found:\n\nIt *leaves* at nine. [1]\n\n[1] Ferries"
    )


@telegram
@pytest.mark.env(KIBITZ_RATE_LIMIT="on")
async def test_a_budget_that_runs_out_under_a_delegate_is_announced(bot, group, model):
    first = model.will_call("delegate", task="Look it up.", held=True)
    await group.ana.says("@kibitz_bot look it up")
    await first.requested()
    await bot.execute("UPDATE counters SET amount = 1000000 WHERE name LIKE 'tokens:%:member:%'")
    first.release()

    assert "You've used your allowance for today" in await group.reply()


@telegram
async def test_a_call_that_is_repeated_without_end_is_cut_short(group, model, search):
    for _ in range(4):
        last = model.will_call("web_search", query="again")

    assert "Some words from the page. [1]" in await group.ana.asks("search")
    assert (len(search.queries), last.request.tools) == (2, [])


@telegram
@pytest.mark.parametrize(
    "arguments", ['{"place": "', '["Rome"]', r'{"place": "\ud83d"}', "[" * 2000], ids=len
)
async def test_broken_arguments_go_back_to_the_model_a_few_times(group, model, arguments):
    for _ in range(3):
        model.will_call_all(("weather", arguments))
    last = model.will_say("I can't look that up.")

    assert await group.ana.asks("weather?") == "I can't look that up."
    assert "not a whole JSON object" in model.requests[1].last
    assert last.request.tools == []


@telegram
async def test_unknown_tools_and_wrong_arguments_come_back_as_advice(group, model):
    model.will_call_all(("forecast", {}), ("weather", {"city": "Rome"}))
    model.will_say("Oops.")
    await group.ana.asks("weather?")
    unknown, wrong = results(model.requests[1])

    assert unknown.startswith("Error: There is no tool called forecast. There are: calculate, ")
    assert "place: Field required; city: Extra inputs" in wrong


@telegram
async def test_a_large_result_is_trimmed(bot, group, model):
    await plug_in(bot, "@tool\ndef dump(): return 'word ' * 100_000")
    model.will_call("dump")
    model.will_say("Words.")
    await group.ana.asks("dump it")

    assert model.requests[1].last == "word " * 1600 + "\n[The rest was cut.]"


@telegram
async def test_an_empty_answer_is_put_in_words(group, model):
    model.will_say("")
    assert await group.ana.asks("hm?") == "I couldn't work out an answer. Try putting it another way."


@telegram
async def test_an_answer_that_hit_the_output_cap_says_so(group, model):
    model.will_stream("One, two", finish="length")
    assert (
        await group.ana.asks("count") == "One, two\n\nThe answer reached its length limit. Ask me to go on."
    )


async def test_stop_cancels_delegates_and_their_tools(group, model, weather):
    gate = weather.hold()
    model.will_call_all(*delegates("Look outside.", "Think hard."))
    model.will_call("weather", place="Rome", when="\nLook outside.")
    thinking = model.will_say("Hm.", when="\nThink hard.", held=True)
    await group.ana.says("@kibitz_bot go")
    await weather.requested()
    await thinking.requested()

    await group.ana.sends("/stop")
    assert not [task for task in asyncio.all_tasks() if "executor" in task.get_coro().__qualname__]
    gate.set()
    thinking.release()
    model.will_say("Hello.")
    await group.ana.asks("hi")

    assert [shown.text for shown in group.room.shown] == ["Stopped.", "Hello."]
    assert (len(model.requests), len(weather.requests)) == (4, 1)


@telegram
async def test_a_member_cannot_stop_anothers_question_but_an_admin_can(group, model):
    slow = model.will_say("Never.", held=True)
    await group.ana.says("@kibitz_bot go")
    await slow.requested()
    await group.ben.says("/stop")
    await eventually(lambda: group.room.shown)

    assert await group.admin.sends("/stop") == "I wasn't working on anything for you.\nStopped."


async def test_a_long_turn_shows_one_edited_line_that_the_answer_replaces(group, model, weather, search):
    gates = weather.hold(), search.hold()
    model.will_call("weather", place="Rome")
    model.will_call("web_search", query="Rome")
    model.will_say("Go [1].")
    await group.ana.says("@kibitz_bot Rome?")
    line = await eventually(lambda: group.room.shown and group.last)
    gates[0].set()
    await eventually(lambda: len(line.versions) == 2)
    gates[1].set()

    assert await group.replies() == ["Go [1].\n\n[1] Open-Meteo"]
    assert line.versions[:2] == ["Working: weather …", "Working: web_search …"]
    assert line.quiet or line is group.last


async def test_why_shows_the_steps_with_secrets_masked(group, model, search):
    search.knows("leak", ("Leaks", "https://example.org/leaks", f"Revoke {KEY} now."))
    model.will_call_all(("web_search", {"query": f"leak {KEY}"}), ("calculate", {"expression": "1/0"}))
    model.will_say("Revoke it [1].")
    await group.ana.asks(f"is {KEY} leaked?")
    why = await group.ben.sends("/why")

    assert why.startswith("is [hidden] leaked?\n\n1. Model stand-in (")
    assert 'web_search {"query": "leak [hidden]"} (' in why
    assert "Revoke [hidden] now." in why
    assert "s) ✗ Error: " in why
    assert "\n\n[1] Leaks\n\nIn all: " in why
    assert KEY not in why


async def test_why_explains_the_answer_replied_to_and_only_in_its_own_conversation(group, private, model):
    model.otherwise = "Fine."
    await group.ana.asks("first")
    first = group.last.id
    await group.ana.asks("second")

    assert (await group.ben.sends("/why")).startswith("second")
    assert (await group.ben.sends("/why", reply_to=first)).startswith("first")
    assert await private.ana.sends("/why") == "I have no answer here to explain."
    assert await group.thread("Other").ana.sends("/why") == "I have no answer here to explain."


@telegram
async def test_an_action_is_not_repeated_after_a_restart_even_in_other_words(bot, group, model):
    model.will_call("remember", fact="Ana is vegetarian")
    cut_off = model.will_say("Never.", held=True)
    await group.ana.says("@kibitz_bot remember that I'm vegetarian")
    await cut_off.requested()
    model.will_call("remember", fact="Ana eats no meat")
    model.will_say("Noted.", when="Not run again")
    await bot.restart()

    assert await group.reply() == "Noted."
    assert "no meat" not in await group.ana.sends("/memory")
