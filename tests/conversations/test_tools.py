"""The built-in tools, called by the model and by commands."""

import pytest

from tests.standins.search import SearchStandIn
from tests.standins.weather import WeatherStandIn


@pytest.fixture
async def weather():
    async with WeatherStandIn.running() as weather:
        yield weather


@pytest.fixture
async def search():
    async with SearchStandIn.running() as search:
        yield search


@pytest.fixture
def extra_env(weather, search):
    return weather.env | search.env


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


async def test_a_search_feeds_a_calculation(group, model, search):
    search.knows("Fahrenheit", ("Converting", "https://example.org/f", "F = C × 9/5 + 32"))
    model.will_call("web_search", query="Celsius to Fahrenheit formula")
    model.will_call("calculate", expression="36.6 × 9/5 + 32", when="F = C × 9/5 + 32")
    model.will_say("97.88 °F [1]", when="= 97.88")

    assert (
        await group.ana.asks("look up the formula, and convert 36.6 °C") == "97.88 °F [1]\n\n[1] Converting"
    )
