"""What a turn is told of its conversation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlite_utils import Database

from core.model.messages import Json

if TYPE_CHECKING:
    from core.context import Context


@dataclass(frozen=True, slots=True)
class Recollection:
    standing: str  # Facts and the summary, for the system message.
    history: list[Json]  # User and assistant messages in turn, starting with a user's.
    recalled: str  # Older messages that the question points at.
    previous_question: str  # What a short follow-up follows.


def spoken(name: str, text: str) -> str:
    """One person's message. Further lines are indented, so that none can pass for someone else's."""
    return f"{' '.join(name.split())}: " + text.replace("\n", "\n ")


async def recollect(ctx: "Context", question: str) -> Recollection:
    rows = await ctx.store.read(_recent, ctx.place.conversation)
    history: list[Json] = []
    for person, name, text in rows:
        if person:
            history.append({"role": "user", "content": spoken(name, text)})
        elif history:
            history.append({"role": "assistant", "content": text})
    previous = next((text for person, _, text in reversed(rows) if person == ctx.message.person), "")
    return Recollection("", history, "", previous)


def _recent(db: Database, conversation: str) -> list[tuple[str | None, str, str]]:
    query = "SELECT person, name, text FROM messages WHERE conversation = ? ORDER BY id DESC LIMIT 60"
    return db.execute(query, [conversation]).fetchall()[::-1]
