"""Single requests to one service, through the openai SDK."""

import asyncio
import contextlib
import json
import ssl
from collections.abc import AsyncIterator, Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from core.model.failures import ServiceError, described, retry_after
from core.model.messages import Json
from core.model.settings import Endpoint

if TYPE_CHECKING:
    from openai import AsyncOpenAI

# A pool looks over all its connections twice for each request, so many small pools beat one large one.
CALLS_PER_POOL = 8
CHUNKS_AT_ONCE = 200
CONNECT_SECONDS = 10
KEEP_ALIVE_SECONDS = 60


class Service:
    """Every failure is a `ServiceError` that holds no key."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._url = endpoint.provider.base_url
        self._key = endpoint.key.get_secret_value()
        self._timeout = timeout
        self._clients: list[AsyncOpenAI] = []
        self._free: list[AsyncOpenAI] = []  # Each client, once for every further call that it may carry.

    def prepare(self) -> None:
        """Have a client ready for the next call."""
        if self._free:
            return
        import httpx2
        import openai

        limits = httpx2.Limits(max_connections=None, keepalive_expiry=KEEP_ALIVE_SECONDS)
        client = openai.AsyncOpenAI(
            base_url=self._url,
            api_key=self._key or "none",  # The SDK insists on one.
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAsyncHttpxClient(verify=self._tls, limits=limits),
        )
        self._clients.append(client)
        self._free += [client] * CALLS_PER_POOL

    async def chat(self, body: Json, on_chunk: Callable[[Json], None]) -> None:
        import openai

        content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
        async with self._call() as (client, silence):
            # Plain dicts: the typed resources cost more to import and to run than all the rest of a turn.
            stream = await client.post(
                "/chat/completions",
                content=content,
                cast_to=object,
                stream=True,
                stream_cls=openai.AsyncStream[Any],
            )
            async with stream:
                if stream.response.headers.get("content-type", "").startswith("application/json"):
                    on_chunk(json.loads(await stream.response.aread()))
                    return
                chunks = 0
                async for chunk in stream:
                    chunks += 1
                    if chunks % CHUNKS_AT_ONCE == 0:  # Reading what is buffered lets nothing else run.
                        await asyncio.sleep(0)
                    silence.reschedule(asyncio.get_running_loop().time() + self._timeout)
                    on_chunk(chunk)

    async def has_vision(self, model: str) -> bool:
        """Asks Ollama's own API, which stands beside the compatible one."""
        async with self._call() as (client, _):
            url = f"{self._url.removesuffix('/v1')}/api/show"
            shown: Any = await client.post(url, body={"model": model}, cast_to=object)
            return "vision" in shown.get("capabilities", ["vision"])

    async def transcribe(self, model: str, name: str, data: bytes) -> str:
        async with self._call() as (client, _):
            heard: Any = await client.post(
                "/audio/transcriptions",
                body={"model": model},
                files=[("file", (name, data))],
                options={"headers": {"Content-Type": "multipart/form-data"}},
                cast_to=object,
            )
            if "error" in heard:
                raise ServiceError.inside_response(heard["error"])
            return str(heard["text"].strip())

    async def close(self) -> None:
        for client in self._clients:
            await client.close()

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        import httpx2

        if self._url.startswith("http://"):  # Trusts nobody, and saves the time to load certificates.
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return httpx2.create_ssl_context()

    @contextlib.asynccontextmanager
    async def _call(self) -> AsyncIterator[tuple["AsyncOpenAI", asyncio.Timeout]]:
        self.prepare()
        client = self._free.pop()
        try:
            # Not a read timeout, which the keep-alive comments of a stuck service would put off for ever.
            async with asyncio.timeout(self._timeout) as silence:
                yield client, silence
        except Exception as error:
            failure = self._explained(error)
            detail = str(failure).replace(self._key, "[key]") if len(self._key) > 6 else str(failure)
            failure.args = (" ".join(detail.split())[:500],)
            raise failure from None
        finally:
            self._free.append(client)

    def _explained(self, error: Exception) -> ServiceError:
        import httpx2
        import openai

        match error:
            case ServiceError():
                return error
            case TimeoutError():
                return ServiceError(0, f"no response for {self._timeout:g} seconds", silent=True)
            case openai.APIStatusError():
                detail = f"HTTP {error.status_code}: {described(error.body)}"
                return ServiceError(error.status_code, detail, retry_after(error.response.headers))
            case openai.APIConnectionError() | httpx2.HTTPError() | OSError():
                return ServiceError(0, f"the connection failed: {error.__cause__ or error!r}")
            case openai.APIError():
                return ServiceError.inside_response(error.body)
        return ServiceError(0, f"the response could not be read ({type(error).__name__})")
