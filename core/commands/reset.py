"""Clearing a conversation."""

from sqlite_utils import Database

from core.command import command
from core.context import Context
from core.memory.epochs import bump_epoch


@command("reset", who="reset", barrier=True)
async def reset(ctx: Context) -> str:
    """Forget this conversation."""
    await ctx.agent.dispatcher.stop(ctx.entry, everyone=True)
    await ctx.store.write(_clear, ctx.place.conversation)
    return ctx.say("reset.done")


def _clear(db: Database, conversation: str) -> None:
    bump_epoch(db, conversation)
    for table in ("messages", "turns"):
        db.execute(f"DELETE FROM {table} WHERE conversation = ?", [conversation])
