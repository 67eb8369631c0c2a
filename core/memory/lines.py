"""Reading stored messages."""

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import NamedTuple

from sqlite_utils import Database

from core.model.tokens import clipped, estimate_tokens
from core.store import Store

NEWEST = 2**62
PAGE = 500
PAGE_CHARACTERS = 50_000
LINE_TOKENS = 6  # For the name, and the marks around a message.


class Line(NamedTuple):
    id: int
    person: str | None  # None for the bot.
    name: str
    text: str
    at: float
    link: str
    turn: int | None

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text) + LINE_TOKENS

    def within(self, tokens: int) -> "Line":
        return self if len(self.text) <= tokens // 2 else self._replace(text=clipped(self.text, tokens))


def spoken(name: str, text: str) -> str:
    """One person's message. Further lines are indented, so that none can pass for someone else's."""
    return f"{' '.join(name.split())}: " + text.replace("\n", "\n ")


def select(db: Database, condition: str, *values: object) -> Iterator[Line]:
    """Rows are fetched only as far as they are used."""
    return map(Line._make, db.execute(f"SELECT {', '.join(Line._fields)} FROM messages {condition}", values))


def hidden_up_to(db: Database, conversation: str) -> int:
    """The last message that may not be read, because an erasure has yet to reach it."""
    query = "SELECT coalesce(max(up_to), 0) FROM erasures WHERE conversation = ?"
    return int(db.execute(query, [conversation]).fetchone()[0])


def newest_first(
    db: Database, conversation: str, after: int = 0, before: int = NEWEST, only: str = "true"
) -> Iterator[Line]:
    condition = f"WHERE conversation = ? AND id > ? AND id < ? AND {only} ORDER BY id DESC"
    return select(db, condition, conversation, max(after, hidden_up_to(db, conversation)), before)


def as_many_as_fit(lines: Iterable[Line], tokens: int) -> list[Line]:
    taken = []
    for line in lines:
        if (tokens := tokens - line.tokens) < 0:
            break
        taken.append(line)
    return taken


def page_of(lines: Iterable[Line]) -> list[Line]:
    """As many as can be worked through without keeping anyone waiting."""
    page, size = [], 0
    for line in lines:
        page.append(line)
        if (size := size + len(line.text)) >= PAGE_CHARACTERS or len(page) >= PAGE:
            break
    return page


async def pages_between(
    store: Store, conversation: str, since: float, until: float, after: int = 0
) -> AsyncIterator[list[Line]]:
    """The messages of a period, newest first."""

    def read(db: Database, before: int) -> list[Line]:
        return page_of(newest_first(db, conversation, after, before))

    before = NEWEST
    while (page := await store.read(read, before)) and any(line.at >= since for line in page):
        yield [line for line in page if since <= line.at < until]
        before = page[-1].id
