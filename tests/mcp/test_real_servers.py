import asyncio
import json
import os
import socket
import sys

import pytest
import uvicorn

from core.errors import ToolError
from tests.standins.server import eventually

EVERYTHING = os.environ.get("MCP_SERVER_EVERYTHING")


async def test_the_time_server(connect):
    servers = await connect({"time": {"command": sys.executable, "args": ["-m", "mcp_server_time"]}})

    converted = await servers.call(
        "time__convert_time", source_timezone="UTC", time="09:00", target_timezone="Asia/Shanghai"
    )

    assert "T17:00:00+08:00" in json.loads(converted)["target"]["datetime"]
    assert not servers.named("time__get_current_time").needs_confirmation
    with pytest.raises(ToolError, match="Atlantis"):
        await servers.call("time__get_current_time", timezone="Atlantis")


async def test_the_sdks_own_server_over_streamable_http(connect):
    from mcp.server.mcpserver import MCPServer

    app = MCPServer("sums", log_level="WARNING")

    @app.tool()
    def add(numbers: list[int], start: int | None = None) -> int:
        return sum(numbers, start or 0)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        web = uvicorn.Server(uvicorn.Config(app.streamable_http_app(), log_config=None))
        serving = asyncio.create_task(web.serve([listener]))
        await eventually(lambda: web.started)
        servers = await connect({"sums": {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"}})
        try:
            assert await servers.call("sums__add", numbers=[2, 3]) == "5"
        finally:
            await servers.close()
            web.should_exit = True
            await serving


@pytest.mark.skipif(not EVERYTHING, reason="Set MCP_SERVER_EVERYTHING to the mcp-server-everything program.")
async def test_the_everything_server(connect):
    servers = await connect({"all": {"command": EVERYTHING}})

    assert await servers.call("all__echo", message="你好") == "Echo: 你好"
    assert "is 5" in await servers.call("all__get-sum", a=2, b=3)
    assert "[image/png data" in await servers.call("all__get-tiny-image")
    assert "Resource demo://" in await servers.call("all__get-resource-links", count=2)
    assert "temperature" in await servers.call("all__get-structured-content", location="Chicago")
    listed = await servers.call("all_list_resources")
    assert "{resourceId}" in listed
    assert "# " in await servers.call("all_read_resource", uri=listed.split()[0])
