"""A model may open only addresses that a person or a search result supplied.

Otherwise a planted instruction could have it carry a chat's content off in a URL.
"""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from sqlite_utils import Database

from core.errors import ToolError

_HOST = r"(?:[\w-]{1,63}\.){1,20}[a-z]{2,24}(?::\d+)?"
_URL = re.compile(
    rf"(?:(?:https?|ftps?|wss?):[/\\]+|(?<![\w./-]){_HOST}[/?])[^\s<>\"`，。；！？）」]*", re.IGNORECASE
)
_BARE_HOST = re.compile(rf"(?<![\w./@-]){_HOST}(?![\w/?-])", re.IGNORECASE | re.ASCII)
_ADDRESS_FIELD = re.compile(r"url|uri|link|href|host|domain|site|endpoint", re.IGNORECASE)
_OTHER_SCHEME = re.compile(r"\s*(?!https?:|ftps?:|wss?:)[a-z][a-z0-9+-]*://", re.IGNORECASE)


def check_urls(arguments: object, trusted: Iterable[str]) -> None:
    if wanted := set(map(_canonical, _addresses(arguments, ""))):
        known = {_canonical(url) for text in trusted for url in _mentioned(text)}
        if wanted - known:
            raise ToolError(
                "No person or search result gave that address. Use theirs exactly, or search first."
            )


def cited_lately(db: Database, conversation: str) -> list[str]:
    """So that "read the second one" works after a search."""
    query = (
        "SELECT json_extract(value, '$.url') FROM"
        " (SELECT sources FROM turns WHERE conversation = ? ORDER BY id DESC LIMIT 10), json_each(sources)"
    )
    return [url for (url,) in db.execute(query, [conversation])]


def _mentioned(text: str) -> Iterator[str]:
    # Chinese runs straight on from an address, without a space.
    for variant in (text, re.sub(r"[^\x00-\x7f]", " ", text)):
        yield from _URL.findall(variant)
    yield from _BARE_HOST.findall(text)


def _addresses(value: object, field: str) -> Iterator[str]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _addresses(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from _addresses(each, field)
    elif isinstance(value, str):
        # The whole of an address field counts, or text could ride along behind a space.
        if _ADDRESS_FIELD.search(field) and value.strip() and not _OTHER_SCHEME.match(value):
            yield value
        else:
            yield from _URL.findall(value)


def _canonical(url: str) -> str:
    rest = re.sub(r"^https?://", "", unquote(url.strip()), flags=re.IGNORECASE).partition("#")[0]
    host, slash, path = rest.rstrip(".,;:!?)]'*_/").partition("/")
    return host.lower().removeprefix("www.") + slash + path
