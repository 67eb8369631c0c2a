"""A conversation's epoch rises whenever something is erased from it, and stops writes begun before."""

from sqlite_utils import Database


class ForgottenError(Exception):
    """The conversation was erased while this work was under way."""


def current_epoch(db: Database, conversation: str) -> int:
    row = db.execute("SELECT epoch FROM epochs WHERE conversation = ?", [conversation]).fetchone()
    return row[0] if row else 0


def bump_epoch(db: Database, conversation: str) -> None:
    db.execute("INSERT INTO epochs VALUES (?, 1) ON CONFLICT DO UPDATE SET epoch = epoch + 1", [conversation])
