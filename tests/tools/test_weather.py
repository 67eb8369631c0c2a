"""Finding the place, and each provider's replies and failures."""

import pytest

from bot.settings import load_settings
from core.errors import ConfigurationError
from tests.standins.service import KEY

pytestmark = pytest.mark.only("telegram")

PLACES = {
    "北京市, 中国": ["北京", "北京市", "中国北京", "北京？"],
    "Beijing, China": ["Beijing", "BEIJING, china", "Beijing City"],
    "Austin, Texas, United States": [
        "Austin",
        "Austin TX",
        "austin, tx",
        "Austin Texas USA",
        "Ａｕｓｔｉｎ，ＴＸ",
    ],
    "Austin, Minnesota, United States": ["Austin MN", "Austin (Minnesota)", "Minnesota, Austin"],
    "Chaoyang, Changchun Shi, Jilin, China": ["Chaoyang in Changchun", "Chaoyang District, Changchun"],
    "Chaoyang, Beijing, China": ["Chaoyang, Beijing"],
    "朝阳区, 长春市, 吉林, 中国": [
        "长春市朝阳区",
        "吉林省长春市朝阳区",
        "长春朝阳",
        "长春 朝阳区",
        "朝阳区，长春",
        "长春的朝阳区",
    ],
    "Paris, Île-de-France, France": ["Paris", "Paris, Ile de France"],
    "London, Ontario, Canada": ["London ON"],
    "London, England, United Kingdom": ["London, UK"],
    "New York, United States": ["New York", "New York City", "New York, NY"],
    "Bath, England, United Kingdom": ["Bath"],
}


@pytest.mark.parametrize(("name", "spellings"), PLACES.items(), ids=list(PLACES))
async def test_the_place_is_found_and_named_in_full(group, name, spellings):
    for typed in spellings:
        assert (await group.ana.sends(f"/weather {typed}")).splitlines()[0] == name


async def test_the_forecast_is_for_the_place_that_is_named(group, weather):
    for typed in ("Chaoyang, Changchun", "Chaoyang, Beijing"):
        await group.ana.sends(f"/weather {typed}")
    assert [call.query["latitude"] for call in weather.requests if call.path == "/v1/forecast"] == [
        "4.0",
        "5.0",
    ]


async def test_a_likely_namesake_is_mentioned_and_a_small_one_is_not(group):
    assert "if you meant another: Chaoyang, Liaoning, China" in await group.ana.sends("/weather Chaoyang")
    assert "if you meant another" not in await group.ana.sends("/weather Paris")


async def test_a_place_in_another_region_is_not_passed_off_as_the_one_asked_for(group):
    reply = await group.ana.sends("/weather Austin, Nevada")
    assert reply.startswith("No place called Austin, Nevada was found, only: Austin, Texas")


@pytest.mark.parametrize("typed", ["?", "x" * 200])
async def test_what_cannot_be_a_place_is_refused_without_a_request(group, weather, typed):
    assert "Name a town or city" in await group.ana.sends(f"/weather {typed}")
    assert weather.requests == []


@pytest.mark.env(KIBITZ_WEATHER="AMap")
async def test_amap_tells_districts_apart_and_its_conditions_are_translated(group, weather):
    await group.admin.sends("/settings language en")
    reply = await group.ana.sends("/weather 长春市朝阳区")

    assert reply.startswith("朝阳区, 长春市, 吉林省, 中国")
    assert "Now: partly cloudy, 21 °C, humidity 40%" in reply
    assert "Tomorrow, Saturday 2027-01-09: light rain then clear, low -3 °C, high 22 °C" in reply
    assert weather.requests[-1].query["city"] == "220104"


@pytest.mark.env(KIBITZ_WEATHER="amap")
async def test_amap_does_not_take_a_shop_for_a_city(group, weather):
    weather.will_respond({"status": "1", "geocodes": [{"level": "兴趣点", "adcode": "110105"}]})
    assert "没有找到“巴黎”" in await group.ana.sends("/weather 巴黎")


@pytest.mark.env(KIBITZ_WEATHER="juhe")
async def test_juhe_reports_what_it_has(group, weather):
    assert "小雨转晴，最低 -3 °C，最高 22 °C" in await group.ana.sends("/weather 北京市")
    realtime = {"info": "雨", "temperature": "4", "humidity": ""}
    weather.will_respond({"error_code": 0, "result": {"city": "上海", "realtime": realtime, "future": []}})
    assert "现在：雨，4 °C\n" in await group.ana.sends("/weather 上海")
    assert "needs the place's name in Chinese" in await group.ana.sends("/weather Beijing")


@pytest.mark.env(KIBITZ_WEATHER="amap, juhe, open-meteo")
async def test_providers_are_tried_in_turn(group):
    for typed, source in [("北京", "AMap"), ("上海", "Juhe"), ("东京", "Open-Meteo"), ("Rome", "Open-Meteo")]:
        assert (await group.ana.sends(f"/weather {typed}")).endswith(source)


@pytest.mark.parametrize(
    ("provider", "body", "status", "advice"),
    [
        ("open-meteo", {"error": True, "reason": "Daily API request limit exceeded."}, 429, "quota"),
        ("open-meteo", {"error": True, "reason": "Invalid parameter"}, 400, "answered with an error"),
        ("open-meteo", "<html>Maintenance</html>", 200, "answered with an error"),
        ("amap", {"status": "0", "info": f"INVALID_USER_KEY {KEY}", "infocode": "10001"}, 200, "rejected"),
        ("amap", {"status": "0", "info": "DAILY_QUERY_OVER_LIMIT", "infocode": "10003"}, 200, "quota"),
        ("amap", f"<html>Bad gateway for ?key={KEY}</html>", 502, "answered with an error"),
        ("juhe", {"error_code": 10001, "reason": "错误的请求KEY"}, 200, "rejected"),
        ("juhe", {"error_code": 10012, "reason": "超过每日可允许请求次数"}, 200, "quota"),
        ("juhe", {"error_code": 0, "result": None}, 200, "answered with an error"),
    ],
)
async def test_a_failure_reaches_the_model_as_advice_without_the_key(
    bot, group, model, weather, caplog, provider, body, status, advice
):
    await bot.restart(KIBITZ_WEATHER=provider)
    weather.will_respond(body, status)
    model.will_call("weather", place="北京")
    model.will_say("Sorry.")
    await group.ana.asks("weather?")

    assert advice in model.requests[1].last
    assert "failed" in caplog.text
    assert KEY not in model.requests[1].text + caplog.text


@pytest.mark.env(KIBITZ_WEATHER="amap")
async def test_a_broken_connection_does_not_give_away_the_key_in_the_url(group, weather, caplog):
    weather.hanging_up = True
    assert await group.ana.sends("/weather 北京") == "连不上 AMap，请稍后再试。"
    assert KEY not in caplog.text


@pytest.mark.parametrize(
    ("variables", "fix"),
    [
        ({"KIBITZ_WEATHER": "bbc"}, "KIBITZ_WEATHER is wrong: use any of amap, juhe, open_meteo."),
        ({"KIBITZ_WEATHER": "amap"}, "KIBITZ_WEATHER lists amap, so set KIBITZ_AMAP_KEY."),
        ({"KIBITZ_WEATHER": "open-meteo，juhe"}, "KIBITZ_WEATHER lists juhe, so set KIBITZ_JUHE_KEY."),
        ({"KIBITZ_SEARCH": "ddgs,searxng"}, "KIBITZ_SEARCH lists searxng, so set KIBITZ_SEARXNG_URL."),
        ({"KIBITZ_SEARXNG_URL": "search.example"}, "KIBITZ_SEARXNG_URL is wrong: it must start with http"),
    ],
)
def test_a_wrong_setting_is_named_with_its_fix(variables, fix):
    with pytest.raises(ConfigurationError, match=fix):
        load_settings(variables)
