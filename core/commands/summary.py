"""Looking back over a period: what I missed, and the conversation as a file."""

import re
from datetime import datetime

from sqlite_utils import Database

from core.command import command
from core.context import Context
from core.errors import UserError
from core.events import File, Message, Reply
from core.markdown import plain, shorten
from core.masking import mask
from core.memory.catch_up import jump_link, summarise
from core.memory.cutoffs import anyone_erased_since
from core.memory.epochs import ForgottenError
from core.memory.lines import Line, pages_between
from core.memory.period import Period, PeriodError, parse_period

MOST_MESSAGES = 5000
MOST_MENTIONS = 5
LARGEST_EXPORT = 2 << 20  # Bytes. The file waits in the outbox, so the database has to take it in one go.
_BLOCK_START = re.compile(r"^(?=[=+#-])|(?<=\d)(?=[.)](?:\s|$))", re.MULTILINE)


@command("summary", queued=True)
async def summary(ctx: Context, period: str = "") -> str:
    """Catch up on what you missed, or on a period such as 2h or yesterday."""
    if not ctx.agent.model.configured:
        return ctx.say("summary.no_model")
    after = 0 if period else await ctx.store.read(_last_spoke, ctx.message)
    lines: list[Line] = []
    mentions: list[Line] = []
    async for page in pages_between(ctx.store, ctx.place.conversation, *_period(ctx, period), after):
        lines += page
        mentions += _mentions(ctx, page)
        if len(lines) > MOST_MESSAGES:
            break
    if not lines:
        nothing = ctx.say("summary.nothing_new" if after else "summary.nothing")
        return nothing if ctx.preferences.listen else f"{nothing} {ctx.say('summary.not_listening')}"
    text, covered = await summarise(ctx, lines[:MOST_MESSAGES])
    if await ctx.store.read(anyone_erased_since, ctx.message):
        raise ForgottenError
    coverage = _coverage(ctx, len(covered), covered[-1], covered[0], whole=len(covered) == len(lines))
    return "\n\n".join(filter(None, (text or ctx.say("turn.no_answer"), _listed(ctx, mentions), coverage)))


@command("export", who="admin")
async def export(ctx: Context, period: str = "") -> str | Reply:
    """Get this conversation as a Markdown file."""
    entries: list[bytes] = []
    lines: list[Line] = []
    size, whole = 0, True
    async for page in pages_between(ctx.store, ctx.place.conversation, *_period(ctx, period)):
        if size > LARGEST_EXPORT:
            whole = False
            break
        more = [_entry(ctx, line) for line in page]
        entries += more
        size += sum(map(len, more))
        lines += page
    if not entries:
        return ctx.say("summary.nothing")
    heading = f"# {plain(shorten(ctx.place.title, 200)) or 'kibitz'}\n\n{plain(ctx.zone)}\n\n".encode()
    file = File(f"conversation-{datetime.now(ctx.zone):%Y-%m-%d}.md", heading + b"".join(reversed(entries)))
    return Reply(_coverage(ctx, len(entries), lines[-1], lines[0], whole), files=(file,))


def _period(ctx: Context, typed: str) -> Period:
    try:
        return parse_period(typed, datetime.now(ctx.zone)) if typed else Period()
    except PeriodError as error:
        raise UserError(ctx.say(str(error), text=plain(shorten(typed, 60)))) from None


def _last_spoke(db: Database, message: Message) -> int:
    """Up to the answer, if the last thing that they said was a question."""
    row = db.execute(
        "SELECT id + (turn NOT NULL) FROM messages WHERE chat = ? AND person = ? AND conversation = ?"
        " ORDER BY id DESC LIMIT 1",
        [message.place.chat, message.person, message.place.conversation],
    ).fetchone()
    return row[0] if row else 0


def _mentions(ctx: Context, lines: list[Line]) -> list[Line]:
    """Found here, since a model may pass one over."""
    sender = ctx.message.sender
    names = "|".join(re.escape(name) for name in (sender.handle, sender.name) if name)
    mention = re.compile(rf"(?<![A-Za-z0-9])@(?:{names})(?![A-Za-z0-9_])", re.IGNORECASE)
    return [x for x in lines if x.person not in (None, ctx.message.person) and mention.search(x.text)]


def _listed(ctx: Context, mentions: list[Line]) -> str:
    rows = (
        f"- {plain(line.name)}: {plain(shorten(mask(line.text), 120))} {jump_link(ctx, line)}"
        for line in reversed(mentions[:MOST_MENTIONS])
    )
    return "\n".join([ctx.say("summary.mentions", count=len(mentions)), *rows]) if mentions else ""


def _coverage(ctx: Context, count: int, first: Line, last: Line, whole: bool) -> str:
    key = "summary.covered" if whole else "summary.covered_part"
    return ctx.say(key, count=f"{count:,}", first=_when(ctx, first), last=_when(ctx, last))


def _when(ctx: Context, line: Line) -> str:
    return f"{datetime.fromtimestamp(line.at, ctx.zone):%Y-%m-%d %H:%M}"


def _entry(ctx: Context, line: Line) -> bytes:
    """People's text stays text. The bot's Markdown is kept, short of HTML and images."""
    if line.person:
        text = _BLOCK_START.sub(r"\\", plain("\n".join(row.lstrip() for row in line.text.splitlines())))
    else:
        text = line.text.replace("<", "&lt;").replace("![", "!\\[")
    quoted = "  \n".join(f"> {row}" for row in text.splitlines())
    return f"**{plain(shorten(line.name, 100))}**, {_when(ctx, line)}\n\n{quoted}\n\n".encode()
