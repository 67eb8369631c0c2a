"""What people asked the bot to remember. Every request of their conversation carries all of it."""

from typing import NamedTuple

from sqlite_utils import Database

from core.errors import ToolError
from core.events import Message
from core.masking import mask
from core.memory.cutoffs import is_cut_off
from core.memory.epochs import ForgottenError
from core.memory.lines import spoken
from core.model.tokens import estimate_tokens

LONGEST_FACT = 200
MOST_FACTS = 25  # As many as one message has buttons.
MOST_TOKENS = 500


class Fact(NamedTuple):
    id: int
    person: str
    name: str
    text: str


def facts_of(db: Database, conversation: str) -> list[Fact]:
    query = "SELECT id, person, name, text FROM facts WHERE conversation = ? ORDER BY id"
    return list(map(Fact._make, db.execute(query, [conversation])))


def add_fact(db: Database, message: Message, text: str) -> str:
    """Return the fact as it is kept."""
    place, text = message.place, " ".join(mask(text).split())
    if not 0 < len(text) <= LONGEST_FACT:
        raise ToolError(f"A fact is one sentence of at most {LONGEST_FACT} characters.")
    if is_cut_off(db, message):
        raise ForgottenError
    facts = facts_of(db, place.conversation)
    own = [fact for fact in facts if fact.person == message.person]
    if any(fact.text.casefold() == text.casefold() for fact in own):
        return text
    new = Fact(0, message.person, message.sender.name, text)
    # In a group nobody may take more than half of the room.
    if _is_too_much([*facts, new], 1) or _is_too_much([*own, new], 1 if place.private else 0.5):
        raise ToolError("It was not kept, as there is no more room. Tell them to remove a fact with /memory.")
    db.execute(
        "INSERT INTO facts VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        [place.chat, place.conversation, message.id, new.person, new.name, text],
    )
    return text


def _is_too_much(facts: list[Fact], share: float) -> bool:
    tokens = sum(estimate_tokens(spoken(fact.name, fact.text)) for fact in facts)
    return len(facts) > MOST_FACTS * share or tokens > MOST_TOKENS * share
