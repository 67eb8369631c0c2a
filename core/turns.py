"""Ending a turn: one transaction closes its inbox row, remembers the exchange and stores the reply."""

import json
import time
from dataclasses import asdict, replace

from sqlite_utils import Database

from core.command import parse_command
from core.context import Context, Exchange
from core.events import Message, Place, Reply
from core.inbox import Entry, close_entry, relocated
from core.letters import Letter, store_letter
from core.memory import history, lookups
from core.memory.epochs import current_epoch
from core.moves import carry_over


def finish(db: Database, ctx: Context, reply: Reply | None, thread: Place | None) -> list[Letter]:
    """`thread` is where the reply goes, if a new one was opened for it."""
    close_entry(db, ctx.entry.id)
    message = relocated(db, ctx.message)
    if current_epoch(db, message.place.conversation) == ctx.epoch:
        if ctx.exchange:
            _remember(db, ctx, replace(message, place=thread or message.place), ctx.exchange)
        elif ctx.preferences.listen and not message.addressed and not parse_command(message.text):
            history.overhear(db, message)
    carry_over(db, ctx.place.chat)
    letter = _letter(ctx, reply, thread)
    return [store_letter(db, letter)] if letter else []


def abandon(db: Database, entry: Entry, reply: Reply) -> list[Letter]:
    """End a turn that `finish` could not, relying on nothing but its entry."""
    close_entry(db, entry.id)
    return [store_letter(db, Letter(entry.target, reply, reuse=entry.shown))]


def _letter(ctx: Context, reply: Reply | None, thread: Place | None) -> Letter | None:
    target, shown, pressed = ctx.entry.target, tuple(ctx.preview.shown), ctx.message.pressed
    if not reply:
        return Letter(target, Reply(), discard=shown) if shown else None
    reply = replace(reply, files=(*reply.files, *ctx.files))
    turn = ctx.entry.id if ctx.exchange else None
    if thread:
        return Letter(replace(target, place=thread, key=f"{target.key}/thread", reply_to=""), reply, turn)
    if pressed and reply.replaces:
        return Letter(target, reply, turn, reuse=(pressed,), discard=shown)
    if ctx.preview.becomes_answer:
        return Letter(target, reply, turn, reuse=shown)
    return Letter(target, reply, turn, discard=shown)


def _remember(db: Database, ctx: Context, message: Message, exchange: Exchange) -> None:
    place, turn = message.place, ctx.entry.id
    row = {
        "id": turn,
        "chat": place.chat,
        "conversation": place.conversation,
        "collection": place.own_collection,
        "person": message.person,
        "message_id": message.id,
        "at": message.at,
        "seconds": time.monotonic() - ctx.began,
        "question": exchange.question,
        "answer": exchange.answer,
        "sources": json.dumps([asdict(source) for source in exchange.sources], ensure_ascii=False),
        "steps": json.dumps([asdict(step) for step in ctx.steps], ensure_ascii=False),
        "lookups": lookups.stored(ctx.sources.looked_up(exchange.sources)),
        "gap": exchange.gap,
    }
    db.execute(f"INSERT INTO turns ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
    if not exchange.answer:
        history.overhear(db, message)
        return
    history.record_exchange(db, message, turn, exchange.question, exchange.answer)
    db.execute(
        "INSERT INTO activity VALUES (?1, ?2, 1, ?3) ON CONFLICT DO UPDATE"
        " SET questions = questions + 1, from_knowledge = from_knowledge + ?3",
        [
            place.chat,
            ctx.agent.budget.today().date().isoformat(),
            any(each.knowledge for each in exchange.sources),
        ],
    )
