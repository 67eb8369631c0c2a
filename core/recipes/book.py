"""Where recipes are kept: in files, for every chat, or in the database, for one."""

from pathlib import Path

from sqlite_utils import Database

from core.command import Command, check_name
from core.context import Context
from core.recipes.cooking import as_command
from core.recipes.recipe import Recipe, read_recipe

SHIPPED = Path(__file__).with_name("shipped")


def as_text(data: bytes) -> str:
    from knowledge.readers.text import decode  # Slow to import, and most starts have no use for it.

    return decode(data) if data else ""


def shipped(name: str) -> Command:
    return as_command(name, read_recipe((SHIPPED / f"{name}.toml").read_text(encoding="utf-8")))


def recipe_file(path: Path) -> Command:
    return as_command(check_name(path.stem.lower()), read_recipe(as_text(path.read_bytes())))


def chat_recipes(db: Database, chat: str) -> dict[str, Recipe]:
    rows = db.execute("SELECT name, recipe FROM recipes WHERE chat = ? ORDER BY name", [chat])
    return {name: Recipe.model_validate_json(stored) for name, stored in rows}


def save_recipe(db: Database, chat: str, name: str, recipe: Recipe) -> None:
    db.execute("REPLACE INTO recipes VALUES (?, ?, ?)", [chat, name, recipe.model_dump_json()])


def remove_recipe(db: Database, chat: str, name: str) -> bool:
    return bool(db.execute("DELETE FROM recipes WHERE chat = ? AND name = ?", [chat, name]).rowcount)


async def find_recipe(ctx: Context, word: str, rest: str) -> tuple[Command, str] | None:
    recipe = (await ctx.store.read(chat_recipes, ctx.place.chat)).get(word)
    return (as_command(word, recipe), rest) if recipe else None
