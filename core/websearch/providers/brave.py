"""Brave Search."""

import html
import re

from core.context import Context
from core.services import request_json
from core.websearch.results import MOST_RESULTS, Result, results_from

NAME = "Brave Search"

MOST_WORDS = 50


async def search(ctx: Context, query: str) -> list[Result]:
    reply = await request_json(
        ctx,
        f"{ctx.settings.brave_url}/res/v1/web/search",
        {422: "key"},  # Also its status for a query that is too long, which this one cannot be.
        params={"q": " ".join(query.split()[:MOST_WORDS]), "count": MOST_RESULTS},
        headers={
            "Accept": "application/json",
            "X-Subscription-Token": ctx.settings.brave_key.get_secret_value(),
        },
    )
    found = results_from(reply.get("web", {}).get("results", []), url="url", snippet="description")
    return [Result(_text(each.title), each.url, _text(each.snippet)) for each in found]


def _text(markup: str) -> str:
    return html.unescape(re.sub(r"</?strong>", "", markup))
