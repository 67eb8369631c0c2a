"""A weather report, the same from every provider."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date

from core.context import Context
from core.language import catalogue
from core.refusal import RefusalError
from core.services import first_answer

LONGEST_PLACE = 80

_AROUND_A_PLACE = re.compile(
    r"^(?:(?-i:in |for )|[今明后]天)"
    r"|(?:,? (?:now|today|tomorrow|weather|forecast)|的?[今明后]天|的?天气(?:预报)?)+$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Now:
    conditions: tuple[str, ...]  # Names from the catalogue's `conditions`, or else the provider's own words.
    celsius: float | None
    humidity: float | None
    feels_like: float | None = None
    wind_kmh: float | None = None


@dataclass(frozen=True, slots=True)
class Day:
    date: date
    conditions: tuple[str, ...]  # One after another.
    low: float | None
    high: float | None
    precipitation_chance: float | None = None


@dataclass(frozen=True, slots=True)
class Report:
    place: str  # With its region and country.
    now: Now
    days: list[Day]  # From the place's own today.
    source: str
    source_url: str
    namesakes: tuple[str, ...] = ()  # Other places that may have been meant.


async def weather_in(ctx: Context, place: str) -> Report:
    place = " ".join(unicodedata.normalize("NFKC", place).split()).strip(" ?!.。,\"'“”")
    if not 0 < len(place) <= LONGEST_PLACE:
        raise RefusalError("weather.which_place")
    place = _AROUND_A_PLACE.sub("", place).strip() or place
    providers = ctx.settings.weather_providers
    report: Report = await first_answer("core.weather", providers, lambda each: each.forecast(ctx, place))
    return report


def describe(ctx: Context, report: Report) -> list[str]:
    """Lines of plain text: now, then each day."""
    now = report.now
    figures = _figures(
        ctx, celsius=now.celsius, feels_like=now.feels_like, humidity=now.humidity, wind=now.wind_kmh
    )
    lines = [_line(ctx, ctx.say("weather.now"), now.conditions, figures)]
    for day in report.days:
        label = f"{ctx.say('calendar.weekdays').split()[day.date.weekday()]} {day.date}"
        if near := {0: "weather.today", 1: "weather.tomorrow"}.get((day.date - report.days[0].date).days):
            label = ctx.say(near, day=label)
        figures = _figures(ctx, low=day.low, high=day.high, precipitation=day.precipitation_chance)
        lines.append(_line(ctx, label, day.conditions, figures))
    return lines


def _figures(ctx: Context, **figures: float | None) -> list[str]:
    return [ctx.say(f"weather.{name}", n=round(n)) for name, n in figures.items() if n is not None]


def _line(ctx: Context, label: str, conditions: tuple[str, ...], figures: list[str]) -> str:
    names = (
        ctx.say(f"conditions.{name}") if f"conditions.{name}" in catalogue("en") else name
        for name in dict.fromkeys(conditions)
    )
    facts = filter(None, [ctx.say("weather.then").join(names), *figures])
    return ctx.say("weather.line", label=label, facts=ctx.say("weather.comma").join(facts) or "?")
