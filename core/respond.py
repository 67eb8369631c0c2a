"""From a message to its reply. The one place where failures become words."""

import logging

from core.answer import answer
from core.command import Command, parse_command
from core.context import Context
from core.errors import OverLimitError, ToolError, UserError
from core.events import Reply
from core.gaps import gap_replied_to
from core.intake import wants_answer
from core.markdown import plain
from core.memory.epochs import ForgottenError
from core.model.messages import ModelError
from core.platform import PlatformError, TooLargeError
from core.question import reason
from core.recipes.book import find_recipe
from core.store import StoreUnavailableError
from knowledge.errors import KnowledgeError

log = logging.getLogger(__name__)


async def respond(ctx: Context) -> Reply | None:
    typed = parse_command(ctx.message.text)
    try:
        typed = typed or await _gap_answer(ctx)
        reply = await (_command(ctx, *typed) if typed else _question(ctx))
    except Exception as error:
        words = failure_in_words(ctx, error)
        # A member who is over a limit is told once, and nobody is told about what they did not ask for.
        repeated = isinstance(error, OverLimitError) and error.already_told and not ctx.message.ticket
        reply = None if repeated or not (ctx.is_owed_a_reply or typed) else words
    return Reply(reply) if isinstance(reply, str) else reply


async def _gap_answer(ctx: Context) -> tuple[str, str] | None:
    """An admin's reply to one of `/kb gaps` is the command that answers it."""
    gap = gap_replied_to(ctx.message)
    return ("kb", f"answer {gap} {ctx.message.text}") if gap and await ctx.may("admin") else None


async def _question(ctx: Context) -> Reply | None:
    if not wants_answer(ctx.message, ctx.preferences):
        return None
    if not ctx.message.addressed and ctx.preferences.speak == "helpdesk":
        return await answer(ctx, ctx.message.text, only_from_knowledge=True)
    await ctx.agent.budget.check_rate(ctx, "questions")
    ctx.preview.start()
    return await answer(ctx, ctx.message.text)


async def _command(ctx: Context, word: str, rest: str) -> str | Reply | None:
    registry = ctx.agent.registry
    found = registry.find(word, rest) or await find_recipe(ctx, word, rest)
    if not (found or registry.family(word) or ctx.message.addressed):
        return None  # Some other bot's.
    if word != "stop":
        await ctx.agent.budget.check_rate(ctx, "questions" if found and found[0].queued else "commands")
    if not found:
        return listing(ctx, registry.family(word)) or ctx.say("command.unknown", name=plain(word))
    command, argument = found
    if not await ctx.may(command.who):
        return ctx.say("command.owner_only" if command.who == "owner" else "command.admins_only")
    if command.argument_required and not argument:
        return listing(ctx, [command])
    ctx.preview.start()
    return await command.run(ctx, argument)


def listing(ctx: Context, commands: list[Command]) -> str:
    return "\n".join(f"- `{each.usage}` {plain(each.described_in(ctx.language))}" for each in commands)


def failure_in_words(ctx: Context, error: Exception) -> str:
    match error:
        case UserError():
            return str(error)
        case ToolError():
            return plain(error)
        case KnowledgeError():
            return reason(ctx, error)
        case ModelError():
            return ctx.say(f"model_failed.{error.kind}" if ctx.agent.model.configured else "turn.no_model")
        case TimeoutError():
            return ctx.say("turn.too_slow")
        case TooLargeError():
            return ctx.say("turn.too_large", megabytes=error.megabytes)
        case StoreUnavailableError():
            return ctx.say("turn.not_stored")
        case ForgottenError():
            return ctx.say("turn.forgotten")
        case PlatformError():
            log.warning("turn %d: %s failed: %s", ctx.entry.id, ctx.place.platform, error)
            return ctx.say("turn.platform_failed")
    log.error("turn %d failed", ctx.entry.id, exc_info=error)
    return ctx.say("turn.failed")
