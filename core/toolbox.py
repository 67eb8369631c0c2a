"""Which tools a chat has."""

from core.context import Context
from core.tool import Tool


def has_every_server(ctx: Context) -> bool:
    return (ctx.is_owner and ctx.place.private) or ctx.place.chat in ctx.agent.mcp_chats


def installed_tools(ctx: Context) -> dict[str, Tool]:
    """All that this chat could use, whether switched on or not."""
    tools = dict(ctx.agent.registry.tools)
    for server in ctx.agent.mcp.names:
        if server in ctx.preferences.mcp_servers or has_every_server(ctx):
            for each in ctx.agent.mcp.tools(server):
                tools.setdefault(each.name, each)
    return tools


async def tools_for(ctx: Context) -> dict[str, Tool]:
    return {
        name: each
        for name, each in installed_tools(ctx).items()
        if name not in ctx.preferences.tools_off and (not each.offered or await each.offered(ctx))
    }
