"""Removing what was derived from a message: answers, quotes, facts, the summary and the index."""

import json
from collections.abc import Sequence
from itertools import islice

from sqlite_utils import Database

from core.events import Place
from core.memory.epochs import bump_epoch
from core.memory.index import mark_stale
from core.memory.lines import Line, newest_first, page_of
from core.memory.shredding import AMONG, note_erasure, shred
from core.memory.words import telling_words

QUOTE_OPENING = " (replying to "
TURNS_AT_ONCE = 50
_STEP_TEXT = "SELECT group_concat(json_extract(value, '$.arguments', '$.result')) FROM json_each(steps)"


def own_text(line: Line) -> str:
    return line.text.partition(QUOTE_OPENING)[0] if line.turn else line.text


def column(db: Database, query: str, *values: object) -> list[int]:
    return [value for (value,) in db.execute(query, values)]


def retract(
    db: Database, place: Place, message_ids: Sequence[str], lines: Sequence[Line], words: set[str]
) -> None:
    """Undo all that came of these messages. `lines` are those stored, and `words` are what was taken back."""
    conversation, listed = place.conversation, json.dumps(message_ids)
    answers = column(db, f"SELECT turn FROM sent WHERE chat = ? AND message_id {AMONG}", place.chat, listed)
    turns = [*answers, *turns_asked_in(db, place, message_ids), *unquote(db, place.chat, message_ids)]
    facts = f"SELECT id FROM facts WHERE conversation = ? AND message_id {AMONG}"
    shred(db, "facts", column(db, facts, conversation, listed))
    if not (lines or turns):
        return  # Such as the bot's own previews.
    if lines:
        first, ids = min(lines), {line.id for line in lines}
        others = (line for line in page_of(newest_first(db, conversation)) if line.id not in ids)
        words = words - telling_words(own_text(line) for line in others if line.person)
        turns += _later_echoes(db, conversation, first.id, words)
        drop_echoing_facts(db, conversation, words)
        drop_summary(db, conversation, first.id)
    drop_turns(db, place.chat, conversation, turns)
    bump_epoch(db, conversation)
    note_erasure(db)


def turns_asked_in(db: Database, place: Place, message_ids: Sequence[str]) -> list[int]:
    query = f"SELECT id FROM turns WHERE conversation = ? AND message_id {AMONG}"
    return column(db, query, place.conversation, json.dumps(message_ids))


def unquote(db: Database, chat: str, message_ids: Sequence[str]) -> list[int]:
    """Cut the excerpts of these messages from the questions that replied to them, and return those turns."""
    rows = db.execute(
        "SELECT id, conversation, turn, text FROM messages INDEXED BY messages_quoting"
        f" WHERE chat = ? AND quoted_id NOT NULL AND quoted_id {AMONG}",
        [chat, json.dumps(message_ids)],
    ).fetchall()
    for id, conversation, turn, text in rows:
        own = text.partition(QUOTE_OPENING)[0]
        db.execute(
            "UPDATE messages SET text = ?, quoted_id = NULL, quoted_person = NULL WHERE id = ?", [own, id]
        )
        db.execute("UPDATE turns SET question = ? WHERE id = ?", [own, turn])
        mark_stale(db, conversation, [id])
        drop_summary(db, conversation, id)
    return [turn for _, _, turn, _ in rows]


def echoes(db: Database, turns: Sequence[int], words: set[str]) -> list[int]:
    """Those of these turns whose answer or steps hold any of the words."""
    query = f"SELECT id, answer, coalesce(({_STEP_TEXT}), '') FROM turns WHERE id {AMONG}"
    rows = db.execute(query, [json.dumps(turns)]) if words else ()
    return [id for id, *texts in rows if not words.isdisjoint(telling_words(texts))]


def drop_echoing_facts(db: Database, conversation: str, words: set[str]) -> None:
    rows = db.execute("SELECT id, text FROM facts WHERE conversation = ?", [conversation])
    shred(db, "facts", [id for id, text in rows if not words.isdisjoint(telling_words([text]))])


def drop_turns(db: Database, chat: str, conversation: str, turns: Sequence[int]) -> None:
    """Their records, their answers and excerpts of those. The questions are their askers', and stay."""
    listed = json.dumps(turns)
    unquote(
        db, chat, [id for (id,) in db.execute(f"SELECT message_id FROM sent WHERE turn {AMONG}", [listed])]
    )
    answers = column(db, f"SELECT id FROM messages WHERE turn {AMONG} AND person IS NULL", listed)
    if answers:
        drop_summary(db, conversation, min(answers))
    drop_messages(db, conversation, answers)
    shred(db, "turns", turns)


def drop_messages(db: Database, conversation: str, ids: Sequence[int]) -> None:
    shred(db, "messages", ids)
    mark_stale(db, conversation, ids)


def drop_summary(db: Database, conversation: str, message: int = 0) -> None:
    """If it covers the message. No part can be trusted to be free of it, so the next turn starts afresh."""
    db.execute(
        "UPDATE summaries SET text = '', up_to = 0, overheard_at = NULL"
        " WHERE conversation = ? AND up_to >= ?",
        [conversation, message],
    )


def _later_echoes(db: Database, conversation: str, after: int, words: set[str]) -> list[int]:
    """Among the answers that had the message in their prompt, and the latest, which may have recalled it."""
    query = "SELECT turn FROM messages WHERE conversation = ? AND id > ? AND turn NOT NULL ORDER BY id"
    turns = {
        turn
        for order in ("ASC", "DESC")
        for (turn,) in islice(db.execute(f"{query} {order}", [conversation, after]), 2 * TURNS_AT_ONCE)
    }
    return echoes(db, list(turns), words)
