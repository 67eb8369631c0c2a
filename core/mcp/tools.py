"""What a server offers, as kibitz's own tools."""

import hashlib
import json
import logging
import re
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from mcp import Client, MCPError, types

from core.errors import ToolError
from core.mcp.connection import Connection, paged
from core.mcp.schema import normalised
from core.model.messages import Json
from core.tool import Tool, tool, without_nulls

if TYPE_CHECKING:
    from core.context import Context

log = logging.getLogger(__name__)

LONGEST_DESCRIPTION = 1024  # Some model servers refuse more.


def tools_of(server: Connection) -> tuple[Tool, ...]:
    """Sorted by name, so that a reconnection leaves the provider's prompt cache alone."""
    tools = {each.name: each for each in _resource_tools(server)} if server.has_resources else {}
    for offered in server.tools:
        if offered.execution and offered.execution.task_support == "required":
            continue  # It cannot be called in the ordinary way.
        try:
            adapted = _adapted(server, offered)
            tools[adapted.name] = adapted
        except ValueError as error:
            _warn_once(f"The tool {offered.name} of MCP server {server.name} is left out: {error}.")
    # A call may have to wait for a reconnection as well as for its own answer.
    return tuple(replace(tools[name], timeout=3 * server.timeout) for name in sorted(tools))


def _adapted(server: Connection, offered: types.Tool) -> Tool:
    read_only = bool(offered.annotations and offered.annotations.read_only_hint)
    parameters = normalised(offered.input_schema)

    async def run(ctx: "Context", arguments: Json) -> str:
        given = without_nulls(arguments, parameters.get("required", ()))
        result = await server.request(lambda client: client.call_tool(offered.name, given), read_only)
        text = "\n".join(map(_text, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        if result.is_error:
            raise ToolError(text or "The tool failed and gave no reason.")
        return text or "Done, with no output."

    own_name = _identifier(offered.name, r"[^A-Za-z0-9_-]", 50)
    return Tool(
        f"{_prefix(server, 62 - len(own_name))}__{own_name}",
        (offered.description or offered.title or offered.name).strip()[:LONGEST_DESCRIPTION],
        parameters,
        run,
        side_effects=not read_only,
        needs_confirmation=not read_only,
    )


def _resource_tools(server: Connection) -> list[Tool]:
    async def listing(client: Client) -> list[str]:
        found = await paged(client.list_resources, "resources")
        lines = [f"{each.uri} {each.name}: {each.description or ''}" for each in found]
        try:
            found = await paged(client.list_resource_templates, "resource_templates")
        except MCPError:
            return lines  # Templates are optional.
        return lines + [f"{each.uri_template} {each.name}: {each.description or ''}" for each in found]

    @tool()
    async def list_resources(containing: str = "") -> str:
        """List the documents of the {} server, or those whose address, name or description holds a word."""
        lines = await server.request(listing, repeatable=True)
        wanted = (line.removesuffix(": ") for line in lines if containing.casefold() in line.casefold())
        return "\n".join(wanted) or "There are none."

    @tool()
    async def read_resource(uri: str) -> str:
        """Read one document of the {} server, by the address that its list gives."""
        result = await server.request(lambda client: client.read_resource(uri), repeatable=True)
        return "\n".join(map(_text, result.contents)) or "It is empty."

    # One underscore, so that no tool of the server's own can have the same name.
    return [
        replace(
            each, name=f"{_prefix(server, 48)}_{each.name}", description=each.description.format(server.name)
        )
        for each in (list_resources, read_resource)
    ]


def _text(content: object) -> str:
    match content:
        case types.TextContent() | types.TextResourceContents():
            return content.text
        case types.EmbeddedResource():
            return _text(content.resource)
        case types.ResourceLink():
            return f"Resource {content.uri}: {content.description or content.name}"
    return f"[{getattr(content, 'mime_type', None) or 'Binary'} data, which cannot be shown]"


def _prefix(server: Connection, length: int) -> str:
    """Starts with a letter, as Gemini demands, and holds no double underscore."""
    name = _identifier(server.name, r"^[^A-Za-z]+|[^A-Za-z0-9_-]|_(?=_|$)", length)
    return name if name[:1].isalpha() else f"m{name[1:]}"


def _identifier(name: str, forbidden: str, length: int) -> str:
    """`name` if it is allowed. Otherwise what is left of it, and a digest that keeps it distinct."""
    allowed = re.sub(forbidden, "-", name)
    if allowed == name and 0 < len(name) <= length:
        return name
    return f"{allowed[: length - 7]}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


@lru_cache(maxsize=256)
def _warn_once(message: str) -> None:
    log.warning("%s", message)
