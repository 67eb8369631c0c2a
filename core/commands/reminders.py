"""Listing and cancelling reminders."""

import re
import unicodedata

from core.command import command
from core.context import Context
from core.errors import UserError
from core.events import Button, Reply, in_rows
from core.language import matches
from core.markdown import plain, shorten

MOST_BUTTONS = 25


@command("reminders")
async def reminders(ctx: Context, cancel: str = "") -> Reply:
    """List the reminders here, and cancel them."""
    if not cancel or matches("reminders.list_word", cancel):
        return await _listing(ctx)
    cancelled = await _cancel(ctx, unicodedata.normalize("NFKC", cancel))
    return await _listing(ctx, cancelled) if ctx.message.pressed else Reply(cancelled)


async def _cancel(ctx: Context, typed: str) -> str:
    from core.reminders import book

    found = re.fullmatch(r"(\w+?)\s*#?(\d{1,18})\W?", typed)
    if not (found and matches("reminders.cancel_word", found[1])):
        raise UserError(ctx.say("reminders.usage"))
    here = {each.id: each for each in await ctx.store.read(book.listed, ctx.place)}
    if not (reminder := here.get(int(found[2]))):
        raise UserError(ctx.say("reminders.unknown", id=found[2]))
    own = reminder.person == ctx.message.person and not ctx.message.sender.anonymous
    if not (own or await ctx.may("admin")):
        raise UserError(ctx.say("reminders.not_yours", name=plain(reminder.name)))
    await ctx.store.write(book.remove, reminder.id)
    return ctx.say("reminders.cancelled", id=reminder.id, text=plain(shorten(reminder.text, 80)))


async def _listing(ctx: Context, *before: str) -> Reply:
    from core.reminders import book, wording

    here = await ctx.store.read(book.listed, ctx.place)
    lines = "\n".join(
        ctx.say(
            "reminders.line",
            id=each.id,
            text=plain(shorten(each.text, 80)),
            name=plain(each.name),
            when=wording.described(ctx.language, each.schedule),
        )
        for each in here
    )
    parts = [lines, ctx.say("reminders.usage")] if here else [ctx.say("reminders.none")]
    buttons = [
        Button(ctx.say("reminders.cancel", id=each.id), f"/reminders cancel {each.id}")
        for each in here[:MOST_BUTTONS]
    ]
    width = 3 if len(buttons) <= 15 else 5
    return Reply("\n\n".join([*before, *parts]), in_rows(buttons, width), replaces=True)
