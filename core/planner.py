"""The loop: ask the model, have its calls carried out, ask again. It knows no platform."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace

from core.context import Context
from core.errors import OverLimitError
from core.executors import Executors, Outcome
from core.markdown import block_quote, shorten
from core.model.messages import Json, ModelError, ModelRequest
from core.prompt import prompt
from core.tool import Tool

LAST_WORD_SECONDS = 60  # For the answer that a turn is asked for when its time is up.


async def plan(ctx: Context, request: ModelRequest, tools: Mapping[str, Tool]) -> str:
    """Return the answer. A delegate is this loop too, spending the same context's allowance."""
    executors = Executors(ctx, tools)
    messages = list(request.messages)
    definitions = [each.definition for each in tools.values()]
    found: list[Outcome] = []
    while True:
        may_call = _allowance_remains(ctx) and not executors.going_in_circles
        asking = messages if may_call or not found else _wrapping_up(messages)
        try:
            async with asyncio.timeout(max(ctx.deadline - time.monotonic(), 0) + LAST_WORD_SECONDS):
                completion = await ctx.think(
                    replace(request, messages=asking, tools=definitions if may_call else ())
                )
        except (ModelError, OverLimitError, TimeoutError):
            if any(not each.failed for each in found):
                return _best_so_far(ctx, found)
            raise
        if not (completion.calls and may_call):
            if not completion.saw_images:
                return f"{ctx.say('turn.cannot_see')}\n\n{completion.text}"
            ending = f"\n\n{ctx.say('turn.cut_short')}" if completion.cut_short else ""
            return completion.text + ending if completion.text.strip() else _best_so_far(ctx, found)
        outcomes = await executors.carry_out(completion.calls)
        if all(each.direct for each in outcomes):
            return "\n\n".join(each.text for each in outcomes)
        found += outcomes
        messages += [completion.message, *(each.message for each in outcomes)]


def _allowance_remains(ctx: Context) -> bool:
    calls = [step for step in ctx.steps if step.kind == "model"]
    return (
        len(calls) + 1 < ctx.settings.turn_steps
        and sum(step.tokens for step in calls) < ctx.settings.turn_tokens
        and time.monotonic() < ctx.deadline
    )


def _wrapping_up(messages: list[Json]) -> list[Json]:
    # On the last result, because some servers refuse a user message straight after a tool's.
    *earlier, last = messages
    return [*earlier, {**last, "content": f"{last['content']}\n\n{prompt('wrap_up')}"}]


def _best_so_far(ctx: Context, found: list[Outcome]) -> str:
    results = dict.fromkeys(block_quote(shorten(each.text, 600)) for each in found if not each.failed)
    return (
        "\n\n".join([ctx.say("turn.partial"), *list(results)[-4:]]) if results else ctx.say("turn.no_answer")
    )
