"""The weather, now and for the days ahead."""

from core.context import Context
from core.services import ALL_PROVIDERS_SECONDS
from core.tool import tool


@tool(timeout=ALL_PROVIDERS_SECONDS, any_url=True)
async def weather(ctx: Context, place: str) -> str:
    """Weather now and 7-day forecast for a place, e.g. Austin, Texas"""
    from core.weather.report import describe, weather_in

    report = await weather_in(ctx, place)
    lines = [report.place, *describe(ctx, report)]
    if report.namesakes:
        lines.append(ctx.say("weather.namesakes", others="; ".join(report.namesakes)))
    return ctx.sources.add(report.source, report.source_url, "\n".join(lines), credited=True)
