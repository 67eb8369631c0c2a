"""SearXNG, SearchApi, Tavily and Brave on one port. `env` points at all four, and SearXNG is the one used.

search.knows("Beijing IT", ("Baidu", "https://example.org/baidu", "Baidu is in Haidian."))
"""

import html

from aiohttp import web

from tests.standins.service import KEY, ServiceStandIn


class SearchStandIn(ServiceStandIn):
    def __init__(self):
        super().__init__()
        self.queries = []
        self.otherwise = [("An example page", "https://example.org/page", "Some words from the page.")]
        self._known = {}

    @property
    def env(self):
        names = ("SEARCHAPI", "TAVILY", "BRAVE")
        urls = {f"KIBITZ_{name}_URL": self.url for name in ("SEARXNG", *names)}
        return urls | {f"KIBITZ_{name}_KEY": KEY for name in names}

    def knows(self, words, *pages):
        """A query that holds `words` finds these pages, each a title, a URL and a snippet."""
        self._known[words.lower()] = pages

    def routes(self):
        return [
            web.get("/search", self._searxng),
            web.get("/api/v1/search", self._searchapi),
            web.post("/search", self._tavily),
            web.get("/res/v1/web/search", self._brave),
        ]

    def _find(self, query, *fields):
        self.queries.append(query)
        pages = next(
            (pages for words, pages in self._known.items() if words in query.lower()), self.otherwise
        )
        return [dict(zip(fields, page, strict=True)) for page in pages]

    async def _searxng(self, request):
        if request.query.get("format") != "json":
            return web.Response(text="<html></html>", content_type="text/html")
        results = self._find(request.query["q"], "title", "url", "content")
        return web.json_response({"results": results, "unresponsive_engines": []})

    async def _searchapi(self, request):
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return web.json_response({"error": "Invalid API key."}, status=401)
        results = self._find(request.query["q"], "title", "link", "snippet")
        return web.json_response({"organic_results": results} if results else {"error": "No results."})

    async def _tavily(self, request):
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return web.json_response({"detail": {"error": "Unauthorized"}}, status=401)
        return web.json_response(
            {"results": self._find((await request.json())["query"], "title", "url", "content")}
        )

    async def _brave(self, request):
        if request.headers.get("X-Subscription-Token") != KEY:
            return web.json_response({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, status=422)
        results = self._find(request.query["q"], "title", "url", "description")
        for each in results:
            each["description"] = f"<strong>{html.escape(each['description'])}</strong>"
        return web.json_response({"type": "search"} | ({"web": {"results": results}} if results else {}))
