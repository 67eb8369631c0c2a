"""The recipes that ship, and a chat's own."""

import asyncio
import re
from pathlib import PurePath

from core.command import check_name, command, first_word
from core.context import Context
from core.errors import UserError
from core.events import Reply
from core.markdown import plain
from core.recipes import book
from core.recipes.cooking import usage
from core.recipes.recipe import Recipe, from_prompt, read_recipe

MOST_RECIPES = 50
LARGEST_RECIPE = 20_000

_TOML = re.compile(r"^[ \t]*+((prompt|description|fields) *=|\[\[(steps|examples)\]\])", re.MULTILINE)
_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)

translate = book.shipped("translate")
classify = book.shipped("classify")
extract = book.shipped("extract")
match = book.shipped("match")


@command("recipe add", who="admin", takes_files=True, barrier=True)
async def recipe_add(ctx: Context, recipe: str = "") -> str:
    """Make a new command from a name and a prompt, or from a TOML file."""
    name, source = first_word(recipe.lstrip("/／"))
    quote = ctx.message.quote if not source else None
    source = quote.text if quote else source
    for file in (ctx.message.attachments or (quote.attachments if quote else ()))[:1]:
        if (file.size or 0) > LARGEST_RECIPE * 4:
            return ctx.say("recipe.too_large", limit=f"{LARGEST_RECIPE:,}")
        name = name or PurePath(file.name).stem.lower()
        source = (await asyncio.to_thread(book.as_text, await ctx.platform.download(file))).strip()
    if source and not (name or quote):
        return ctx.say("recipe.bad_name")
    if not (name and source):
        return ctx.say("recipe.how")
    if ctx.agent.registry.find(name, "") or ctx.agent.registry.family(name):
        return ctx.say("recipe.taken", name=plain(name))
    existing = await ctx.store.read(book.chat_recipes, ctx.place.chat)
    if len(existing.keys() | {name}) > MOST_RECIPES:
        return ctx.say("recipe.too_many", limit=MOST_RECIPES)
    made = _read(ctx, name, source)
    await ctx.store.write(book.save_recipe, ctx.place.chat, name, made)
    return ctx.say("recipe.replaced" if name in existing else "recipe.added", usage=usage(name, made))


@command("recipe list")
async def recipe_list(ctx: Context) -> str:
    """List this chat's own recipes."""
    recipes = await ctx.store.read(book.chat_recipes, ctx.place.chat)
    lines = [f"- {usage(name, each)} {plain(each.description)}" for name, each in recipes.items()]
    return "\n".join(lines) or f"{ctx.say('recipe.none')} {ctx.say('recipe.how')}"


@command("recipe remove", who="admin", barrier=True)
async def recipe_remove(ctx: Context, name: str) -> str:
    """Remove one of this chat's recipes."""
    word, _ = first_word(name.lstrip("/／"))
    removed = await ctx.store.write(book.remove_recipe, ctx.place.chat, word)
    return ctx.say("recipe.removed" if removed else "recipe.unknown", name=plain(word or name))


@command("recipe run", queued=True)
async def recipe_run(ctx: Context, recipe: str) -> str | Reply | None:
    """Run one of this chat's recipes, which are not in the menu."""
    word, rest = first_word(recipe.lstrip("/／"))
    found = await book.find_recipe(ctx, word, rest)
    return await found[0].run(ctx, rest) if found else ctx.say("recipe.unknown", name=plain(word))


def _read(ctx: Context, name: str, source: str) -> Recipe:
    if len(source) > LARGEST_RECIPE:
        raise UserError(ctx.say("recipe.too_large", limit=f"{LARGEST_RECIPE:,}"))
    source = fenced[1] if (fenced := _FENCED.fullmatch(source)) else source
    try:
        check_name(name)
        return read_recipe(source) if _TOML.search(source) else from_prompt(source)
    except ValueError as error:
        raise UserError(ctx.say("recipe.malformed", problem=plain(error))) from None
