"""Teaching the bot from a chat: text, web pages, files and replied-to messages."""

import re
import secrets
from collections.abc import Sequence
from functools import partial

from core import language
from core.command import command
from core.commands.kb import chosen, label
from core.commands.kb_gaps import kb_answer
from core.commands.kb_link import audience
from core.context import Context
from core.errors import UserError
from core.events import Attachment, Quote, Reply
from core.gaps import gap_replied_to
from core.markdown import plain, shorten
from core.platform import PlatformError, TooLargeError
from core.respond import failure_in_words
from knowledge import feeding
from knowledge.errors import KnowledgeError
from knowledge.feeding import Feeder, Work
from knowledge.library import Added
from knowledge.naming import is_url
from knowledge.terms import fold

LONGEST_TITLE = 80
MOST_PAGES = 20
PASTED = "message.txt"  # Discord turns every long paste into a file of this name.
# "Title | text". A second bar on the line makes it a table or a spoiler.
_TITLED = re.compile(rf"([^|｜`\n]{{1,{LONGEST_TITLE}}})[|｜](?![^\n]*[|｜])\s*(\S.*)", re.DOTALL)


@command("kb add", who="teach", takes_files=True)
async def kb_add(ctx: Context, text: str = "") -> str | Reply | None:
    """Teach me a text, a web page, files, or the message you reply to."""
    message, quote = ctx.message, ctx.message.quote
    if message.attachments:
        works = _files(ctx, message.attachments, text, message.link)
    elif text and (gap := gap_replied_to(message)):
        if not await ctx.may("admin"):
            return ctx.say("command.admins_only")
        return await kb_answer.run(ctx, f"{gap} {text}")
    elif quote and (quote.text or quote.attachments) and not (_TITLED.fullmatch(text) or _urls(text)):
        works = _quoted(ctx, quote, text)
    elif titled := _TITLED.fullmatch(text):
        works = _written(ctx, titled[2], titled[1].strip(), message.link)
    else:
        works = _written(ctx, text, "", message.link)
    if not works:
        return ctx.say("kb.how_to_add")
    lines, changed = await _feed(ctx, works)
    return f"{lines}\n\n{await audience(ctx)}" if changed else lines


@command("kb refresh", who="teach")
async def kb_refresh(ctx: Context, name: str = "") -> str | Reply:
    """Fetch a web page again, or all of them."""
    entry = await chosen(ctx, name, "refresh") if name else None
    if isinstance(entry, Reply):
        return entry
    entries = [entry] if entry else await feeding.pages(ctx.kb)
    lines, _ = await _feed(ctx, [(each.title, partial(Feeder.refresh, entry=each)) for each in entries])
    return lines or ctx.say("kb.no_pages")


def _quoted(ctx: Context, quote: Quote, text: str) -> list[Work]:
    """A short `text` is the title, unless it answers a question."""
    if any(attachment.kind == "document" for attachment in quote.attachments):
        return _files(ctx, quote.attachments, text, quote.link)
    unread = _files(ctx, quote.attachments, "", quote.link)
    if text and _is_title(text) and not language.matches("language.question", quote.text):
        return unread + _written(ctx, quote.text, text, quote.link)
    return unread + _written(ctx, f"{quote.text}\n{text}".strip(), "", quote.link)


def _written(ctx: Context, text: str, title: str, link: str) -> list[Work]:
    if urls := _urls(text):
        if len(urls) > MOST_PAGES:
            raise UserError(ctx.say("kb.too_many_pages", count=MOST_PAGES))
        return [(url, partial(Feeder.page, url=url, title=title)) for url in urls]
    first_words = shorten(text, 50)
    add = partial(Feeder.note, text=text, title=title, first_words=first_words, link=link)
    return [(title or first_words, add)] if text else []


def _files(ctx: Context, attachments: Sequence[Attachment], text: str, link: str) -> list[Work]:
    """A short text is their title; a longer one is a note of its own."""
    title = text if _is_title(text) else ""

    async def add(feeder: Feeder, source: str, attachment: Attachment) -> Added:
        if attachment.kind != "document":
            raise KnowledgeError("reading.unsupported")
        try:
            data = await ctx.platform.download(attachment)
        except TooLargeError as error:
            chat = ctx.place.own_collection
            raise UserError(ctx.say("kb.file_too_large", megabytes=error.megabytes, chat=chat)) from None
        titled = f"{title}: {attachment.name}" if title and len(attachments) > 1 else title
        return await feeder.file(source, data, attachment.media_type, titled, link)

    works: list[Work] = []
    for number, attachment in enumerate(attachments, 1):
        source = attachment.name
        if source == PASTED:  # Like a note, it replaces only one that was given the same title.
            source = f"{fold(title) or secrets.token_hex(8)}/{source}"
        if any(name == attachment.name for name, _ in works):  # Sent together, so not two versions of one.
            source = f"{number}/{source}"
        works.append((attachment.name, partial(add, source=source, attachment=attachment)))
    return works if title else works + _written(ctx, text, "", link)


def _is_title(text: str) -> bool:
    return len(text) <= LONGEST_TITLE and "\n" not in text and not _urls(text)


def _urls(text: str) -> list[str]:
    """The addresses, if the text is nothing else. On Discord, <brackets> turn off a link's preview."""
    words = [word.strip("<>") for word in re.split(r"[\s，]+|,\s", text) if word]
    urls = [f"https://{word}" if word.lower().startswith("www.") else word for word in words]
    return list(dict.fromkeys(urls)) if all(map(is_url, urls)) else []


async def _feed(ctx: Context, works: Sequence[Work]) -> tuple[str, bool]:
    """A line for each, on past any that fails, and whether anything was stored."""
    lines, changed = [], False
    for number, (name, work) in enumerate(works, 1):
        shown = plain(shorten(name, LONGEST_TITLE))
        report = partial(_report, ctx, shown + (f" ({number}/{len(works)})" if len(works) > 1 else ""))
        report(0, 1)
        try:
            added = await work(Feeder(ctx.kb, ctx.agent.fetcher, ctx.message.sender.name, report))
        except (KnowledgeError, PlatformError, UserError) as error:
            lines.append(ctx.say("kb.failed", name=shown, cause=failure_in_words(ctx, error)))
        else:
            lines.append(ctx.say(f"kb.{added.outcome}", document=label(added.entry)))
            lines += (ctx.say(each.key, which=plain(each.which)) for each in added.omissions)
            changed |= added.outcome != "unchanged"
    return "  \n".join(lines), changed


def _report(ctx: Context, name: str, done: int, total: int) -> None:
    ctx.progress(ctx.say("kb.progress", name=name, percent=100 * done // total))
