"""What a turn is told of its conversation."""

import asyncio
import contextlib
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from sqlite_utils import Database

from core import language
from core.memory.compaction import compact_afterwards
from core.memory.facts import Fact, facts_of
from core.memory.lines import Line, spoken
from core.memory.lookups import latest_lookups
from core.memory.recall import recall
from core.memory.window import Window, read_window, room_in, show_after
from core.model.messages import Json
from core.prompt import tagged
from core.sources import Lookup

if TYPE_CHECKING:
    from core.context import Context

RECALL_SECONDS = 2  # A long backlog may still need indexing. What is done by then is kept.


@dataclass(frozen=True, slots=True)
class Recollection:
    standing: str  # Facts and the summary, for the system message.
    history: list[Json]  # User and assistant messages in turn, from a user's to an assistant's.
    recalled: str  # Older messages that the question points at, and what was said since the last answer.
    previous_question: str  # What a short follow-up follows.
    lookups: list[Lookup]


async def recollect(ctx: "Context", question: str) -> Recollection:
    conversation = ctx.place.conversation
    room = room_in(ctx.agent.model.context_tokens or 4096)
    window, facts, lookups = await ctx.store.read(_read, conversation, room)
    if window.overflowed:
        ctx.store.later(show_after, conversation, window.shown_after)
    compact_afterwards(ctx, window)
    history = _as_messages(window.lines)
    latest = history.pop()["content"] if history and history[-1]["role"] == "user" else ""
    ctx.said_by_people.append(latest)  # Not the facts: the model wrote those.
    older = await _older(ctx, question, window)
    standing = _sections(
        remembered="\n".join(spoken(fact.name, fact.text) for fact in facts), summary=window.summary
    )
    previous = next((line.text for line in reversed(window.lines) if line.person == ctx.message.person), "")
    return Recollection(standing, history, f"{_sections(earlier=older)}\n{latest}".strip(), previous, lookups)


def _read(db: Database, conversation: str, room: int) -> tuple[Window, list[Fact], list[Lookup]]:
    window = read_window(db, conversation, room)
    return window, facts_of(db, conversation), latest_lookups(db, window.lines)


def _sections(**texts: str) -> str:
    return "\n".join(tagged(tag, text) for tag, text in texts.items() if text)


def _as_messages(lines: list[Line]) -> list[Json]:
    """Strict chat templates want the roles to alternate, starting with the user."""
    messages: list[Json] = []
    for by_people, run in groupby(lines, lambda line: bool(line.person)):
        if by_people:
            messages.append({"role": "user", "content": "\n".join(spoken(x.name, x.text) for x in run)})
        elif messages:
            messages.append({"role": "assistant", "content": "\n\n".join(line.text for line in run)})
    return messages


async def _older(ctx: "Context", question: str, window: Window) -> str:
    if window.shown_after and language.matches("memory.points_back", question[:1000]):
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(RECALL_SECONDS):
                return await recall(ctx, question[:1000], window.room // 3)
    return ""
