"""Each search provider's replies and failures, and trying several in turn."""

import threading

import pytest
from ddgs.exceptions import DDGSException, TimeoutException

from core import services
from core.websearch.providers import ddgs

pytestmark = pytest.mark.only("telegram")

PROVIDERS = ["searxng", "searchapi", "tavily", "brave"]


@pytest.fixture(autouse=True)
def client(monkeypatch):
    """In place of ddgs's own, which cannot be pointed at another server."""

    class Client:
        outcome = ({"title": "From ddgs", "href": "https://example.org/d", "body": "Words."},)
        thread = None

        def text(self, query, **options):
            Client.thread = threading.current_thread()
            if isinstance(self.outcome, Exception):
                raise self.outcome
            return self.outcome

    monkeypatch.setattr(ddgs, "DDGS", Client)
    return Client


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_provider_finds_pages_or_says_that_there_are_none(bot, group, search, provider):
    await bot.restart(KIBITZ_SEARCH=provider)
    search.knows("r&d 北京", ("Labs", "https://example.org/labs", "R&D in <b> tags"))
    search.otherwise = []

    assert (await group.ana.sends("/search R&D 北京")).split() == ["1.", "Labs", "R&D", "in", "<b>", "tags"]
    assert group.last.links == ["https://example.org/labs"]
    assert "found nothing" in await group.ana.sends("/search xyzzy")


@pytest.mark.parametrize("provider", PROVIDERS[1:])
async def test_a_wrong_key_is_named_but_not_shown(bot, group, caplog, provider):
    await bot.restart(KIBITZ_SEARCH=provider, **{f"KIBITZ_{provider.upper()}_KEY": "wrong-key-123"})
    reply = await group.ana.sends("/search trains")
    assert "rejected this bot's key" in reply
    assert "wrong-key-123" not in reply + caplog.text


@pytest.mark.parametrize(
    ("provider", "body", "status", "advice"),
    [
        ("searxng", "<h1>Forbidden</h1>", 403, "add json to search.formats"),
        ("searxng", "Too Many Requests", 429, "quota or rate limit"),
        ("searxng", {"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}, 200, "with an error"),
        ("searchapi", {"error": "No searches left."}, 429, "quota or rate limit"),
        ("tavily", {"detail": {"error": "Over the plan's limit."}}, 432, "quota or rate limit"),
        ("brave", {"error": {"code": "RATE_LIMITED"}}, 429, "quota or rate limit"),
        ("brave", ["unexpected"], 200, "with an error"),
    ],
)
async def test_a_failure_is_put_into_words(bot, group, search, provider, body, status, advice):
    await bot.restart(KIBITZ_SEARCH=provider)
    search.will_respond(body, status)
    assert advice in await group.ana.sends("/search trains")


@pytest.mark.env(KIBITZ_SEARCH="Tavily, brave, ddgs")
async def test_the_next_provider_is_tried_after_a_failure_or_no_results(group, search):
    assert "An example page" in await group.ana.sends("/search trains")
    search.will_respond({}, 500)
    search.otherwise = []

    assert "From ddgs" in await group.ana.sends("/search trains")
    assert [call.path for call in search.requests] == ["/search", "/search", "/res/v1/web/search"]


async def test_a_silent_provider_is_given_up_on(group, search, monkeypatch):
    monkeypatch.setattr(services, "PROVIDER_SECONDS", 0.01)
    search.hold()
    assert "SearXNG took too long" in await group.ana.sends("/search trains")


async def test_queries_for_ones_own_searxng_go_nowhere_else(group, search, client):
    search.will_respond({}, 503)
    assert "SearXNG answered with an error" in await group.ana.sends("/search trains")
    assert client.thread is None

    await group.ana.sends("/search !! trains")
    assert search.queries == ["trains"]


async def test_results_are_few_distinct_and_on_the_web(group, search):
    urls = ["magnet:?xt=1", "https://example.org/0", *(f"https://example.org/{n}" for n in range(9))]
    search.otherwise = [("Page", url, None) for url in urls]
    await group.ana.sends("/search trains")
    assert group.last.links == [f"https://example.org/{n}" for n in range(5)]


@pytest.mark.env(KIBITZ_SEARXNG_URL="")
async def test_ddgs_is_the_default_and_runs_off_the_event_loop(group, client):
    assert "From ddgs" in await group.ana.sends("/search trains")
    assert client.thread is not threading.current_thread()

    for client.outcome, advice in [
        (DDGSException("No results found."), "found nothing"),
        (TimeoutException("timed out"), "took too long"),
        (DDGSException("ConnectError"), "could not be reached"),
    ]:
        assert advice in await group.ana.sends("/search trains")
