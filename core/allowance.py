"""What a turn may still spend."""

import sys
import time

from core.context import Context
from core.counters import counted


class Allowance:
    """A turn's steps, tokens and time, which its delegates share.

    Steps are taken before they are made, so that loops side by side cannot overshoot together.
    """

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._steps = ctx.settings.turn_steps

    def covers(self, steps: int) -> bool:
        ctx = self._ctx
        return (
            self._steps >= steps
            and sum(step.tokens for step in ctx.steps) < ctx.settings.turn_tokens
            and time.monotonic() < ctx.deadline
        )

    def take_step(self) -> None:
        self._steps -= 1

    def return_step(self) -> None:
        self._steps += 1


async def tokens_left(ctx: Context) -> int:
    """In the tightest budget, for work that can shrink or wait instead of being refused."""
    accounts = ctx.agent.budget.accounts(ctx)
    return await ctx.store.read(
        lambda db: min((each.limit - counted(db, each.name) for each in accounts), default=sys.maxsize)
    )
