"""Searching the web and reading its pages."""

from core.context import Context
from core.markdown import shorten
from core.services import ALL_PROVIDERS_SECONDS
from core.tool import tool

LONGEST_PAGE = 6000  # Characters.


@tool(timeout=ALL_PROVIDERS_SECONDS, any_url=True)
async def web_search(ctx: Context, query: str) -> str:
    """Search the web for facts and news."""
    from core.websearch.results import search_web

    return "\n\n".join(
        ctx.sources.add(each.title, each.url, each.snippet) for each in await search_web(ctx, query)
    )


@tool(timeout=45)
async def read_page(ctx: Context, url: str) -> str:
    """Read a web page."""
    from knowledge.readers import read_file

    download = await ctx.agent.fetcher.get(url if "://" in url else f"https://{url.strip()}")
    document = await read_file(download.name, download.data, download.media_type)
    text = ""
    for section in document.sections:
        text += "".join(f"## {heading}\n" for heading in section.headings[-1:]) + f"{section.text}\n\n"
        if len(text) > LONGEST_PAGE:
            text = f"{text[:LONGEST_PAGE]}\n[The rest of the page was cut.]"
            break
    return ctx.sources.add(shorten(document.title or download.url, 100), download.url, text.strip())
