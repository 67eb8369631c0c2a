"""One server, kept connected by a task of its own, as the SDK requires."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio
from mcp import Client, MCPError, RequestTimeoutError, types
from pydantic import ValidationError

from core.errors import ToolError
from core.mcp.config import ServerConfig
from core.mcp.transport import transport

log = logging.getLogger(__name__)
T = TypeVar("T")

MOST_PAGES = 100
CHECK_SECONDS = 300  # Also the longest pause between attempts to connect.
REFUSALS = (types.INVALID_REQUEST, types.METHOD_NOT_FOUND, types.INVALID_PARAMS)


class UnknownOutcomeError(Exception):
    """Not a `ToolError`, which would mean that nothing was done and that the call may be made again."""


class Connection:
    def __init__(
        self, name: str, config: ServerConfig, timeout: float, on_listed: Callable[["Connection"], None]
    ) -> None:
        self.name = name
        self.timeout = timeout
        self.tools: list[types.Tool] = []  # Kept while it is down, since a call is what brings it back.
        self.has_resources = False
        self.problem = ""
        self.settled = asyncio.Event()  # Clear while it is being connected or checked.
        self._config = config
        self._on_listed = on_listed
        self._client: Client | None = None
        self._wake = asyncio.Event()
        self._scope = anyio.CancelScope()  # Unlike `Task.cancel`, this lets the SDK finish ending a child.

    async def run(self) -> None:
        failures = 0
        with self._scope:
            while True:
                complaints = bytearray()
                try:
                    await self._hold(complaints)
                except Exception as error:
                    if self._client:
                        log.warning("MCP server %s was lost, and is being connected again.", self.name)
                        self._client, failures = None, 0
                        continue
                    self.problem = self._explained(error, complaints)
                if not failures:
                    log.warning("MCP server %s is unavailable: %s", self.name, self.problem)
                await self._rest(min(2**failures, CHECK_SECONDS))
                failures += 1

    def stop(self) -> None:
        self._scope.cancel()

    async def request(
        self, send: Callable[[Client], Awaitable[T]], repeatable: bool, retry: bool = True
    ) -> T:
        """A request that may have had an effect is never sent twice."""
        if not (self._client and repeatable):  # With only one try, first make sure that the server is there.
            self._check()
        await self.settled.wait()
        if not (client := self._client):
            raise ToolError(f"The {self.name} server is unavailable. Answer without it, and say so.")
        try:
            return await send(client)
        except (MCPError, ValidationError, RuntimeError) as error:
            # Servers report a lost session in too many ways to list, so any failure leads to a check.
            if client is self._client:
                self._check()
            if retry and repeatable and not isinstance(error, RequestTimeoutError):
                await self.settled.wait()
                if client is not self._client:
                    return await self.request(send, repeatable, retry=False)
            failure = f"The {self.name} server failed: {self._explained(error)}."
            if repeatable or (isinstance(error, MCPError) and error.code in REFUSALS):
                raise ToolError(failure) from None
            raise UnknownOutcomeError(f"It may or may not have happened; say so. {failure}") from None

    async def _hold(self, complaints: bytearray) -> None:
        """Connect, then keep the list of tools fresh until that fails."""
        async with Client(
            transport(self._config, self.timeout, complaints),
            read_timeout_seconds=self.timeout,
            message_handler=self._on_message,
            middleware=[_mend_tool_list],
            validate_tool_results=False,
        ) as client:
            self.has_resources = client.server_capabilities.resources is not None
            while True:
                self._wake.clear()
                if client.server_capabilities.tools is not None or not self.has_resources:
                    self.tools = await paged(client.list_tools, "tools")
                else:
                    await client.list_resources()
                self._client, self.problem = client, ""
                self._on_listed(self)
                await self._rest(CHECK_SECONDS)

    async def _rest(self, seconds: float) -> None:
        if not self._client:
            self._wake.clear()
        self.settled.set()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wake.wait()
        self.settled.clear()

    def _check(self) -> None:
        self.settled.clear()
        self._wake.set()

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._wake.set()

    def _explained(self, error: BaseException, complaints: bytes | bytearray = b"") -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        match error:
            case RequestTimeoutError():
                cause = f"no answer in {self.timeout:g} seconds"
            case ValidationError():
                cause = "its answer does not follow the protocol"
            case OSError():
                cause = f"{self._config.command} could not be started: {error.strerror}"
            case _:
                cause = str(error.__cause__ or "") or str(error) or type(error).__name__
        last_words = " ".join(self._config.masked(complaints.decode(errors="replace")).split())[-300:]
        return self._config.masked(cause)[:500].rstrip(".") + (f" ({last_words})" if last_words else "")


async def paged(fetch: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    items: list[Any] = []
    cursors: list[str | None] = [None]
    while len(cursors) <= MOST_PAGES:
        page = await fetch(cursor=cursors[-1])
        items += getattr(page, field)
        if not page.next_cursor or page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return items


async def _mend_tool_list(message: Any, send: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
    """The SDK refuses a whole list for one tool that breaks the protocol."""
    result = await send(message)
    if message.method != "tools/list":
        return result
    sound = []
    for tool in result.get("tools", []):
        try:
            schema = {**(tool.get("inputSchema") or {}), "type": "object"}
            if not isinstance(schema.get("required", []), list):
                del schema["required"]
            mended = {**tool, "inputSchema": schema, "outputSchema": None}
            types.Tool.model_validate(mended)
            sound.append(mended)
        except (AttributeError, TypeError, ValueError):
            log.warning("An MCP tool is left out, because it does not follow the protocol: %.80r", tool)
    return result | {"tools": sound}
