"""Downloading what a URL points at, from public addresses only."""

import asyncio
import ipaddress
import socket
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from knowledge.errors import KnowledgeError
from knowledge.readers.limits import check_size

if TYPE_CHECKING:
    from aiohttp import ClientResponse, ClientSession
    from aiohttp.abc import ResolveResult
    from yarl import URL

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Resolver = Callable[[str], Awaitable[Sequence[str]]]  # A host name's addresses.

SECONDS = 60
SILENT_SECONDS = 15
REDIRECTS = 8
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; kibitz)", "Accept": "text/html, */*;q=0.8"}
_GLOBAL_UNICAST = ipaddress.IPv6Network("2000::/3")
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")
# Python counts these as global: protocol assignments, and Azure's address for its own machines.
_INTERNAL = (ipaddress.IPv4Network("192.0.0.0/24"), ipaddress.IPv4Network("168.63.129.16/32"))


@dataclass(frozen=True, slots=True)
class Download:
    url: str  # After redirects.
    name: str
    media_type: str
    data: bytes


def is_public(address: Address) -> bool:
    if isinstance(address, ipaddress.IPv4Address):
        return address.is_global and not address.is_multicast and not any(address in net for net in _INTERNAL)
    if address in _NAT64:
        return is_public(ipaddress.IPv4Address(address.packed[-4:]))
    if carried := address.ipv4_mapped or address.sixtofour:
        return is_public(carried)
    return address in _GLOBAL_UNICAST and address.is_global


async def _system_resolver(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


class _Guard:
    """aiohttp's resolver, so that a connection goes to the very addresses that were checked."""

    def __init__(self, resolver: Resolver, allowed: Callable[[Address], bool]) -> None:
        self._resolver = resolver
        self._allowed = allowed

    def check(self, addresses: Sequence[Address]) -> None:
        if not all(map(self._allowed, addresses)):
            raise KnowledgeError("fetch.not_public")

    async def resolve(self, host: str, port: int = 0, family: int = 0) -> "list[ResolveResult]":
        addresses = [ipaddress.ip_address(address) for address in await self._resolver(host)]
        self.check(addresses)
        if not addresses:
            raise socket.gaierror
        return [
            {
                "hostname": host,
                "host": str(address),
                "port": port,
                "family": socket.AF_INET if address.version == 4 else socket.AF_INET6,
                "proto": 0,
                "flags": socket.AI_NUMERICHOST,
            }
            for address in addresses
        ]


class Fetcher:
    def __init__(
        self, resolver: Resolver | None = None, allowed: Callable[[Address], bool] = is_public
    ) -> None:
        self._guard = _Guard(resolver or _system_resolver, allowed)
        self._session: ClientSession | None = None

    async def get(self, url: str) -> Download:
        """Fails with a `KnowledgeError` that names the cause."""
        session = await self._open()
        import aiohttp
        from yarl import URL

        try:
            async with asyncio.timeout(SECONDS):
                target = URL(url.strip())
                for _ in range(REDIRECTS + 1):
                    async with session.get(self._checked(target), allow_redirects=False) as response:
                        if response.status // 100 != 3 or "Location" not in response.headers:
                            return await _download(response)
                        target = target.join(URL(response.headers["Location"]))
        except TimeoutError:
            raise KnowledgeError("fetch.too_slow") from None
        except aiohttp.ClientSSLError:
            raise KnowledgeError("fetch.certificate") from None
        except ValueError:
            raise KnowledgeError("fetch.bad_url") from None
        except (aiohttp.ClientError, OSError):
            raise KnowledgeError("fetch.unreachable") from None
        raise KnowledgeError("fetch.redirects")

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

    async def _open(self) -> "ClientSession":
        await asyncio.to_thread(__import__, "aiohttp")  # The first import would hold up the loop.
        import aiohttp

        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=self._guard, limit=20),  # type: ignore[arg-type]
            cookie_jar=aiohttp.DummyCookieJar(),  # Chats share this session.
            timeout=aiohttp.ClientTimeout(sock_connect=SILENT_SECONDS, sock_read=SILENT_SECONDS),
            headers=_HEADERS,
        )
        return self._session

    def _checked(self, url: "URL") -> "URL":
        """aiohttp asks no resolver about a host that looks like an address, so those are checked here."""
        if url.scheme not in ("http", "https") or not url.raw_host:
            raise KnowledgeError("fetch.bad_url")
        if address := _literal(url.raw_host):
            self._guard.check([address])
            return url.with_host(str(address))
        return url


def _literal(host: str) -> Address | None:
    """The address that a host spells, also as 127.1, 0x7f000001 or 0177.0.0.1."""
    if ":" in host:
        return ipaddress.IPv6Address(host)
    try:
        return ipaddress.IPv4Address(socket.inet_aton(host.rstrip(".")))
    except OSError:
        if host.replace(".", "").isdigit():
            raise KnowledgeError("fetch.bad_url") from None
        return None


async def _download(response: "ClientResponse") -> Download:
    if response.status // 100 != 2:
        key = "fetch.forbidden" if response.status in (401, 403) else "fetch.status"
        raise KnowledgeError(key, status=response.status)
    check_size(response.content_length or 0)
    data = bytearray()
    async for chunk in response.content.iter_any():  # Already decompressed.
        data += chunk
        check_size(len(data))
    offered = response.content_disposition and response.content_disposition.filename
    name = offered or next((part for part in reversed(response.url.parts[1:]) if part), response.url.host)
    return Download(str(response.url.with_user(None)), name or "", response.content_type, bytes(data))
