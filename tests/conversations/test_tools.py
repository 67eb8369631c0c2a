"""The built-in tools, called by the model and by commands."""

import pytest
from aiohttp import web

from knowledge.fetch import Fetcher
from tests.standins.server import serve


async def test_independent_calls_are_in_flight_at_once(group, model, weather, search):
    search.knows("IT companies", ("Tech in Beijing", "https://example.org/tech", "Baidu and Xiaomi."))
    gates = weather.hold(), search.hold()
    model.will_call_all(("weather", {"place": "Beijing"}), ("web_search", {"query": "Beijing IT companies"}))
    await group.ana.says(
        "@kibitz_bot Check tomorrow's weather in Beijing, then tell me its best-known IT companies"
    )
    await weather.requested()
    await search.requested()

    model.will_say(
        lambda request: f"Light rain [{_number(request, 'Open-Meteo')}]. Baidu [{_number(request, 'Tech')}]."
    )
    for gate in gates:
        gate.set()

    assert await group.reply() == "Light rain [1]. Baidu [2].\n\n[1] Open-Meteo\n[2] Tech in Beijing"
    assert group.last.links == ["https://open-meteo.com/", "https://example.org/tech"]
    assert "Tomorrow, Saturday 2027-01-09: light rain, low 11 °C, high 22 °C" in model.requests[1].text


def _number(request, title):
    return request.text.partition(f"] {title}")[0][-1]


async def test_a_follow_up_can_cite_the_forecast_until_it_is_old(bot, group, private, model):
    model.will_call("weather", place="Beijing")
    model.will_say("Mild.")
    await group.ana.asks("weather in Beijing?")
    await bot.restart()
    step = model.will_say("Light rain [1].")
    assert await group.ben.asks("and tomorrow?") == "Light rain [1].\n\n[1] Open-Meteo"
    assert "Tomorrow, Saturday 2027-01-09: light rain" in step.request.last

    model.otherwise = "You're welcome."
    assert await group.ben.asks("thanks") == "You're welcome."
    await private.ana.sends("and tomorrow?")
    await bot.execute("UPDATE messages SET at = at - 601")
    await group.ben.asks("and Sunday?")
    assert ["2027-01-09" in request.text for request in model.requests[-3:]] == [True, False, False]


@pytest.mark.only("telegram")
@pytest.mark.parametrize(
    ("question", "tomorrow"), [("compare them", "high 22 °C"), ("比较一下", "最高 22 °C")]
)
async def test_a_follow_up_to_three_forecasts_has_tomorrow_for_each(group, model, question, tomorrow):
    model.will_call_all(*(("weather", {"place": city}) for city in ("Beijing", "Madrid", "Rome")))
    model.otherwise = "Mild."
    await group.ana.asks(question)
    await group.ana.asks("and tomorrow?")

    assert model.requests[-1].last.count(tomorrow) == 3


@pytest.mark.only("telegram")
async def test_the_words_around_a_place_are_not_taken_for_its_name(group):
    for typed in ("Beijing tomorrow", "in Beijing today?", "Beijing weather"):
        assert (await group.ana.sends(f"/weather {typed}")).startswith("Beijing, China")
    for typed in ("北京天气", "北京明天的天气", "明天北京天气预报"):
        assert (await group.ana.sends(f"/weather {typed}")).startswith("北京市, 中国")


@pytest.mark.parametrize("command", ["/reset", "/forgetme"])
async def test_what_was_looked_up_is_erased_with_its_answer(bot, group, model, command):
    model.will_call("weather", place="Beijing")
    model.will_say("Mild.")
    await group.admin.asks("weather?")
    await group.admin.sends(command)
    step = model.will_say("Where?")
    await group.ben.asks("and tomorrow?")

    assert "Beijing" not in step.request.text
    assert b"Beijing" not in b"".join(file.read_bytes() for file in bot.settings.data_dir.glob("kibitz.db*"))


async def test_a_search_feeds_a_calculation(group, model, search):
    search.knows("Fahrenheit", ("Converting", "https://example.org/f", "F = C × 9/5 + 32"))
    model.will_call("web_search", query="Celsius to Fahrenheit formula")
    model.will_call("calculate", expression="36.6 × 9/5 + 32", when="F = C × 9/5 + 32")
    model.will_say("97.88 °F [1]", when="= 97.88")

    assert (
        await group.ana.asks("look up the formula, and convert 36.6 °C") == "97.88 °F [1]\n\n[1] Converting"
    )


async def test_a_weekend_trip_is_asked_about_then_planned_and_sent_as_a_file(group, model):
    model.will_say("Which city?")
    assert await group.ana.asks("plan my weekend trip") == "Which city?"

    plan = "# Hangzhou\n\nSaturday: museums, as it rains. Budget: ¥1,540."
    model.will_call("weather", place="Hangzhou", when="plan my weekend trip")
    model.will_call("calculate", expression="2 × 450 + 500 + 10%", when="Sunday 2027-01-10: clear")
    model.will_call("send_file", name="Hangzhou weekend", markdown=plan, when="= 1540")
    model.will_say("Here is the plan [1].", when="Hangzhou-weekend.md is attached")

    assert "Here is the plan [1]." in await group.ana.sends("Hangzhou", reply_to=group.last.id)
    assert group.last.file == ("Hangzhou-weekend.md", plan.encode())


@pytest.mark.only("telegram")
@pytest.mark.parametrize(
    ("wanted", "name"),
    [
        ("../notes/plan.MD", "notes-plan.md"),
        ('a"b\r\nc.exe', "a-b-c-exe.md"),
        ("周末 计划.txt", "周末-计划.md"),
        ("...", "document.md"),
        ("x" * 300, "x" * 60 + ".md"),
    ],
)
async def test_a_files_name_stays_a_plain_name(group, model, wanted, name):
    model.will_call("send_file", name=wanted, markdown="Text.")
    model.will_say("Done.")
    await group.ana.asks("export it")
    assert group.last.file == (name, b"Text.")


async def test_a_refusal_goes_back_to_the_model(group, model):
    model.will_call_all(("calculate", {"expression": "9**9**9"}), ("weather", {"place": "Atlantis"}))
    model.will_say("Neither.")
    await group.ana.asks("9**9**9, and the weather in Atlantis?")

    assert "Error: A number in that is too large" in model.requests[1].text
    assert "Error: No place called Atlantis was found." in model.requests[1].text


@pytest.fixture
async def site(bot):
    """A site on loopback, which this bot alone is allowed to read."""

    async def page(request):
        body = "<p>The night train leaves Vienna at 19:40 and reaches Rome by breakfast.</p>"
        more = "".join(f"<p>Stop number {n} is a small town in the hills.</p>" for n in range(400))
        article = f"<article><h1>Night trains</h1>{body}{more if request.query else ''}</article>"
        html = (
            f"<html><title>Night trains</title><body><nav><a href='/'>Log in</a></nav>{article}</body></html>"
        )
        return web.Response(text=html, content_type="text/html")

    app = web.Application()
    app.router.add_get("/trains", page)
    bot.agent.fetcher = Fetcher(allowed=lambda address: address.is_loopback)
    async with serve(app) as url:
        yield f"{url}/trains"


async def test_a_search_result_is_read_and_cited(group, model, search, site):
    search.knows("train", ("Night trains", site, "Timetables."))
    model.will_call("web_search", query="night train Vienna Rome")
    model.will_call("read_page", url=site)
    model.will_say("At 19:40 [1].", when="leaves Vienna at 19:40")

    assert await group.ana.asks("when does the night train leave?") == "At 19:40 [1].\n\n[1] Night trains"
    assert "Log in" not in model.requests[2].last


@pytest.mark.only("telegram")
async def test_a_long_page_is_cut(group, model, site):
    model.will_call("read_page", url=f"{site}?all=1")
    model.will_say("Many stops.")
    await group.ana.asks(f"summarise {site}?all=1")

    assert model.requests[1].last.endswith("[The rest of the page was cut.]")
    assert len(model.requests[1].last) < 6200


async def test_a_page_that_is_not_public_is_not_read(bot, group, model):
    async def resolver(host):
        return ["127.0.0.1"]

    bot.agent.fetcher = Fetcher(resolver)
    model.will_call("read_page", url="wiki.example/page")
    model.will_say("I can't.", when="not on the public internet")
    assert await group.ana.asks("read wiki.example/page") == "I can't."


@pytest.mark.env(OPENAI_BASE_URL="", OPENAI_API_KEY="", KIBITZ_MODEL="")
async def test_commands_need_no_model(group, search):
    forecast = await group.ana.sends("/weather Austin TX")
    assert forecast.startswith("Austin, Texas, United States\n")
    assert "Now: partly cloudy, 21 °C, feels like 20 °C, humidity 40%, wind 11 km/h" in forecast
    assert forecast.endswith("Weather data: Open-Meteo")

    search.knows("stars", ("*Stars* [sic]", "https://example.org/a_(b)", "Use `*` and _this_."))
    found = await group.ana.sends("/search stars")
    assert "*Stars* [sic]" in found
    assert "Use `*` and _this_." in found
    assert group.last.links == ["https://example.org/a_%28b%29"]

    assert await group.ana.sends("/calc 2*3*4 + 15% of 80") == "2*3*4 + 15% of 80 = 36"


async def test_commands_answer_in_the_askers_language(group):
    assert "明天（周六 2027-01-09）：小雨，最低 11 °C" in await group.ana.sends("/weather 北京")
    assert await group.ana.sends("/calc 1除以0") == "除数为零，没有结果。"


async def test_a_question_can_follow_a_command(group, model):
    await group.ana.sends("/weather Shanghai")
    model.will_say("Light rain.", when="Shanghai, China\nNow: partly cloudy")
    assert await group.ana.asks("and tomorrow?") == "Light rain."


@pytest.mark.parametrize(
    ("tool", "typed"), [("weather", "/weather Rome"), ("web_search", "/search x"), ("calculate", "/calc 1")]
)
async def test_a_tool_that_is_off_takes_its_command_with_it(group, weather, search, tool, typed):
    await group.admin.sends(f"/tools off {tool}")
    assert f"An admin can send /tools on {tool}" in await group.ana.sends(typed)
    assert weather.requests == search.requests == []
