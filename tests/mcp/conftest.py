import json

import pytest

from core.mcp.servers import McpServers
from core.mcp.settings import McpSettings


class Servers(McpServers):
    def named(self, name):
        [found] = [tool for server in self.names for tool in self.tools(server) if tool.name == name]
        return found

    async def call(self, name, /, **arguments):
        return await self.named(name).run(None, arguments)


@pytest.fixture
async def connect(tmp_path):
    started = []

    async def connect(entries, wait=True, **settings):
        (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
        started.append(servers := Servers(McpSettings(mcp_config=str(config), **settings)))
        servers.start()
        if wait:
            await servers.settled()
        return servers

    yield connect
    for servers in started:
        await servers.close()
