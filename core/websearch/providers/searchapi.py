"""SearchApi: Google's results."""

from core.context import Context
from core.services import request_json
from core.websearch.results import Result, results_from

NAME = "SearchApi"


async def search(ctx: Context, query: str) -> list[Result]:
    reply = await request_json(
        ctx,
        f"{ctx.settings.searchapi_url}/api/v1/search",
        params={"engine": "google", "q": query},
        headers={"Authorization": f"Bearer {ctx.settings.searchapi_key.get_secret_value()}"},
    )
    return results_from(reply.get("organic_results", []), url="link", snippet="snippet")
