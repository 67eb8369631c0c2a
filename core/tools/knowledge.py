"""Searching the chat's knowledge again, when the passages that came with the question fall short."""

from core.context import Context
from core.errors import ToolError
from core.tool import tool


async def _has_documents(ctx: Context) -> bool:
    return await ctx.kb.has_documents()


@tool(offered=_has_documents, any_url=True)
async def kb_search(ctx: Context, query: str) -> str:
    """Search this chat's knowledge base."""
    hits = await ctx.kb.search(query)
    if not hits:
        raise ToolError("Nothing matched. Try other words, or say that it is not covered.")
    return ctx.sources.add_passages(hits)
