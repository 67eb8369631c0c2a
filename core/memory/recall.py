"""Finding messages that have left the prompt."""

import re
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING

from sqlite_utils import Database

from core.memory import index
from core.memory.lines import Line, as_many_as_fit, hidden_up_to, newest_first, select, spoken
from core.memory.words import keywords

if TYPE_CHECKING:
    from core.context import Context

CANDIDATES = 30
MOST_FOUND = 6
FOUND_TOKENS = 150
NEIGHBOUR_TOKENS = 60
_SENTENCE = re.compile(r"[^.!?。！？\n]{1,300}[.!?。！？\n]*")


def shown_after(db: Database, conversation: str) -> int:
    row = db.execute("SELECT shown_after FROM summaries WHERE conversation = ?", [conversation]).fetchone()
    return row[0] if row else 0


async def has_older(ctx: "Context") -> bool:
    def read(db: Database, conversation: str) -> bool:
        return any(newest_first(db, conversation, before=shown_after(db, conversation) + 1))

    return await ctx.store.read(read, ctx.place.conversation)


async def recall(ctx: "Context", query: str, tokens: int) -> str:
    """The best matches with their dates and neighbours, oldest first."""
    conversation, words = ctx.place.conversation, keywords(query)
    before = await ctx.store.read(shown_after, conversation) + 1
    ids = await index.search(ctx.store, conversation, words, before, CANDIDATES)
    lines = sorted(as_many_as_fit(await ctx.store.read(_with_neighbours, conversation, ids, words), tokens))
    ctx.said_by_people += [line.text for line in lines if line.person]
    return "\n".join(
        f"({datetime.fromtimestamp(line.at, ctx.zone):%Y-%m-%d}) {spoken(line.name, line.text)}"
        for line in lines
    )


def _with_neighbours(db: Database, conversation: str, ids: list[int], words: set[str]) -> list[Line]:
    """The most wanted first. A message that was said many times is taken once."""
    onward, hidden = "WHERE conversation = ? AND id >= ? ORDER BY id LIMIT 2", hidden_up_to(db, conversation)
    found: dict[int, Line] = {}
    texts: set[str] = set()
    for id in ids:
        pair = list(select(db, onward, conversation, id))
        if pair and pair[0].id == id > hidden and pair[0].text not in texts and len(texts) < MOST_FOUND:
            texts.add(pair[0].text)
            found[id] = _excerpt(pair[0], words)
            for neighbour in (*pair[1:], *islice(newest_first(db, conversation, before=id), 1)):
                found.setdefault(neighbour.id, neighbour.within(NEIGHBOUR_TOKENS))
    return list(found.values())


def _excerpt(line: Line, words: set[str]) -> Line:
    """Of a long message, the part around the sentence that matches best."""
    if line.tokens <= FOUND_TOKENS:
        return line
    sentences = _SENTENCE.findall(line.text) or [line.text]
    best = max(range(len(sentences)), key=lambda place: len(words & keywords(sentences[place])))
    following = "".join(sentences[best + 1 : best + 3])[:150]
    return line._replace(text=f"[…] {sentences[best].strip()}{following.rstrip()} […]").within(
        2 * FOUND_TOKENS
    )
