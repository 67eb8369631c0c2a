"""Open-Meteo: the whole world, with no key."""

import asyncio
from datetime import date

from core.context import Context
from core.language import DEFAULT, written_in
from core.model.messages import Json
from core.refusal import RefusalError
from core.services import request_json
from core.weather.places import full_name, is_called, lies_in, readings, spellings
from core.weather.report import Day, Now, Report

NAME = "Open-Meteo"

DAYS = 8  # Even from a Sunday, this reaches the end of the next weekend.
CURRENT = "weather_code,temperature_2m,relative_humidity_2m,apparent_temperature,wind_speed_10m"
DAILY = "weather_code,temperature_2m_min,temperature_2m_max,precipitation_probability_max"
_AREAS = ("admin4", "admin3", "admin2", "admin1", "country", "country_code")
_WMO_CODES = {
    "clear": (0,),
    "mainly_clear": (1,),
    "partly_cloudy": (2,),
    "overcast": (3,),
    "fog": (45, 48),
    "drizzle": (51, 53, 55),
    "freezing_rain": (56, 57, 66, 67),
    "light_rain": (61,),
    "rain": (63,),
    "heavy_rain": (65,),
    "light_snow": (71, 77),
    "snow": (73,),
    "heavy_snow": (75,),
    "showers": (80, 81),
    "heavy_showers": (82,),
    "snow_showers": (85, 86),
    "thunderstorm": (95,),
    "hail": (96, 99),
}


async def forecast(ctx: Context, place: str) -> Report:
    best, *others = await _locate(ctx, place)
    params = {"latitude": best["latitude"], "longitude": best["longitude"], "timezone": "auto"}
    params |= {"current": CURRENT, "daily": DAILY, "forecast_days": DAYS}
    reply = await request_json(ctx, f"{ctx.settings.open_meteo_url}/v1/forecast", params=params)
    code, *figures = (reply["current"].get(name) for name in CURRENT.split(","))
    columns = (reply["daily"][name] for name in ("time", *DAILY.split(",")))
    days = [
        Day(date.fromisoformat(day), _conditions(code), *figures)
        for day, code, *figures in zip(*columns, strict=True)
    ]
    now = Now(_conditions(code), *figures)
    return Report(_name(best), now, days, NAME, "https://open-meteo.com/", tuple(map(_name, others)))


async def _locate(ctx: Context, place: str) -> list[Json]:
    """The likeliest place, then up to three that are nearly as likely."""
    elsewhere: list[Json] = []
    for name, region in readings(place):
        found = await _named(ctx, name)
        if inside := [each for each in found if lies_in(region, [each.get(area, "") for area in _AREAS])]:
            return [each for each in inside[:4] if _weight(each, name) * 5 >= _weight(inside[0], name)]
        elsewhere = elsewhere or found
    if elsewhere:
        raise RefusalError("weather.only_elsewhere", place=place, others="; ".join(map(_name, elsewhere[:3])))
    raise RefusalError("weather.not_found", place=place)


async def _named(ctx: Context, name: str) -> list[Json]:
    url = f"{ctx.settings.open_meteo_geocoding_url}/v1/search"
    params = {"count": 100, "language": written_in(name) or DEFAULT}  # The language picks the index too.
    replies = await asyncio.gather(
        *(request_json(ctx, url, params={"name": each, **params}) for each in spellings(name))
    )
    found = {each["id"]: each for reply in replies for each in reply.get("results", [])}
    return sorted(found.values(), key=lambda each: -_weight(each, name))


def _weight(place: Json, name: str) -> int:
    """Other names match too: by their start, which is seldom meant, or as Bombay does Mumbai."""
    return int(place.get("population", 1)) * (20 if is_called(place["name"], name) else 1)


def _name(place: Json) -> str:
    # In China the second level is the city, which is what tells districts of one name apart.
    city = place.get("admin2", "") if place.get("country_code") == "CN" else ""
    return full_name(place["name"], city, place.get("admin1", ""), place.get("country", ""))


def _conditions(code: int | None) -> tuple[str, ...]:
    return tuple(name for name, codes in _WMO_CODES.items() if code in codes)
