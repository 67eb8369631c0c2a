"""Which tools a chat has."""

from core.context import Context
from core.tool import Tool


def mcp_servers_for(ctx: Context) -> list[str]:
    everything = (ctx.is_owner and ctx.place.private) or ctx.settings.mcp_open_to(ctx.place.chat)
    return [name for name in ctx.agent.mcp.names if everything or name in ctx.preferences.mcp_servers]


def installed_tools(ctx: Context) -> dict[str, Tool]:
    """All that this chat could use, whether switched on or not."""
    tools = dict(ctx.agent.registry.tools)
    for server in mcp_servers_for(ctx):
        for each in ctx.agent.mcp.tools(server):
            tools.setdefault(each.name, each)
    return tools


async def tools_for(ctx: Context) -> dict[str, Tool]:
    return {
        name: each
        for name, each in installed_tools(ctx).items()
        if name not in ctx.preferences.tools_off and (not each.offered or await each.offered(ctx))
    }
