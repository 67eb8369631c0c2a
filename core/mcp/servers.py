"""Every configured MCP server. None of them is ever waited for, except by a call to it."""

import asyncio
import importlib
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from core.mcp.config import read_config
from core.mcp.settings import McpSettings
from core.platform import Finding

if TYPE_CHECKING:
    from core.mcp.connection import Connection
    from core.tool import Tool

HEAD_START_SECONDS = 0.2  # For questions that were waiting at start-up, before the SDK takes the CPU.


class McpServers:
    def __init__(self, settings: McpSettings) -> None:
        self._configs = read_config(settings.mcp_config) if settings.mcp_config else {}
        self._timeout = settings.mcp_timeout
        self._connections: list[Connection] = []
        self._tools: dict[str, Sequence[Tool]] = {}
        self._starting: asyncio.Task[None] | None = None
        self._running: list[asyncio.Task[None]] = []
        self.names = tuple(self._configs)

    def start(self) -> None:
        if self.names and not self._starting:
            self._starting = asyncio.create_task(self._connect())

    async def settled(self) -> None:
        """Wait until each server has either connected or failed to."""
        self.start()
        if self._starting:
            await asyncio.shield(self._starting)
        for connection in self._connections:
            await connection.settled.wait()

    def tools(self, server_name: str) -> Sequence["Tool"]:
        return self._tools.get(server_name, ())

    async def diagnose(self) -> list[Finding]:
        await self.settled()
        return [
            Finding(
                f"MCP server {each.name}",
                not each.problem,
                f"{each.problem}. Check its entry in KIBITZ_MCP_CONFIG."
                if each.problem
                else f"{len(self.tools(each.name))} tools",
            )
            for each in self._connections
        ]

    async def close(self) -> None:
        if self._starting:
            self._starting.cancel()
            await asyncio.wait([self._starting])
        for connection in self._connections:
            connection.stop()
        await asyncio.gather(*self._running)

    async def _connect(self) -> None:
        if "mcp" not in sys.modules:
            await asyncio.sleep(HEAD_START_SECONDS)
        await asyncio.to_thread(importlib.import_module, "core.mcp.tools")
        from core.mcp.connection import Connection
        from core.mcp.tools import tools_of

        def on_listed(connection: Connection) -> None:
            self._tools[connection.name] = tools_of(connection)

        for name, config in self._configs.items():
            self._connections.append(Connection(name, config, self._timeout, on_listed))
            self._running.append(asyncio.create_task(self._connections[-1].run()))
