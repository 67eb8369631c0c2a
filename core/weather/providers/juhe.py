"""Juhe (聚合数据): Chinese cities, for five days. It takes a bare name, and tells no region."""

from datetime import date

from core.context import Context
from core.model.messages import Json
from core.refusal import RefusalError
from core.services import ServiceError, Trouble, request_json
from core.weather.chinese import conditions, figure, require_chinese
from core.weather.report import Day, Now, Report

NAME = "Juhe"

_NO_SUCH_CITY = (207301, 207302)
_TROUBLES: dict[int, Trouble] = {
    **dict.fromkeys((10001, 10002, 10003, 10004, 10005, 10008, 10009), "key"),
    **dict.fromkeys((10011, 10012, 10013), "quota"),
}


async def forecast(ctx: Context, place: str) -> Report:
    require_chinese(place)
    params = {"city": place.removesuffix("市"), "key": ctx.settings.juhe_key.get_secret_value()}
    reply = await request_json(ctx, f"{ctx.settings.juhe_url}/simpleWeather/query", params=params)
    if (code := int(reply["error_code"])) in _NO_SUCH_CITY:
        raise RefusalError("weather.not_found", place=place)
    if code:
        raise ServiceError(_TROUBLES.get(code, "broken"), code)
    result, live = reply["result"], reply["result"]["realtime"]
    now = Now(conditions(live["info"]), figure(live["temperature"]), figure(live["humidity"]))
    days = list(map(_day, result["future"]))
    return Report(f"{result['city']}, 中国", now, days, NAME, "https://www.juhe.cn/")


def _day(day: Json) -> Day:
    low, _, high = day["temperature"].partition("/")
    return Day(date.fromisoformat(day["date"]), conditions(day["weather"]), figure(low), figure(high))
