"""A model may open only addresses that a person or a search result supplied.

Otherwise a planted instruction could have it carry a chat's content off in a URL.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from sqlite_utils import Database

from core.errors import ToolError

_HOST = r"(?:[\w-]{1,63}\.){1,20}[a-z]{2,24}(?::\d+)?"
_URL = re.compile(
    rf"(?:(?:https?|ftps?|wss?):[/\\]+|(?<![\w./-]){_HOST}[/?])[^\s<>\"`，。；！？）」]*", re.IGNORECASE
)
_BARE_HOST = re.compile(rf"(?<![\w./@-]){_HOST}(?![\w/?-])", re.IGNORECASE | re.ASCII)
_ADDRESS_FIELD = re.compile(r"url|href|endpoint|(?<![a-z])uri", re.IGNORECASE)
_PLACE_FIELD = re.compile(r"link|host|domain|site|uri", re.IGNORECASE)  # A meeting has a host too.
_PUNCTUATION = ".,;:!?)]'*_/"
_OTHER_SCHEME = re.compile(r"\s*(?!https?:|ftps?:|wss?:)[a-z][a-z0-9+-]*://", re.IGNORECASE)


def check_urls(arguments: object, trusted: Iterable[str]) -> None:
    if wanted := set(map(_canonical, _addresses(arguments, ""))):
        known = {_canonical(url.rstrip(_PUNCTUATION)) for text in trusted for url in _mentioned(text)}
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
        if _is_for_an_address(field, value) and value.strip() and not _OTHER_SCHEME.match(value):
            yield value
        else:
            yield from _URL.findall(value)


def _is_for_an_address(field: str, value: str) -> bool:
    dotted = re.search(r"[.。/:]\S", unicodedata.normalize("NFKC", unquote(value)))
    return bool(_ADDRESS_FIELD.search(field) or (dotted and _PLACE_FIELD.search(field)))


def _canonical(url: str) -> str:
    """Without what no server is sent, and a sentence's last marks. A long run of them could be a code."""
    rest = unquote(re.sub(r"^https?://", "", url.strip(), flags=re.IGNORECASE).partition("#")[0])
    host, slash, path = (rest[:-4] + rest[-4:].rstrip(_PUNCTUATION)).partition("/")
    return host.lower().removeprefix("www.") + slash + path
