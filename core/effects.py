"""Tool calls that change something: confirmed where that is needed, and never run twice."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Awaitable, Callable

from sqlite_utils import Database

from core.context import Context
from core.errors import ToolError
from core.events import Button, Reply
from core.letters import notice
from core.markdown import code, plain
from core.tool import Tool

CONFIRM_SECONDS = 300
ALREADY_MADE = "You have already made this very call. Use its result."


async def run_once(ctx: Context, tool: Tool, arguments: str, run: Callable[[], Awaitable[str]]) -> str:
    if earlier := await ctx.store.write(_earlier, ctx.entry.id, tool.name, arguments):
        return earlier
    if tool.needs_confirmation:
        await _await_confirmation(ctx, tool, arguments)
    if not (id := await ctx.store.write(_begin, ctx.entry.id, tool.name, arguments)):
        raise ToolError(ALREADY_MADE)
    try:
        result = await run()
    except ToolError:  # It declined, so nothing was done. Any other failure leaves that unknown.
        await ctx.store.insist(_withdraw, id)
        raise
    await ctx.store.insist(_end, id, result)
    return result


def _earlier(db: Database, turn: int, tool: str, arguments: str) -> str | None:
    """After a restart the model may word a call differently, so one from before it also matches."""
    rows = db.execute(
        "UPDATE effects SET unclaimed = 0 WHERE id = (SELECT id FROM effects WHERE turn = ?1 AND tool = ?2"
        " AND (arguments = ?3 OR unclaimed) ORDER BY arguments != ?3, id LIMIT 1)"
        " RETURNING arguments, result",
        [turn, tool, arguments],
    ).fetchall()
    if not rows:
        return None
    made, result = rows[0]
    if result is None:
        raise ToolError(f"A call with {made} was cut off and may have taken effect. Tell them to check.")
    return str(result) if made == arguments else f"Not run again: it was already done with {made}. {result}"


def _begin(db: Database, turn: int, tool: str, arguments: str) -> int | None:
    row = db.execute(
        "INSERT OR IGNORE INTO effects (turn, tool, arguments) VALUES (?, ?, ?)", [turn, tool, arguments]
    )
    return row.lastrowid if row.rowcount else None


def _end(db: Database, id: int, result: str) -> None:
    db.execute("UPDATE effects SET result = ? WHERE id = ?", [result, id])


def _withdraw(db: Database, id: int) -> None:
    db.execute("DELETE FROM effects WHERE id = ?", [id])


async def _await_confirmation(ctx: Context, tool: Tool, arguments: str) -> None:
    """Only the `/confirm` command settles this, and only a person in the chat can send a command."""
    token, began = secrets.token_hex(4), time.monotonic()
    key = (ctx.place.conversation, token)
    decision = ctx.agent.confirmations[key] = asyncio.get_running_loop().create_future()
    text = ctx.say("confirm.ask", name=plain(ctx.message.sender.name), tool=code(tool.name))
    buttons = tuple(Button(ctx.say(f"confirm.{verb}"), f"/{verb} {token}") for verb in ("confirm", "decline"))
    try:
        request = Reply(f"{text}\n```json\n{arguments}\n```", (buttons,))
        ctx.agent.outbox.post([await ctx.store.write(notice, ctx.place, request)])
        with contextlib.suppress(TimeoutError):
            if await asyncio.wait_for(decision, CONFIRM_SECONDS):
                return
    finally:
        del ctx.agent.confirmations[key]
        ctx.deadline += time.monotonic() - began
    raise ToolError("No admin confirmed this call, so it was not run. Do not try it again.")
