"""The owner's say over who is served."""

import re

from sqlite_utils import Database

from core import access
from core.command import command
from core.context import Context
from core.errors import UserError
from core.events import Button, Reply
from core.intake import greeting
from core.letters import Letter, notice
from core.markdown import shorten
from core.moves import current_chat
from core.preferences import chat_label, load_preferences

PAGE = 25
APPROVE_BUTTONS = 4


@command("claim", barrier=True)
async def claim(ctx: Context, code: str) -> str:
    """Become the owner, with the code that kibitz printed at start."""
    if not await ctx.store.write(access.claim, ctx.message, code):
        return ctx.say("access.claim_anonymous" if ctx.message.sender.anonymous else "access.wrong_code")
    waiting = await ctx.store.read(lambda db: db["chats"].count_where("access = 'waiting'"))
    pending = [ctx.say("access.waiting", count=waiting)] if waiting else []
    return "\n\n".join([ctx.say("access.claimed"), *pending])


@command("approve", who="owner", barrier=True)
async def approve(ctx: Context, id: str = "") -> Reply:
    """Admit this chat, the person replied to, or an id from /chats."""
    chat = await _meant(ctx, id)
    ctx.agent.outbox.post(await ctx.store.write(_approve, ctx, chat))
    return Reply(ctx.say("access.approved", chat=await ctx.store.read(chat_label, chat)), replaces=True)


@command("block", who="owner", barrier=True)
async def block(ctx: Context, id: str = "") -> Reply:
    """Ignore this chat, the person replied to, or an id from /chats."""
    chat = await _meant(ctx, id)
    await ctx.store.write(access.set_access, chat, "blocked")
    return Reply(ctx.say("access.blocked", chat=await ctx.store.read(chat_label, chat)), replaces=True)


@command("chats", who="owner")
async def chats(ctx: Context, page: str = "") -> Reply:
    """List the chats and people that I know, and who is waiting."""
    if not ctx.place.private:
        return Reply(ctx.say("command.private_only"))
    number = max(int(page), 1) if page.isdecimal() and len(page) < 9 else 1
    rows = await ctx.store.read(_page, number)
    if not rows:
        return Reply(ctx.say("access.no_chats"))
    lines: list[str] = []
    buttons: list[tuple[Button, ...]] = []
    for chat, title, label, state in rows[:PAGE]:
        state = "approved" if state in (None, "waiting") and chat in ctx.agent.allowed else state or "visited"
        lines.append(f"- {label}: {ctx.say(f'access.is_{state}')}")
        if state == "waiting" and len(buttons) < APPROVE_BUTTONS:
            words = f"{ctx.say('access.approve')} {shorten(title or chat, 30)}"
            buttons.append((Button(words, f"/approve {chat}"),))
    if len(rows) > PAGE:
        buttons.append((Button(ctx.say("access.more"), f"/chats {number + 1}"),))
    return Reply("\n".join([*lines, "", ctx.say("access.how")]), tuple(buttons), replaces=True)


async def _meant(ctx: Context, typed: str) -> str:
    """The chat or person that a command is about, which is never an owner."""
    quote = ctx.message.quote
    id = access.tidy_id(typed) or (quote.author.id if quote and not quote.from_bot else ctx.place.id)
    # People paste a whole line of /chats. The id comes after the title, which a stranger chose.
    listed = re.findall(r"(telegram|discord): *(-?[0-9]+)\b", id)
    chat = ":".join(listed[-1]) if listed else f"{ctx.place.platform}:{id}"
    if await ctx.store.read(access.access_of, chat) == "owner":
        raise UserError(ctx.say("access.not_yourself"))
    if not re.fullmatch(r"(telegram|discord):-?[0-9]{1,20}", chat):
        raise UserError(ctx.say("access.not_an_id"))
    return await ctx.store.read(current_chat, chat)


def _approve(db: Database, ctx: Context, chat: str) -> list[Letter]:
    served = access.is_admitted(db, ctx.agent.allowed, chat)
    access.set_access(db, chat, "approved")
    asked = access.end_waiting(db, chat)
    if chat == ctx.place.chat:
        asked = (ctx.place, ctx.language)
    if served or not asked:
        return []
    place, language = asked
    return [notice(db, place, greeting(language, place, load_preferences(db, chat), ctx.settings.keep_days))]


def _page(db: Database, number: int) -> list[tuple[str, str, str, str | None]]:
    query = (
        "SELECT chat, title, access FROM chats WHERE (title != '' OR access NOT NULL) AND chat != ?"
        " ORDER BY access IS NOT 'waiting', title LIMIT ? OFFSET ?"
    )
    rows = db.execute(query, [access.TERMINAL.chat, PAGE + 1, (number - 1) * PAGE]).fetchall()
    return [(chat, title, chat_label(db, chat), state) for chat, title, state in rows]
