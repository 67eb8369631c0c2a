"""Asking, stopping and finding one's way."""

from core.answer import answer
from core.command import command
from core.context import Context
from core.events import Reply
from core.intake import greeting
from core.respond import listing


@command("ask", queued=True, takes_files=True)
async def ask(ctx: Context, question: str = "") -> Reply | None:
    """Ask me something."""
    return await answer(ctx, question)


@command("stop")
async def stop(ctx: Context) -> str:
    """Stop answering your questions here."""
    stopped = await ctx.agent.dispatcher.stop(ctx.entry, everyone=False)
    if not stopped and await ctx.may("admin"):
        stopped = await ctx.agent.dispatcher.stop(ctx.entry, everyone=True)
    return ctx.say("stop.done" if stopped else "stop.nothing")


@command("help")
async def show_help(ctx: Context) -> str:
    """Show what I can do."""
    sections: dict[str, list[str]] = {"anyone": [], "admin": [], "owner": []}
    for each in sorted(ctx.agent.registry.commands.values(), key=lambda each: each.name):
        who: str = each.who
        if who in ("reset", "teach"):
            who = "anyone" if getattr(ctx.preferences, who) == "everyone" else "admin"
        if who == "admin" and ctx.place.private:
            who = "anyone"
        if not each.hidden and (who != "owner" or ctx.is_owner):
            sections[who].append(listing(ctx, [each]))
    lists = ("\n".join([ctx.say(f"help.{who}"), *lines]) for who, lines in sections.items() if lines)
    return "\n\n".join([ctx.say("help.private" if ctx.place.private else "help.group"), *lists])


@command("start", hidden=True)
async def start(ctx: Context) -> Reply:
    """Say hello. Telegram sends this when someone opens the chat."""
    return greeting(ctx.language, ctx.place, ctx.preferences, ctx.settings.keep_days)
