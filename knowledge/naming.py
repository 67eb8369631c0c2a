"""Where a document came from, and the names by which people may call it."""

import re
from collections.abc import Sequence

from knowledge.catalogue import Entry
from knowledge.terms import fold

NOTE = "note:"  # Starts the source of a text that was typed, not fetched or read from a file.

_URL = re.compile(r"https?://\S+", re.IGNORECASE)
_QUOTES = " \"'“”‘’«»《》「」"


def is_url(text: str) -> bool:
    return bool(_URL.fullmatch(text))


def is_page(entry: Entry) -> bool:
    """Whether it can be fetched again. Other documents' `url` is that of a chat message."""
    return is_url(entry.source)


def origin(entry: Entry) -> str:
    """Its URL or file name, but not the operator's folders. A note has none."""
    if entry.source.startswith(NOTE):
        return ""
    return entry.url if is_page(entry) else entry.source.rpartition("/")[2]


def is_called(entry: Entry, name: str) -> bool:
    """By its number or one of its whole names. Part of a title is too loose to remove a document by."""
    listed = f"#{entry.id} {entry.title}"
    names = (str(entry.id), f"#{entry.id}", listed, entry.title, entry.source, entry.url, origin(entry))
    return _plain(name) in map(_plain, names)


def matching(entries: Sequence[Entry], name: str) -> list[Entry]:
    """By number, else by a whole name, else by part of a title."""
    wanted = _plain(name)
    if not wanted:
        return []
    whole = [entry for entry in entries if is_called(entry, name)]
    number = wanted.removeprefix("#")
    if number.isdecimal():  # Never part of a title: "remove 12" twice must not take "Plan 2012".
        return [entry for entry in entries if str(entry.id) == number] or whole
    return whole or [entry for entry in entries if wanted in fold(entry.title)]


def _plain(name: str) -> str:
    return fold(name).strip().strip(_QUOTES)
