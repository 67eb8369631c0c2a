"""Setting a reminder."""

import asyncio
import time

from core.context import Context
from core.markdown import plain
from core.preferences import load_preferences
from core.refusal import RefusalError
from core.reminders.alarm import wake
from core.services import load
from core.tool import tool

LONGEST_TEXT = 500


@tool(direct=True, side_effects=True, any_url=True)
async def remind(ctx: Context, text: str, when: str) -> str:
    """Set a reminder. when: in 20 minutes | Friday 5pm | March 3 09:00 | every Monday 9am"""
    await load("core.reminders.book")
    from core.reminders import book, wording
    from core.reminders.when import understand

    text = " ".join(text.split())
    if not 0 < len(text) <= LONGEST_TEXT:
        raise RefusalError("remind.about_what", most=LONGEST_TEXT)
    schedule = await asyncio.to_thread(understand, when, time.time(), ctx.zone, ctx.chat_zone)
    own = await ctx.store.read(load_preferences, ctx.message.person)
    id = await ctx.write(book.add, ctx.message, ctx.language, text, schedule)
    wake(ctx.agent)

    lines = [ctx.say("reminders.set", text=plain(text), when=wording.described(ctx.language, schedule))]
    if ctx.preferences.timezone and schedule.zone != ctx.chat_zone:
        lines.append(
            ctx.say("reminders.chat_time", when=wording.moment(ctx.language, schedule.due, ctx.chat_zone))
        )
    if not (own.timezone or ctx.preferences.timezone) and schedule.zone == ctx.zone:
        lines.append(ctx.say("reminders.default_zone"))
    return "  \n".join([*lines, ctx.say("reminders.how_to_cancel", id=id)])
