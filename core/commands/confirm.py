"""The buttons under a tool call that waits for an admin."""

from core.command import command
from core.context import Context
from core.events import Reply
from core.markdown import plain


@command("confirm", hidden=True)
async def confirm(ctx: Context, token: str) -> Reply:
    """Let a waiting tool call run."""
    return await _decide(ctx, token, approved=True)


@command("decline", hidden=True)
async def decline(ctx: Context, token: str) -> Reply:
    """Refuse a waiting tool call."""
    return await _decide(ctx, token, approved=False)


async def _decide(ctx: Context, token: str, approved: bool) -> Reply:
    if not (ctx.is_owner or await ctx.may("admin")):
        return Reply(ctx.say("command.admins_only"))
    decision = ctx.agent.confirmations.get((ctx.place.conversation, token))
    if not decision or decision.done():
        return Reply(ctx.say("confirm.expired"), replaces=True)
    decision.set_result(approved)
    key = "confirm.confirmed" if approved else "confirm.declined"
    return Reply(ctx.say(key, name=plain(ctx.message.sender.name)), replaces=True)
