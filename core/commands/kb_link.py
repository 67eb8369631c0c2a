"""Letting two chats read each other's knowledge."""

from sqlite_utils import Database

from core import link_offers
from core.command import command
from core.context import Context
from core.events import Button, Reply
from core.language import say
from core.letters import Letter, notice
from core.link_offers import Offer
from core.markdown import code, plain, shorten
from knowledge.errors import KnowledgeError
from knowledge.links import CODE_MINUTES


@command("kb link", who="admin")
async def kb_link(ctx: Context, text: str = "") -> str:
    """Share knowledge with another chat: get a code here, and give it there."""
    if ctx.place.restricted:
        raise KnowledgeError("library.restricted")
    if not text:
        return await _offer(ctx)
    offer = await ctx.store.read(link_offers.find, text)
    if not offer:
        raise KnowledgeError("library.bad_code", minutes=CODE_MINUTES)
    if offer.place.chat == ctx.place.chat:
        raise KnowledgeError("library.own_code")
    if not offer.trusts(ctx.message):
        return await _ask(ctx, offer)
    other = await ctx.kb.link(offer.code, _label(ctx))
    await ctx.store.write(link_offers.withdraw, offer.place.chat)
    told = Reply(say(offer.language, "kb.linked", name=plain(_label(ctx))))
    ctx.agent.outbox.post([await ctx.store.write(notice, offer.place, told)])
    return ctx.say("kb.linked", name=plain(other.label))


@command("kb confirm", who="admin", hidden=True)
async def kb_confirm(ctx: Context, number: str) -> Reply:
    """Let the chat that shows this number use this chat's link code."""
    request = await ctx.store.read(link_offers.requested, ctx.place.chat, number)
    if not request:
        raise KnowledgeError("kb.no_such_request")
    await ctx.agent.library.shelf([request.chat], request.chat).link(request.code, request.label)
    await ctx.store.write(link_offers.withdraw, ctx.place.chat)
    return Reply(ctx.say("kb.linked", name=plain(request.label)), replaces=True)


@command("kb unlink", who="admin", barrier=True)
async def kb_unlink(ctx: Context, chat: str = "") -> Reply:
    """Stop sharing knowledge with a linked chat."""
    await ctx.store.write(link_offers.withdraw, ctx.place.chat)
    links = await ctx.kb.links()
    meant = [each for each in links if chat.casefold() in ("", each.collection, each.label.casefold())]
    if len(meant) == 1:
        await ctx.kb.unlink(meant[0].collection)
        return Reply(ctx.say("kb.unlinked", name=plain(meant[0].label)), replaces=True)
    if not links:
        return Reply(ctx.say("kb.no_links"))
    choices = (f"- {plain(each.label)}: {code(f'/kb unlink {each.collection}')}" for each in links)
    return Reply("\n".join([ctx.say("kb.which_to_unlink"), *choices]))


async def audience(ctx: Context) -> str:
    """Who can be told what is added here."""
    place = ctx.place
    if place.restricted:
        return ctx.say("kb.audience_channel")
    kind = "private" if place.private else "server" if place.channel else "group"
    return f"{ctx.say(f'kb.audience_{kind}')} {await _linked_chats(ctx)}".strip()


async def _linked_chats(ctx: Context) -> str:
    names = ", ".join(plain(each.label) for each in await ctx.kb.links())
    return ctx.say("kb.shared_with", names=names) if names else ""


async def _offer(ctx: Context) -> str:
    secret = await ctx.kb.link_code(_label(ctx))
    await ctx.store.write(link_offers.record, secret, ctx.message, ctx.language)
    parts = (
        ctx.say("kb.link_code", command=code(f"/kb link {secret}"), minutes=CODE_MINUTES),
        ctx.say("kb.keep_code_secret" if ctx.place.private else "kb.code_needs_confirming"),
        await _linked_chats(ctx),
    )
    return "\n\n".join(filter(None, parts))


async def _ask(ctx: Context, offer: Offer) -> str:
    def ask(db: Database) -> tuple[str, list[Letter]]:
        number, new = link_offers.request(db, offer, ctx.place.chat, _label(ctx))
        names = {"person": plain(shorten(ctx.message.sender.name, 40)), "name": plain(_label(ctx))}
        question = say(offer.language, "kb.link_request", number=number, **names)
        button = Button(say(offer.language, "kb.confirm", number=number), f"/kb confirm {number}")
        return number, [notice(db, offer.place, Reply(question, ((button,),)))] if new else []

    number, letters = await ctx.store.write(ask)
    ctx.agent.outbox.post(letters)
    return ctx.say("kb.link_waiting", number=number)


def _label(ctx: Context) -> str:
    title = ctx.message.sender.name if ctx.place.private else ctx.place.title
    return shorten(title, 60) or ctx.place.chat
