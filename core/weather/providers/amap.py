"""AMap (高德): China, down to the district, for four days."""

import asyncio
from datetime import date

from core.context import Context
from core.model.messages import Json
from core.refusal import RefusalError
from core.services import ServiceError, Trouble, request_json
from core.weather.chinese import conditions, figure, require_chinese
from core.weather.places import full_name
from core.weather.report import Day, Now, Report

NAME = "AMap"

# Its geocoder also finds shops and streets, so that 巴黎 would be somewhere in China.
_LEVELS = ("省", "市", "区县", "开发区", "乡镇")
_NO_SUCH_ADDRESS = "30001"
_TROUBLES: dict[str, Trouble] = {
    **dict.fromkeys(("10001", "10002", "10005", "10006", "10007", "10008", "10009", "10012", "10013"), "key"),
    **dict.fromkeys(("10003", "10004", "10010", "10014", "10019", "10020", "10021", "10044"), "quota"),
}


async def forecast(ctx: Context, place: str) -> Report:
    require_chinese(place)
    found = (await _get(ctx, "geocode/geo", address=place)).get("geocodes", [])
    if not (areas := [each for each in found if each["level"] in _LEVELS]):
        raise RefusalError("weather.not_found", place=place)
    adcode = areas[0]["adcode"]
    present, coming = await asyncio.gather(
        *(_get(ctx, "weather/weatherInfo", city=adcode, extensions=part) for part in ("base", "all"))
    )
    if not (live := next(iter(present.get("lives", [])), None)):
        raise RefusalError("weather.not_found", place=place)
    now = Now(conditions(live["weather"]), figure(live["temperature"]), figure(live["humidity"]))
    days = [
        Day(
            date.fromisoformat(cast["date"]),
            conditions(cast["dayweather"], cast["nightweather"]),
            figure(cast["nighttemp"]),
            figure(cast["daytemp"]),
        )
        for cast in coming["forecasts"][0]["casts"]
    ]
    name, *namesakes = dict.fromkeys(map(_name, areas[:4]))
    return Report(name, now, days, NAME, "https://www.amap.com/", tuple(namesakes))


async def _get(ctx: Context, path: str, **params: str) -> Json:
    params["key"] = ctx.settings.amap_key.get_secret_value()
    reply: Json = await request_json(ctx, f"{ctx.settings.amap_url}/v3/{path}", params=params)
    if reply["status"] != "1" and reply["infocode"] != _NO_SUCH_ADDRESS:
        raise ServiceError(_TROUBLES.get(reply["infocode"], "broken"), int(reply["infocode"]))
    return reply


def _name(area: Json) -> str:
    return full_name(*(area.get(level) or "" for level in ("district", "city", "province", "country")))
