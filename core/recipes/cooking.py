"""Running a recipe as a command."""

import asyncio
import json
import time
from functools import partial
from typing import Any

from core.command import Command
from core.context import Context, Exchange
from core.errors import UserError
from core.markdown import code, plain
from core.model.messages import Json, ModelRequest
from core.planner import LAST_WORD_SECONDS
from core.prompt import prompt
from core.question import REMEMBERED_QUOTE, check_length, quoted
from core.recipes import fields
from core.recipes.inputs import values_for
from core.recipes.recipe import TEXT, Example, Recipe, Stage, fill


def as_command(name: str, recipe: Recipe) -> Command:
    return Command(name, recipe.description or name, partial(_cook, name, recipe), TEXT, queued=True)


def usage(name: str, recipe: Recipe) -> str:
    return code(f"/{name} {(' ' if recipe.words else ' | ').join(recipe.variables).upper()}")


async def _cook(name: str, recipe: Recipe, ctx: Context, typed: str = "") -> str:
    if not ctx.agent.model.configured:
        return ctx.say("recipe.no_model", name=plain(name))
    check_length(ctx, typed)
    if (values := values_for(ctx, recipe, typed)) is None:
        return ctx.say("recipe.usage", usage=usage(name, recipe))
    async with asyncio.timeout(ctx.deadline + LAST_WORD_SECONDS - time.monotonic()):
        results = [await _run(ctx, stage, values) for stage in recipe.steps]
    ctx.exchange = Exchange(f"/{name} {typed}".strip() + quoted(ctx, REMEMBERED_QUOTE), results[-1])
    return results[-1]


async def _run(ctx: Context, stage: Stage, values: dict[str, str]) -> str:
    """Return the stage's answer as Markdown, and add it to `values` for the stages that follow."""
    kinds = fields.kinds_of(stage, values)
    instructions = prompt("recipe_fields", fields=fields.described(kinds)) if kinds else prompt("recipe")
    messages: list[Json] = [{"role": "system", "content": instructions}]
    for example in stage.examples:
        messages += _round(stage, example, values)
    messages.append({"role": "user", "content": fill(stage.prompt, values)})
    request = ModelRequest(messages, question_at=len(messages) - 1)
    completion = await ctx.think(request)
    if not kinds:
        values[stage.name] = completion.text
        ending = f"\n\n{ctx.say('turn.cut_short')}" if completion.cut_short else ""
        return completion.text.strip() + ending or ctx.say("turn.no_answer")
    found = await _fields(ctx, request, completion.text, kinds)
    words = {name: _in_words(ctx, value) for name, value in found.items()}
    values |= words | {stage.name: "\n".join(f"{name}: {value}" for name, value in words.items())}
    return "\n".join(f"- **{plain(name)}**: {plain(value)}" for name, value in words.items())


async def _fields(ctx: Context, request: ModelRequest, answer: str, kinds: fields.Kinds) -> dict[str, Any]:
    try:
        return fields.checked(answer, kinds)
    except ValueError as problem:
        repair = [
            {"role": "assistant", "content": answer},
            {"role": "user", "content": prompt("recipe_repair", problem=problem)},
        ]
    second = await ctx.think(ModelRequest([*request.messages, *repair], question_at=request.question_at))
    try:
        return fields.checked(second.text, kinds)
    except ValueError:
        raise UserError(ctx.say("recipe.invalid_output")) from None


def _round(stage: Stage, example: Example, values: dict[str, str]) -> list[Json]:
    question, output = fill(stage.prompt, values | {stage.subject: example.input}), example.output
    answer = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False, default=str)
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


def _in_words(ctx: Context, value: object) -> str:
    if value is None or isinstance(value, bool):
        return ctx.say({None: "recipe.missing", True: "recipe.yes", False: "recipe.no"}[value])
    return ", ".join(value) if isinstance(value, list) else str(value)
