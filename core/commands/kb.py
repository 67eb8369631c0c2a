"""Looking through the knowledge base, and taking things out of it."""

import asyncio
import math

from core.command import command
from core.context import Context
from core.errors import UserError
from core.events import Button, File, Reply
from core.markdown import block_quote, link, plain, shorten
from core.sources import title_of
from knowledge.export import as_markdown, day_added, export
from knowledge.library import EVERYONE, Entry
from knowledge.naming import is_called, origin

PAGE = 10
CHOICES = 5
SHOWN_CHARACTERS = 1200
EXPORT_MEGABYTES = 10  # The most that both platforms let a bot send.


@command("kb list")
async def kb_list(ctx: Context, page: str = "") -> str | Reply:
    """List the documents in the knowledge base."""
    count = await ctx.kb.count()
    if not count:
        return ctx.say("kb.empty")
    pages = math.ceil(count / PAGE)
    number = min(page_number(page), pages)
    lines = [
        f"- {label(entry)}{_whose(ctx, entry)}" for entry in await ctx.kb.documents((number - 1) * PAGE, PAGE)
    ]
    turns = tuple(
        Button(ctx.say(f"kb.{name}"), f"/kb list {target}")
        for name, target in (("previous", number - 1), ("next", number + 1))
        if 1 <= target <= pages
    )
    text = ctx.say("kb.list", count=count, page=number, pages=pages, lines="\n".join(lines))
    return Reply(text, (turns,) if turns else (), replaces=True)


@command("kb show")
async def kb_show(ctx: Context, name: str) -> Reply:
    """Show a document, by its number or title."""
    entry = await chosen(ctx, name, "show")
    if isinstance(entry, Reply):
        return entry
    text = await asyncio.to_thread(as_markdown, await ctx.kb.read(entry))
    facts = ctx.say("kb.added_by", name=plain(entry.added_by), day=day_added(entry))
    about = " · ".join(filter(None, (facts, plain(shorten(origin(entry), 200)))))
    shown = f"{label(entry)}{_whose(ctx, entry)}  \n{about}\n\n{block_quote(text[:SHOWN_CHARACTERS])}"
    if len(text) <= SHOWN_CHARACTERS:
        return Reply(shown)
    return Reply(f"{shown}…\n\n{ctx.say('kb.whole_text')}", files=(File(f"{entry.id}.md", text.encode()),))


@command("kb search")
async def kb_search(ctx: Context, words: str) -> str:
    """Find passages, without asking the model."""
    hits = await ctx.kb.search(words, k=3)
    found = (f"**{link(title_of(hit), hit.url)}**\n\n{block_quote(shorten(hit.text, 500))}" for hit in hits)
    return "\n\n".join(found) or ctx.say("kb.no_match" if await ctx.kb.has_documents() else "kb.empty")


@command("kb remove", who="teach", barrier=True)
async def kb_remove(ctx: Context, name: str) -> Reply:
    """Remove a document, by its number or title."""
    entry = await chosen(ctx, name, "remove", exactly=True)
    if isinstance(entry, Reply):
        return entry
    await ctx.kb.remove(entry)
    return Reply(ctx.say("kb.removed", title=plain(entry.title)), replaces=True)


@command("kb export", who="admin")
async def kb_export(ctx: Context) -> str | Reply:
    """Send the knowledge base as Markdown files."""
    count = await ctx.kb.count()
    if not count:
        return ctx.say("kb.empty")
    archive = await export(ctx.kb)
    if len(archive) > EXPORT_MEGABYTES * 2**20:
        return ctx.say("kb.export_too_large", megabytes=EXPORT_MEGABYTES, chat=ctx.place.own_collection)
    return Reply(ctx.say("kb.exported", count=count), files=(File("knowledge.zip", archive),))


async def chosen(ctx: Context, name: str, verb: str, exactly: bool = False) -> Entry | Reply:
    """The document meant, or buttons that give the same command for each that might be."""
    found = await ctx.kb.find(name)
    if not found:
        raise UserError(ctx.say("kb.not_found", name=plain(shorten(name, 80))))
    if len(found) == 1 and (not exactly or is_called(found[0], name)):
        return found[0]
    buttons = tuple(
        (Button(shorten(f"#{entry.id} {entry.title}", 60), f"/kb {verb} #{entry.id}"),)
        for entry in found[:CHOICES]
    )
    more = ctx.say("kb.more_choices", count=len(found)) if len(found) > CHOICES else ""
    return Reply(f"{ctx.say(f'kb.which_to_{verb}')} {more}".strip(), buttons)


def label(entry: Entry) -> str:
    return f"\\#{entry.id} {link(shorten(entry.title, 80), entry.url)}"


def page_number(typed: str) -> int:
    return max(int(typed[:9]), 1) if typed.isdecimal() else 1


def _whose(ctx: Context, entry: Entry) -> str:
    if not ctx.kb.may_change(entry):
        return " " + ctx.say("kb.for_everyone" if entry.collection == EVERYONE else "kb.from_link")
    return "" if entry.collection == ctx.place.chat else " " + ctx.say("kb.for_channel")
