"""Folding the oldest block of the prompt's history into a summary, after a turn and in the background."""

import asyncio
import logging
import time
from typing import TYPE_CHECKING, Any

from sqlite_utils import Database

from core.allowance import tokens_left
from core.counters import HOUR
from core.errors import OverLimitError
from core.masking import mask
from core.memory import index
from core.memory.epochs import ForgottenError
from core.memory.lines import Line, as_many_as_fit, hidden_up_to, newest_first, spoken
from core.memory.window import Window, show_after
from core.model.messages import ModelError, ModelRequest
from core.model.tokens import clipped, estimate_request
from core.prompt import prompt, tagged

if TYPE_CHECKING:
    from core.context import Context

log = logging.getLogger(__name__)

BLOCK_TOKENS = 4000
FIRST_PAUSE = 300  # Also the longest that a summary may take, so two never run at once.
INDEXING_PAUSE = 0.05


def compact_afterwards(ctx: "Context", window: Window) -> None:
    turn = asyncio.current_task()
    if turn and window.cut > window.summarised_to and time.time() >= window.retry_at:
        ctx.agent.spawn(_compact(ctx, window, turn))


async def _compact(ctx: "Context", window: Window, turn: asyncio.Task[Any]) -> None:
    await asyncio.wait([turn])
    if not (ctx.exchange and ctx.exchange.answer and ctx.agent.model.configured):
        return  # Staying silent costs nothing, and a model that just failed is left alone.
    conversation = ctx.place.conversation
    block = await ctx.store.insist(
        _claim, conversation, window, min(BLOCK_TOKENS, ctx.agent.model.context_tokens // 2)
    )
    if block is None:
        return
    try:
        async with asyncio.timeout(FIRST_PAUSE):
            summary = await _summarise(ctx, window, block) if block else window.summary
        if summary or not block:
            await ctx.write(_save, conversation, summary, window.cut, block)
    except ForgottenError:
        await ctx.store.insist(_release, conversation)
    except (ModelError, OverLimitError, TimeoutError) as error:
        log.warning("the summary of %s failed and is put off: %s", conversation, type(error).__name__)
    await index.catch_up(ctx.store, conversation, INDEXING_PAUSE)


def _claim(db: Database, conversation: str, window: Window, tokens: int) -> list[Line] | None:
    """The block to summarise, or None if it is being done. It counts as failed until it is saved."""
    show_after(db, conversation, 0)
    claimed = db.execute(
        "UPDATE summaries SET failures = failures + 1, retry_at = ?1 + min(?2 << min(failures, 10), ?3)"
        " WHERE conversation = ?4 AND retry_at <= ?1 AND up_to = ?5 AND text = ?6 AND NOT ?7",
        [
            *(time.time(), FIRST_PAUSE, 6 * HOUR, conversation),
            *(window.summarised_to, window.summary, hidden_up_to(db, conversation)),
        ],
    )
    if not claimed.rowcount:
        return None

    def newest(only: str, room: int) -> list[Line]:
        lines = newest_first(db, conversation, window.summarised_to, window.cut + 1, only)
        return as_many_as_fit((line.within(tokens // 5) for line in lines), room)

    # Of a backlog that is too long, exchanges with the bot go first. The rest stays findable.
    exchanged = newest("turn NOT NULL", tokens * 3 // 4)
    return sorted([*exchanged, *newest("turn IS NULL", tokens - sum(line.tokens for line in exchanged))])


async def _summarise(ctx: "Context", window: Window, block: list[Line]) -> str:
    tokens, said = window.room // 8, "\n".join(spoken(line.name, line.text) for line in block)
    material = f"{tagged('summary', window.summary)}\n{tagged('messages', said)}"
    request = ModelRequest(
        [
            {"role": "system", "content": prompt("compact", words=tokens // 2)},
            {"role": "user", "content": mask(material)},
        ]
    )
    # Being refused here would use up the one notice of the limit that the asker gets.
    if await tokens_left(ctx) < estimate_request(request) + ctx.agent.model.max_tokens:
        return ""
    return clipped(mask((await ctx.think(request)).text.strip()), tokens)


def _save(db: Database, conversation: str, summary: str, up_to: int, block: list[Line]) -> None:
    overheard_at = min((line.at for line in block if not line.turn), default=None)
    db.execute(
        "UPDATE summaries SET text = ?, up_to = ?, overheard_at = coalesce(overheard_at, ?)"
        " WHERE conversation = ?",
        [summary, up_to, overheard_at, conversation],
    )
    show_after(db, conversation, up_to)
    _release(db, conversation)


def _release(db: Database, conversation: str) -> None:
    db.execute("UPDATE summaries SET failures = 0, retry_at = 0 WHERE conversation = ?", [conversation])
