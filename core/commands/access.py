"""The owner's say over who is served."""

import re
import unicodedata

from sqlite_utils import Database

from core import access
from core.command import command
from core.context import Context
from core.errors import UserError
from core.events import Button, Place, Reply
from core.intake import greeting
from core.letters import Letter, notice
from core.markdown import code, plain
from core.preferences import load_preferences

PAGE = 25


@command("claim", barrier=True)
async def claim(ctx: Context, code: str) -> str:
    """Become the owner, with the code that kibitz printed at start."""
    return ctx.say(
        "access.claimed" if await ctx.store.write(access.claim, ctx.message, code) else "access.wrong_code"
    )


@command("approve", who="owner", barrier=True)
async def approve(ctx: Context, id: str = "") -> Reply:
    """Admit this chat, the person replied to, or an id from /chats."""
    chat = _meant(ctx, id)
    ctx.agent.outbox.post(await ctx.store.write(_approve, ctx, chat))
    return Reply(ctx.say("access.approved", id=code(chat)), replaces=True)


@command("block", who="owner", barrier=True)
async def block(ctx: Context, id: str = "") -> Reply:
    """Ignore this chat, the person replied to, or an id from /chats."""
    chat = _meant(ctx, id)
    if await ctx.store.read(access.access_of, chat) == "owner":
        return Reply(ctx.say("access.not_yourself"))
    await ctx.store.write(access.set_access, chat, "blocked")
    return Reply(ctx.say("access.blocked", id=code(chat)), replaces=True)


@command("chats", who="owner")
async def chats(ctx: Context, page: str = "") -> Reply:
    """List the chats and people that I know, and who is waiting."""
    if not ctx.place.private:
        return Reply(ctx.say("command.private_only"))
    number = max(int(page), 1) if page.isdecimal() and len(page) < 9 else 1
    rows = await ctx.store.read(_page, number)
    lines = []
    for chat, title, state in rows[:PAGE]:
        state = "approved" if state in (None, "waiting") and chat in ctx.agent.allowed else state or "visited"
        lines.append(f"- {plain(title)} {code(chat)}: {ctx.say(f'access.is_{state}')}")
    more = ((Button(ctx.say("access.more"), f"/chats {number + 1}"),),) if len(rows) > PAGE else ()
    return Reply("\n".join([*lines, "", ctx.say("access.how")]), more, replaces=True)


def _meant(ctx: Context, typed: str) -> str:
    if not typed:
        quote = ctx.message.quote
        return f"{ctx.place.platform}:{quote.author.id}" if quote and not quote.from_bot else ctx.place.chat
    found = re.fullmatch(r"(?:([a-z]+):)?(-?\d+)", unicodedata.normalize("NFKC", typed).lower().strip("` "))
    if not found:
        raise UserError(ctx.say("access.not_an_id"))
    return f"{found[1] or ctx.place.platform}:{found[2]}"


def _approve(db: Database, ctx: Context, chat: str) -> list[Letter]:
    if access.access_of(db, chat) in ("owner", "approved"):
        return []
    access.set_access(db, chat, "approved")
    place: Place | None = ctx.place if chat == ctx.place.chat else access.waiting_place(db, chat)
    if not place:
        return []
    preferences = load_preferences(db, chat)
    hello = greeting(preferences.language or ctx.language, place, preferences, ctx.settings.keep_days)
    return [notice(db, place, hello)]


def _page(db: Database, number: int) -> list[tuple[str, str, str | None]]:
    query = (
        "SELECT chat, title, access FROM chats WHERE title != '' OR access NOT NULL"
        " ORDER BY access IS NOT 'waiting', title LIMIT ? OFFSET ?"
    )
    return db.execute(query, [PAGE + 1, (number - 1) * PAGE]).fetchall()
