"""Filling a recipe's variables from what was typed and the message that it replies to."""

import re

from core import language
from core.context import Context
from core.recipes.recipe import TEXT, Recipe, fill

LONGEST_PHRASE = 3  # Words before a `|` that still read as one value, as "Brazilian Portuguese" does.

_PREPOSITION = re.compile(r"\A(?:in)?to\s+", re.IGNORECASE)  # As in "/translate to French".


def values_for(ctx: Context, recipe: Recipe, typed: str) -> dict[str, str] | None:
    """None if some are missing."""
    wanted, quoted = recipe.variables, ctx.message.quote.text if ctx.message.quote else ""
    if recipe.words:
        typed = _PREPOSITION.sub("", typed)
    given = _parts(typed, len(wanted), by_words=recipe.words and not quoted)
    values = {"my_language": _own_language(ctx)}
    values |= {name: fill(default, values) for name, default in recipe.defaults.items()}
    if len(given) < len(wanted):
        if quoted:
            values[wanted[-1]] = quoted
        elif given and wanted[-1] == TEXT and not recipe.words:
            values[TEXT] = given.pop()
    values |= dict(zip(wanted, given, strict=False))
    return values if values.keys() >= set(wanted) else None


def _parts(typed: str, count: int, by_words: bool) -> list[str]:
    parts = re.split("[|｜]", typed, maxsplit=count - 1) if count > 1 else [typed]
    if by_words and count > 1 and (len(parts) < count or len(parts[0].split()) > LONGEST_PHRASE):
        parts = re.split(r"[:：\s]+", typed, maxsplit=count - 1)
    return list(filter(None, map(str.strip, parts)))


def _own_language(ctx: Context) -> str:
    """A model knows more languages than the catalogues do."""
    tag = ctx.message.sender.language
    if tag and not (ctx.preferences.language or language.supported(tag)):
        return f"the language whose tag is {tag}"
    return ctx.say("language.name")
