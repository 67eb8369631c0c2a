"""The loop: ask the model, have its calls carried out, ask again. It knows no platform."""

import asyncio
import time
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import replace

from core.allowance import Allowance
from core.citations import verbatim
from core.context import Context
from core.errors import OverLimitError, ToolError, UserError
from core.executors import Executors, Outcome
from core.model.messages import Completion, Json, ModelError, ModelRequest
from core.prompt import prompt
from core.sources import excerpts
from core.tool import Tool

LAST_WORD_SECONDS = 60  # For the answer that a turn is asked for when its time is up.
EXCERPTS, EXCERPT_LENGTH = 4, 600  # What is shown of the results when no answer could be written.

_allowance: ContextVar[Allowance] = ContextVar("allowance")  # Executors inherit their turn's.


async def plan(ctx: Context, request: ModelRequest, tools: Mapping[str, Tool]) -> str:
    """Return the turn's answer."""
    _allowance.set(Allowance(ctx))
    return await _loop(ctx, request, tools)


async def plan_subtask(ctx: Context, request: ModelRequest, tools: Mapping[str, Tool]) -> str:
    """Return a delegate's report, spending the allowance of the turn that it runs under."""
    if not _allowance.get().covers(2):  # With no step for a tool, it could only guess.
        raise ToolError("This turn has no room for another helper. Answer with what you have.")
    return await _loop(ctx, request, tools)


async def _loop(ctx: Context, request: ModelRequest, tools: Mapping[str, Tool]) -> str:
    allowance, executors = _allowance.get(), Executors(ctx, tools)
    messages = list(request.messages)
    definitions = [each.definition for each in tools.values()]
    found: list[Outcome] = []
    allowance.take_step()  # Kept for the last word.
    while True:
        may_call = allowance.covers(1) and not executors.going_in_circles
        if may_call:
            allowance.take_step()
        asking = messages if may_call or not found else _wrapping_up(messages)
        try:
            async with asyncio.timeout(ctx.deadline + LAST_WORD_SECONDS - time.monotonic()):
                completion = await ctx.think(
                    replace(request, messages=asking, tools=definitions if may_call else ())
                )
        except (ModelError, OverLimitError, TimeoutError) as error:
            return _interrupted(ctx, found, error)
        if not (completion.calls and may_call):
            if may_call:
                allowance.return_step()
            return _joined(*_handed_over(found), _last_word(ctx, completion, found))
        outcomes = await executors.carry_out(completion.calls)
        found += outcomes
        if all(each.direct for each in outcomes):
            return _joined(*_handed_over(found))
        messages += [completion.message, *(each.message for each in outcomes)]


def _wrapping_up(messages: list[Json]) -> list[Json]:
    # On the last result, because some servers refuse a user message straight after a tool's.
    *earlier, last = messages
    return [*earlier, {**last, "content": f"{last['content']}\n\n{prompt('wrap_up')}"}]


def _last_word(ctx: Context, completion: Completion, found: list[Outcome]) -> str:
    if not completion.text.strip():
        return _best_so_far(ctx, found) or ("" if _handed_over(found) else ctx.say("turn.no_answer"))
    return _joined(
        "" if completion.saw_images else ctx.say("turn.cannot_see"),
        completion.text,
        ctx.say("turn.cut_short") if completion.cut_short else "",
    )


def _interrupted(ctx: Context, found: list[Outcome], error: Exception) -> str:
    # A limit is announced only once, and a delegate may have met it first, so here it is always said.
    limit = str(error) if found and isinstance(error, OverLimitError) else ""
    if so_far := _joined(*_handed_over(found), _best_so_far(ctx, found)):
        return _joined(so_far, limit)
    raise UserError(limit) if limit else error


def _handed_over(found: list[Outcome]) -> list[str]:
    return list(dict.fromkeys(verbatim(each.text) for each in found if each.direct))


def _best_so_far(ctx: Context, found: list[Outcome]) -> str:
    """Excerpts of the latest results, which share the room."""
    results = [excerpts(each.text, EXCERPT_LENGTH) for each in found if not (each.failed or each.direct)]
    quotes = [quote for each in reversed(results) for quote in each[: max(EXCERPTS // len(results), 1)]]
    latest = list(dict.fromkeys(quotes))[:EXCERPTS]
    return _joined(ctx.say("turn.partial"), *latest) if latest else ""


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
