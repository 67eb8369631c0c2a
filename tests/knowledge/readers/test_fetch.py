import asyncio
import gzip
import socket
from ipaddress import ip_address

import pytest
from aiohttp import web

from knowledge import fetch
from knowledge.errors import KnowledgeError
from knowledge.fetch import Download, Fetcher, is_public
from knowledge.readers import limits
from tests.standins.server import serve

NAMES = {"site.test": ["127.0.0.1"], "inner.test": ["10.0.0.5"], "mixed.test": ["127.0.0.1", "10.0.0.5"]}


async def resolve(host):
    return NAMES.get(host, [])


@pytest.fixture(autouse=True)
def connections(monkeypatch):
    """The ports that may be dialled. Were a guard to fail, nothing else would be."""
    ports = set()
    connect = socket.socket.connect

    def dial(self, address):
        if address[0] != "127.0.0.1" or address[1] not in ports:
            pytest.fail(f"tried to connect to {address}")
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", dial)
    return ports


@pytest.fixture
async def get(connections):
    """Fetch a path from a site that the fetcher takes for public."""

    async def respond(request):
        headers = {name: value for name, value in request.query.items() if name != "status"}
        body = b"Hello"
        if "Content-Encoding" in headers:
            body = gzip.compress(bytes(2 * limits.MEGABYTE))
        if request.path == "/silent":
            await asyncio.Event().wait()
        status = int(request.query.get("status", 302 if "Location" in headers else 200))
        return web.Response(body=body, status=status, headers=headers, content_type="text/plain")

    app = web.Application()
    app.router.add_get("/{path:.*}", respond)
    fetcher = Fetcher(resolve, allowed=lambda address: str(address) == "127.0.0.1")
    async with serve(app) as url:
        connections.add(int(url.rpartition(":")[2]))
        yield lambda path: fetcher.get(url.replace("127.0.0.1", "site.test") + path)
    await fetcher.close()


async def test_a_redirect_is_followed_to_the_file(get):
    download = await get("/old?Location=/docs/规则.txt")
    assert download == Download(download.url, "规则.txt", "text/plain", b"Hello")
    assert download.url.endswith("/docs/%E8%A7%84%E5%88%99.txt")


async def test_a_download_is_named_as_the_server_offers_or_after_the_site(get):
    assert (await get("/export?Content-Disposition=attachment%3B filename=faq.csv")).name == "faq.csv"
    assert (await get("/")).name == "site.test"


@pytest.mark.parametrize(
    ("path", "key"),
    [
        ("/?Location=http://inner.test/", "fetch.not_public"),
        ("/?Location=http://mixed.test/", "fetch.not_public"),
        ("/?Location=//10.0.0.5/", "fetch.not_public"),
        ("/?Location=ftp://site.test/", "fetch.bad_url"),
        ("/?Location=http://unknown.test/", "fetch.unreachable"),
        ("/?Location=%23again", "fetch.redirects"),
        ("/?status=403", "fetch.forbidden"),
        ("/?status=500", "fetch.status"),
        ("/?Content-Encoding=gzip", "reading.too_large"),
    ],
)
async def test_a_failed_download_names_its_cause(get, monkeypatch, path, key):
    monkeypatch.setattr(limits, "FILE_MEGABYTES", 1)
    with pytest.raises(KnowledgeError, match=key):
        await get(path)


async def test_a_site_that_never_answers_is_given_up_on(get, monkeypatch):
    monkeypatch.setattr(fetch, "SECONDS", 0.05)
    with pytest.raises(KnowledgeError, match="too_slow"):
        await get("/silent")


@pytest.mark.parametrize(
    "host",
    [
        *("site.test", "inner.test", "public.test@inner.test", "127.0.0.1", "127.0.0.1.", "127.1", "0"),
        *("2130706433", "0x7f000001", "0177.0.0.1", "１２７。０。０。１", "192.168.1.1", "169.254.1.1"),
        *("100.64.0.1", "224.0.0.1", "[::1]", "[::]", "[::ffff:127.0.0.1]", "[::127.0.0.1]", "[fd00::1]"),
        *("[fe80::1%25eth0]", "[64:ff9b::10.0.0.5]", "[2002:a00:5::]"),
    ],
)
async def test_no_spelling_of_a_private_address_is_opened(host):
    fetcher = Fetcher(resolve)
    with pytest.raises(KnowledgeError, match="not_public"):
        await fetcher.get(f"http://{host}/")
    await fetcher.close()


@pytest.mark.parametrize(
    "url", ["file:///notes.txt", "site.test", "http://", "http://[x", "http://1.2.3.4.5"]
)
async def test_what_is_not_a_web_address_is_refused(url):
    fetcher = Fetcher(resolve)
    with pytest.raises(KnowledgeError, match="bad_url"):
        await fetcher.get(url)
    await fetcher.close()


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"])
def test_ordinary_addresses_are_public(address):
    assert is_public(ip_address(address))
