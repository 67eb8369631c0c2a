"""Search results, the same from every provider."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from core.context import Context
from core.markdown import shorten
from core.model.messages import Json
from core.refusal import RefusalError
from core.services import first_answer

MOST_RESULTS = 5
LONGEST_QUERY = 400  # What Tavily and Brave take.
LONGEST_TITLE = 100
LONGEST_SNIPPET = 400


@dataclass(frozen=True, slots=True)
class Result:
    title: str
    url: str
    snippet: str


def results_from(rows: Iterable[Json], *, url: str, snippet: str) -> list[Result]:
    """`url` and `snippet` are the provider's names for those fields."""
    return [Result(row.get("title") or "", row.get(url) or "", row.get(snippet) or "") for row in rows]


async def search_web(ctx: Context, query: str) -> list[Result]:
    query = " ".join(query.split())
    if not 0 < len(query) <= LONGEST_QUERY:
        raise RefusalError("search.which_words", most=LONGEST_QUERY)

    async def ask(provider: Any) -> list[Result]:
        pages: dict[str, Result] = {}
        for each in await provider.search(ctx, query):
            if each.url.startswith(("http://", "https://")):
                title = shorten(each.title or each.url, LONGEST_TITLE)
                pages.setdefault(each.url, Result(title, each.url, shorten(each.snippet, LONGEST_SNIPPET)))
        if not pages:
            raise RefusalError("search.nothing")
        return list(pages.values())[:MOST_RESULTS]

    return await first_answer("core.websearch", ctx.settings.search_providers, ask)
