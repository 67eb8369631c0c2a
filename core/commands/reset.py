"""Erasing a conversation, or oneself from a chat."""

from core.command import command
from core.context import Context
from core.memory.erasure import erase_conversation, erase_person, finished_soon


@command("reset", who="reset", barrier=True)
async def reset(ctx: Context) -> str:
    """Forget this conversation."""
    await ctx.agent.dispatcher.stop(ctx.entry, everyone=True)
    await ctx.store.write(erase_conversation, ctx.message)
    return await _once_erased(ctx, "reset.done")


@command("forgetme", barrier=True)
async def forget_me(ctx: Context) -> str:
    """Erase everything you have said in this chat."""
    if ctx.message.sender.anonymous:
        return ctx.say("reset.anonymous")
    await ctx.agent.dispatcher.stop(ctx.entry, everyone=False)
    await ctx.store.write(erase_person, ctx.message)
    return await _once_erased(ctx, "reset.person_in_private" if ctx.place.private else "reset.person")


async def _once_erased(ctx: Context, key: str) -> str:
    return ctx.say(key) if await finished_soon(ctx.agent) else f"{ctx.say(key)} {ctx.say('reset.goes_on')}"
