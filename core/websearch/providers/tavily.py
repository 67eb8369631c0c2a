"""Tavily: search made for models."""

from core.context import Context
from core.services import request_json
from core.websearch.results import MOST_RESULTS, Result, results_from

NAME = "Tavily"


async def search(ctx: Context, query: str) -> list[Result]:
    reply = await request_json(
        ctx,
        f"{ctx.settings.tavily_url}/search",
        {432: "quota", 433: "quota"},  # The plan's limit, and the limit on paying as you go.
        json={"query": query, "max_results": MOST_RESULTS},
        headers={"Authorization": f"Bearer {ctx.settings.tavily_key.get_secret_value()}"},
    )
    return results_from(reply["results"], url="url", snippet="content")
