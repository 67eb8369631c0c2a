"""The way to one server: a child process, or streamable HTTP."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Iterator
from typing import Any, TextIO

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from core.mcp.config import ServerConfig

KEPT_BYTES = 4096


@contextlib.asynccontextmanager
async def transport(config: ServerConfig, timeout: float, complaints: bytearray) -> AsyncIterator[Any]:
    """`complaints` is left holding the end of a child's standard error, or the last HTTP refusal."""
    if config.url:

        async def note_refusal(response: httpx2.Response) -> None:
            if response.is_error and response.request.method == "POST":
                complaints[:] = f"HTTP {response.status_code}".encode()

        async with (
            httpx2.AsyncClient(
                headers=config.headers,
                timeout=httpx2.Timeout(timeout, read=None),  # Each request has the session's own limit.
                event_hooks={"response": [note_refusal]},
            ) as http,
            streamable_http_client(config.url, http_client=http, keep_open_on_network_error=True) as streams,
        ):
            yield streams
    else:
        # The SDK gives a child only HOME, PATH and the like, so none of kibitz's secrets.
        child = StdioServerParameters(
            command=config.command, args=config.args, env=config.env, cwd=config.cwd
        )
        with _tail_into(complaints) as errors:
            async with stdio_client(child, errors) as streams:
                yield streams


@contextlib.contextmanager
def _tail_into(tail: bytearray) -> Iterator[TextIO]:
    """A pipe that keeps its last bytes. Servers log their arguments, which must stay out of our log."""
    loop = asyncio.get_running_loop()
    reading, writing = os.pipe()
    os.set_blocking(reading, False)

    def read() -> None:
        with contextlib.suppress(BlockingIOError):
            tail[:] = (tail + os.read(reading, 1 << 16))[-KEPT_BYTES:]

    loop.add_reader(reading, read)
    with os.fdopen(writing, "w") as pipe:
        try:
            yield pipe
        finally:
            loop.remove_reader(reading)
            read()
            os.close(reading)
