"""What one turn may spend. Its delegates draw on the same."""

import time

from core.context import Context


class Allowance:
    """Steps are taken before they are made, so that loops side by side cannot overshoot together."""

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
