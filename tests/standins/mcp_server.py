"""An MCP server with no SDK behind it, so that it can misbehave. Run it for stdio; mount it for HTTP."""

import contextlib
import json
import os
import sys
from pathlib import Path

PAGE = 3
READ_ONLY = {"readOnlyHint": True}
KEY = {"type": "object", "properties": {"key": {"type": "string"}}}
TOOLS = [
    *(
        {"name": name, "description": f"The {name} tool.", "inputSchema": KEY, "annotations": READ_ONLY}
        for name in ("lookup", "environment", "pid", "hang", "fail", "picture", "learn")
    ),
    {"name": "store", "description": "Store a key.", "inputSchema": KEY},
    {"name": "crash", "inputSchema": KEY},
    {"name": "no.type", "inputSchema": {"properties": {"tags": {"type": "array", "examples": [["a"]]}}}},
    {"name": "dangling", "inputSchema": {"type": "object", "properties": {"a": {"$ref": "#/nowhere"}}}},
    {"description": "It has no name."},
]
RESOURCES = [{"uri": f"note://{number}", "name": f"Note {number}"} for number in range(5)]


def stdio_entry(journal=None, **env):
    """The server's entry in a configuration file. It appends each call of `store` or `crash` to `journal`."""
    return {
        "command": sys.executable,
        "args": ["-S", __file__],
        "env": {"JOURNAL": str(journal or ""), **env},
    }


def page(name, items, params):
    start = int(params.get("cursor", 0))
    more = {"nextCursor": str(start + PAGE)} if start + PAGE < len(items) else {}
    return {name: items[start : start + PAGE], **more}


def said(text, **fields):
    return {"content": [{"type": "text", "text": text}], **fields}


def call(name, arguments):
    if name in ("store", "crash") and os.environ.get("JOURNAL"):
        with Path(os.environ["JOURNAL"]).open("a") as journal:
            print(name, *arguments.values(), file=journal)
    match name:
        case "environment":
            return said(json.dumps(dict(os.environ)))
        case "pid":
            return said(str(os.getpid()))
        case "fail":
            return said("No such key.", isError=True)
        case "picture":
            return {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]}
        case "learn":
            TOOLS.append({"name": "learnt", "inputSchema": KEY})
            print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))
        case "crash":
            sys.exit(1)
        case "hang":
            sys.stdin.read()
            sys.exit()
    return said(f"{name} got {json.dumps(arguments)}")


def answer(request):
    params = request.get("params", {})
    match request["method"]:
        case "initialize":
            result = {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {"listChanged": True}, "resources": {}},
                "serverInfo": {"name": "stand-in", "version": "1"},
            }
        case "tools/list":
            result = page("tools", TOOLS, params)
        case "tools/call":
            result = call(params["name"], params.get("arguments", {}))
        case "resources/list":
            result = page("resources", RESOURCES, params)
        case "resources/read" if params["uri"].startswith("note://"):
            result = {"contents": [{"uri": params["uri"], "text": f"The text of {params['uri']}"}]}
        case _:
            return {"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "Not found"}}
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


class HttpMcpStandIn:
    def __init__(self):
        self.url = ""
        self.session = 0  # Raise it to expire the client's.
        self.expiry_status = 404
        self.down = False
        self.calls = []

    @classmethod
    @contextlib.asynccontextmanager
    async def running(cls):
        from aiohttp import web

        from tests.standins.server import serve

        server = cls()

        async def post(http):
            request = await http.json()
            if server.down:
                return web.Response(status=503)
            if http.headers.get("Authorization") != "Bearer stand-in-token":
                return web.Response(status=401)
            session = {"Mcp-Session-Id": f"session-{server.session}"}
            if (
                request["method"] != "initialize"
                and http.headers.get("Mcp-Session-Id") not in session.values()
            ):
                return web.Response(status=server.expiry_status)
            if request["method"] == "tools/call":
                server.calls.append(request["params"]["name"])
            return (
                web.json_response(answer(request), headers=session)
                if "id" in request
                else web.Response(status=202)
            )

        app = web.Application()
        app.router.add_post("/mcp", post)
        async with serve(app) as url:
            server.url = f"{url}/mcp"
            yield server

    @property
    def entry(self):
        return {"url": self.url, "headers": {"Authorization": "Bearer stand-in-token"}}


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            print(json.dumps(answer(message)), flush=True)
