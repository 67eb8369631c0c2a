"""SearXNG: a metasearch server of one's own."""

from core.context import Context
from core.services import ServiceError, request_json
from core.websearch.results import Result, results_from

NAME = "SearXNG"


async def search(ctx: Context, query: str) -> list[Result]:
    url = f"{ctx.settings.searxng_url.removesuffix('/search')}/search"
    # It takes "!!" as an order to redirect to another site, which no chat may give.
    words = " ".join(word.lstrip("!") for word in query.split()).strip()
    reply = await request_json(ctx, url, {403: "no_json"}, params={"q": words, "format": "json"})
    if not reply["results"] and reply.get("unresponsive_engines"):
        raise ServiceError("broken", "its engines did not respond")
    return results_from(reply["results"], url="url", snippet="content")
