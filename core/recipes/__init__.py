"""Commands made of a prompt, with no code."""

from core.command import Command
from core.context import Context


async def find_recipe(ctx: Context, word: str, rest: str) -> tuple[Command, str] | None:
    """A recipe of this chat's own, and its argument."""
    return None
