"""Looking into answers: the steps behind one, and those that people marked as poor."""

import json

from sqlite_utils import Database

from core.citations import without_gap_mark
from core.command import command
from core.context import Context
from core.markdown import block_quote, code, plain, shorten
from core.sources import Source, source_list
from core.steps import Step, brief

POOR_ANSWERS_SHOWN = 8


@command("why")
async def why(ctx: Context) -> str:
    """Show the steps behind my last answer, or the one you reply to."""
    quote = ctx.message.quote
    answer_id = quote.id if quote and quote.from_bot else None
    if not (turn := await ctx.store.read(_turn, ctx.place.chat, ctx.place.conversation, answer_id)):
        return ctx.say("why.nothing")
    question, seconds, stored_steps, sources = turn
    steps = [Step(**each) for each in json.loads(stored_steps)]
    parts = (
        block_quote(brief(question)),
        "\n".join(f"{number}. {_described(ctx, step)}" for number, step in enumerate(steps, 1)),
        _sources(sources),
        ctx.say("why.total", seconds=f"{seconds:.1f}", tokens=f"{sum(step.tokens for step in steps):,}"),
    )
    return "\n\n".join(filter(None, parts))


@command("feedback", who="admin")
async def feedback(ctx: Context) -> str:
    """Review the answers that got a thumb down, with their sources."""
    entries = [
        f"👎 {votes} **{plain(brief(question))}**\n{block_quote(shorten(answer, 300))}\n\n"
        + (_sources(sources) or ctx.say("feedback.no_sources"))
        for votes, question, answer, sources in await ctx.store.read(_poor, ctx.place.readable_collections)
    ]
    return "\n\n".join([*entries, ctx.say("feedback.next")]) if entries else ctx.say("feedback.none")


def _described(ctx: Context, step: Step) -> str:
    name = code(step.name) if step.kind == "tool" else ctx.say(f"why.{step.kind}", name=plain(step.name))
    tokens = ctx.say("why.tokens", tokens=f"{step.tokens:,}") if step.tokens else ""
    call = " ".join(filter(None, (name, step.arguments and code(step.arguments))))
    result = plain(without_gap_mark(step.result))
    return f"{call} ({step.seconds:.1f} s{tokens}) {'✗' if step.failed else '→'} {result}"


def _sources(stored: str) -> str:
    return source_list(tuple(Source(**each) for each in json.loads(stored)))


def _turn(
    db: Database, chat: str, conversation: str, answer_id: str | None
) -> tuple[str, float, str, str] | None:
    query = (
        "SELECT question, seconds, steps, sources FROM turns WHERE conversation = ?2 AND answer != '' AND"
        " (?3 IS NULL OR id = (SELECT turn FROM sent WHERE chat = ?1 AND message_id = ?3))"
        " ORDER BY id DESC LIMIT 1"
    )
    turn: tuple[str, float, str, str] | None = db.execute(query, [chat, conversation, answer_id]).fetchone()
    return turn


def _poor(db: Database, collections: tuple[str, ...]) -> list[tuple[int, str, str, str]]:
    """Only those from places whose knowledge this one reads, so a staff channel's stay there."""
    query = (
        "SELECT count(*), question, answer, sources FROM ratings JOIN turns ON turns.id = turn"
        " WHERE ratings.chat = ? AND rating < 0 AND collection IN (SELECT value FROM json_each(?))"
        " GROUP BY turn ORDER BY turn DESC LIMIT ?"
    )
    return db.execute(query, [collections[0], json.dumps(collections), POOR_ANSWERS_SHOWN]).fetchall()
