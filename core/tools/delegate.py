"""Handing a subtask of several steps to an executor with a role and a context of its own."""

from datetime import datetime
from typing import Literal

from core.context import Context
from core.model.messages import ModelRequest
from core.planner import plan_subtask
from core.prompt import clock, prompt
from core.tool import tool
from core.toolbox import tools_for


@tool(timeout=None, any_url=True)
async def delegate(ctx: Context, task: str, role: Literal["researcher", "analyst"] = "researcher") -> str:
    """Hand a self-contained subtask of several steps to a helper."""
    # One level deep, and only to find things out: acting is left to the planner.
    tools = {
        name: each
        for name, each in (await tools_for(ctx)).items()
        if name != "delegate" and not (each.side_effects or each.needs_confirmation or each.direct)
    }
    messages = [
        {"role": "system", "content": prompt(f"roles/{role}")},
        {"role": "user", "content": f"{clock(datetime.now(ctx.zone))}\n{task}"},
    ]
    return await plan_subtask(ctx, ModelRequest(messages), tools)
