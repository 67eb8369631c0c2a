"""What the budgets still allow, for work that can shrink or wait instead of being refused."""

import sys
from typing import TYPE_CHECKING

from core.counters import counted

if TYPE_CHECKING:
    from core.context import Context


async def tokens_left(ctx: "Context") -> int:
    accounts = ctx.agent.budget.accounts(ctx)
    return await ctx.store.read(
        lambda db: min((each.limit - counted(db, each.name) for each in accounts), default=sys.maxsize)
    )
