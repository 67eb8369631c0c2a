"""Showing what a conversation remembers, and removing facts."""

import re

from sqlite_utils import Database

from core.command import command
from core.context import Context
from core.errors import UserError
from core.events import Button, Reply, in_rows
from core.markdown import block_quote, plain
from core.memory.facts import Fact, facts_of
from core.memory.shredding import shred
from knowledge.terms import fold

_FORGET = re.compile(r"(?:forget|remove|delete|删除|忘掉|忘记)\s*#?(.+)", re.DOTALL)


@command("memory")
async def memory(ctx: Context, action: str = "") -> Reply:
    """Show the facts I keep here, or remove one."""
    if action:
        await ctx.store.write(shred, "facts", [(await _fact_to_forget(ctx, action)).id])
    facts, summary = await ctx.store.read(_kept, ctx.place.conversation)
    listed = "\n".join(f"- **#{fact.id}** {plain(fact.name)}: {plain(fact.text)}" for fact in facts)
    parts = (
        ctx.say("memory.removed") if action else "",
        f"{ctx.say('memory.facts')}\n{listed}" if facts else ctx.say("memory.no_facts"),
        f"{ctx.say('memory.summary')}\n{block_quote(summary)}" if summary else "",
    )
    buttons = [Button(ctx.say("memory.forget", id=fact.id), f"/memory forget {fact.id}") for fact in facts]
    return Reply("\n\n".join(filter(None, parts)), in_rows(buttons, 5), replaces=True)


async def _fact_to_forget(ctx: Context, action: str) -> Fact:
    if not (typed := _FORGET.fullmatch(fold(action))):
        raise UserError(ctx.say("memory.usage"))
    wanted, facts = typed[1], await ctx.store.read(facts_of, ctx.place.conversation)
    found = [
        fact for fact in facts if (str(fact.id) == wanted if wanted.isdigit() else wanted in fold(fact.text))
    ]
    if len(found) != 1:
        raise UserError(ctx.say("memory.several" if found else "memory.no_such"))
    if found[0].person != ctx.message.person and not await ctx.may("reset"):
        raise UserError(ctx.say("memory.not_yours"))
    return found[0]


def _kept(db: Database, conversation: str) -> tuple[list[Fact], str]:
    row = db.execute("SELECT text FROM summaries WHERE conversation = ?", [conversation]).fetchone()
    return facts_of(db, conversation), row[0] if row else ""
