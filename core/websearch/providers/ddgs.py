"""ddgs: a library that reads several search engines' pages, with no key."""

import asyncio

from ddgs import DDGS
from ddgs.exceptions import DDGSException, TimeoutException

from core.context import Context
from core.services import ServiceError
from core.websearch.results import MOST_RESULTS, Result, results_from

NAME = "ddgs"


async def search(ctx: Context, query: str) -> list[Result]:
    region = "cn-zh" if ctx.language == "zh" else "us-en"
    try:
        rows = await asyncio.to_thread(lambda: DDGS().text(query, region=region, max_results=MOST_RESULTS))
    except TimeoutException:
        raise ServiceError("slow") from None
    except DDGSException as error:
        if str(error).startswith("No results"):
            return []
        raise ServiceError("unreachable") from None
    return results_from(rows, url="href", snippet="body")
