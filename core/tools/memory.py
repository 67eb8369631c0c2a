"""Looking back in a conversation, and keeping a fact for it."""

from core.context import Context
from core.errors import ToolError
from core.memory import recall as older
from core.memory.epochs import ForgottenError
from core.memory.facts import add_fact
from core.memory.window import room_in
from core.tool import tool


@tool(offered=older.has_older, any_url=True)
async def recall(ctx: Context, keywords: str) -> str:
    """Search this chat's older messages."""
    if found := await older.recall(ctx, keywords[:1000], room_in(ctx.agent.model.context_tokens) // 2):
        return found
    raise ToolError("Nothing matched. Try the words that they would have used.")


@tool(side_effects=True, any_url=True)
async def remember(ctx: Context, fact: str) -> str:
    """Keep a short fact when asked to remember it."""
    try:
        return f"Kept: {await ctx.write(add_fact, ctx.message, fact)}"
    except ForgottenError:
        raise ToolError(
            "It was not kept, as messages were erased meanwhile. Ask them to repeat it."
        ) from None
