"""The part of a conversation that is in the prompt. It only grows at its end, until a block is cut off."""

from dataclasses import dataclass

from sqlite_utils import Database

from core.memory.lines import Line, as_many_as_fit, newest_first

MOST_TOKENS = 2200
CONTEXT_SHARE = 0.3


@dataclass(frozen=True, slots=True)
class Window:
    room: int  # The tokens that it never exceeds. Compaction is due at half of that.
    lines: list[Line]  # Oldest first.
    shown_after: int
    overflowed: bool  # It was just cut without a summary, so `shown_after` is not yet stored.
    summary: str
    summarised_to: int
    retry_at: float

    @property
    def full(self) -> bool:
        return sum(line.tokens for line in self.lines) > self.room // 2

    @property
    def cut(self) -> int:
        """The last message that the next summary should cover."""
        return _cut(self.lines, self.room // 6, self.shown_after) if self.full else self.shown_after


def room_in(context_tokens: int) -> int:
    return min(MOST_TOKENS, int(context_tokens * CONTEXT_SHARE))


def read_window(db: Database, conversation: str, room: int) -> Window:
    query = "SELECT shown_after, text, up_to, retry_at FROM summaries WHERE conversation = ?"
    after, *summary = db.execute(query, [conversation]).fetchone() or (0, "", 0, 0)
    lines, size = [], 0
    for line in newest_first(db, conversation, after):
        lines.append(line.within(int(room * 0.45)))  # So that a question and its answer always fit.
        if (size := size + lines[-1].tokens) > room:
            break
    lines.reverse()
    if overflowed := size > room:
        after = _cut(lines, int(room * 0.4), lines[0].id)
    return Window(room, [line for line in lines if line.id > after], after, overflowed, *summary)


def show_after(db: Database, conversation: str, id: int) -> None:
    db.execute(
        "INSERT INTO summaries (conversation, shown_after) VALUES (?1, ?2)"
        " ON CONFLICT DO UPDATE SET shown_after = max(shown_after, ?2)",
        [conversation, id],
    )


def _cut(lines: list[Line], keep: int, at_least: int) -> int:
    """Leaves about `keep` tokens and always the last two messages, and parts no answer from its question."""
    start = max(len(lines) - max(len(as_many_as_fit(reversed(lines), keep)), 2), 0)
    if start and not lines[start].person:
        start += 1 if len(lines) - start > 2 else -1
    return max(lines[start - 1].id if start else 0, at_least)
