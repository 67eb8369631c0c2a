"""Showing admins what people asked in vain, one message a question, so that a reply can answer it."""

import re
from dataclasses import replace

from sqlite_utils import Database

from core import gaps
from core.command import command
from core.commands.kb import label, page_number
from core.commands.kb_link import audience
from core.context import Context
from core.errors import UserError
from core.events import Button, Reply
from core.letters import Letter, notice
from core.markdown import block_quote, shorten
from knowledge.feeding import Feeder

PAGE = 5  # Telegram lets a bot send a group about 20 messages a minute.
_NUMBERED = re.compile(r"[#＃]?(\d{1,15})[.:：,，、]?\s*(.*)", re.DOTALL)


@command("kb gaps", who="admin")
async def kb_gaps(ctx: Context, page: str = "") -> str | Reply:
    """Show what people asked that I could not answer."""
    found = await gaps.open_gaps(ctx.store, ctx.agent.library, ctx.place)
    if not found:
        return ctx.say("kb.no_gaps")
    number = min(page_number(page), (len(found) - 1) // PAGE + 1)
    shown = found[(number - 1) * PAGE : number * PAGE]
    cards = [_card(ctx, gap) for gap in shown]
    if (left := len(found) - number * PAGE) > 0:
        more = Button(ctx.say("kb.more_gaps", count=left), f"/kb gaps {number + 1}")
        cards[-1] = replace(cards[-1], buttons=(*cards[-1].buttons, (more,)))
    await ctx.preview.close()
    # The command's own reply is sent last, but a slash command's may be shown in a place held for it above.
    in_order = len(cards) == 1 or not ctx.message.ticket
    reply = cards.pop() if in_order else Reply(ctx.say("kb.gaps", count=len(found)))

    def store_cards(db: Database) -> list[Letter]:
        gaps.note_shown(db, shown)
        return [notice(db, ctx.place, card) for card in cards]

    ctx.agent.outbox.post(await ctx.write(store_cards))
    return reply


@command("kb answer", who="admin")
async def kb_answer(ctx: Context, text: str) -> str:
    """Close a gap: give its number, then the answer."""
    number, question, answer = await _open_gap(ctx, text)
    if not answer:
        return ctx.say("kb.how_to_answer")
    feeder = Feeder(ctx.kb, ctx.agent.fetcher, ctx.message.sender.name)
    added = await feeder.answer(shorten(question, 300), answer, shorten(question, 80), ctx.message.link)
    await ctx.store.write(gaps.close, number)
    return f"{ctx.say('kb.gap_closed', document=label(added.entry))}\n\n{await audience(ctx)}"


@command("kb dismiss", who="admin", hidden=True)
async def kb_dismiss(ctx: Context, text: str) -> Reply:
    """Close a gap without an answer."""
    number, _, _ = await _open_gap(ctx, text)
    await ctx.store.write(gaps.close, number)
    return Reply(ctx.say("kb.gap_dismissed", number=number), replaces=True)


def _card(ctx: Context, gap: gaps.Gap) -> Reply:
    times = ctx.say("kb.asked_once" if gap.asked == 1 else "kb.asked_often", count=gap.asked)
    parts = [f"{gaps.MARK} #{gap.number} · {times}", *map(block_quote, gap.wordings)]
    if unshown := gap.asked - len(gap.turns):
        parts.append(ctx.say("kb.stay_open", count=unshown))
    how = "kb.reply_to_answer" if len(gap.wordings) == 1 else "kb.reply_to_answer_all"
    parts.append(ctx.say(how, number=gap.number))
    return Reply("\n\n".join(parts), ((Button(ctx.say("kb.dismiss"), f"/kb dismiss {gap.number}"),),))


async def _open_gap(ctx: Context, text: str) -> tuple[int, str, str]:
    """The number that `text` starts with, its question, and the rest of `text`."""
    numbered = _NUMBERED.fullmatch(text)
    if not numbered:
        raise UserError(ctx.say("kb.how_to_answer"))
    question = await ctx.store.read(gaps.question_of, ctx.place, int(numbered[1]))
    if question is None:
        raise UserError(ctx.say("kb.no_such_gap"))
    return int(numbered[1]), question, numbered[2]
