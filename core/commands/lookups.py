"""Tools that people call themselves, with no model."""

import contextlib
from collections.abc import Iterator

from core.command import command
from core.context import Context, Exchange
from core.errors import UserError
from core.markdown import code, link, plain, shorten
from core.refusal import RefusalError
from core.sources import Source


@command("weather")
async def weather(ctx: Context, place: str) -> str:
    """Show the weather and forecast for a place."""
    from core.weather.report import describe, weather_in

    with _using(ctx, "weather"):
        report = await weather_in(ctx, place)
    lines = describe(ctx, report)
    source = Source(report.source, report.source_url)
    ctx.exchange = Exchange(f"/weather {place}", "\n".join([report.place, *lines]), (source,))
    notes = [ctx.say("weather.credit", source=link(source.title, source.url))]
    if report.namesakes:
        notes.insert(0, ctx.say("weather.namesakes", others=plain("; ".join(report.namesakes))))
    return "\n\n".join(
        [f"**{plain(report.place)}**", "\n".join(f"- {plain(line)}" for line in lines), *notes]
    )


@command("search")
async def search(ctx: Context, query: str) -> str:
    """Search the web."""
    from core.websearch.results import search_web

    with _using(ctx, "web_search"):
        results = await search_web(ctx, query)
    text = "\n".join(
        f"{number}. {link(each.title, each.url)}  \n   {plain(shorten(each.snippet, 200))}"
        for number, each in enumerate(results, 1)
    )
    ctx.exchange = Exchange(f"/search {query}", text, tuple(Source(each.title, each.url) for each in results))
    return text


@command("calc")
async def calc(ctx: Context, expression: str) -> str:
    """Work out a sum, such as 15% of 80."""
    from core.maths import calculate

    with _using(ctx, "calculate"):
        result = calculate(expression)
    ctx.exchange = Exchange(f"/calc {expression}", f"{expression} {result}")
    return f"{code(expression)} {result}"


@contextlib.contextmanager
def _using(ctx: Context, tool: str) -> Iterator[None]:
    if tool in ctx.preferences.tools_off:
        raise UserError(ctx.say("service.switched_off", tool=tool))
    try:
        yield
    except RefusalError as refusal:
        raise UserError(plain(refusal.words(ctx.language))) from None
