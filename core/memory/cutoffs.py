"""When each erasure was ordered, so that nothing said before it is stored afterwards."""

from sqlite_utils import Database

from core.events import Message


def cut_off(db: Database, command: Message, *, conversation: str = "", person: str = "") -> None:
    """An empty `conversation` or `person` stands for all of the chat's."""
    db.execute(
        "REPLACE INTO cutoffs VALUES (?, ?, ?, ?, CAST(? AS INTEGER))",
        [command.place.chat, conversation, person, command.at, command.id],
    )


def is_cut_off(db: Database, message: Message) -> bool:
    """Whether it was said before an erasure that covers it. A platform may deliver it again afterwards."""
    row = db.execute(
        "SELECT 1 FROM cutoffs WHERE chat = ? AND conversation IN ('', ?) AND person IN ('', ?)"
        " AND (at, number) > (?, CAST(? AS INTEGER))",
        [message.place.chat, message.place.conversation, message.person, message.at, message.id],
    ).fetchone()
    return bool(row)


def anyone_erased_since(db: Database, message: Message) -> bool:
    row = db.execute(
        "SELECT 1 FROM cutoffs WHERE chat = ? AND conversation = ''"
        " AND (at, number) > (?, CAST(? AS INTEGER))",
        [message.place.chat, message.at, message.id],
    ).fetchone()
    return bool(row)
