"""An answer as messages that each fit Telegram's limits and ping nobody."""

import re
from collections import deque
from dataclasses import dataclass

from adapters.telegram.api import Json
from adapters.telegram.utf16 import narrow, widen

MAX_UNITS = 4096
MAX_ENTITIES = 100

# Anything that Markdown could read as more than text, or would trim. Most short answers have none,
# and go out without the converter being loaded.
_MAYBE_MARKUP = re.compile(
    r"[\\`*_~\[<|&\x00-\t\x0b-\x1f\ufeff]|^(?:[ #>+=:-]|\d+[.)])| $|\A\n|\n\n\n", re.MULTILINE
)
# An @ in a web address is not a mention, and marking it would break the address.
_ADDRESS_OR_MENTION = re.compile(
    r"https?://[a-z\d.-]{1,253}\.[a-z]{2,24}/[\w/@.%~+=?&#-]*|(?P<mention>(?<![a-z\d])(?:@\w+)+)",
    re.ASCII | re.IGNORECASE,
)
_NEVER_PINGS = ("code", "pre", "text_link")


@dataclass(frozen=True, slots=True)
class Part:
    text: str
    entities: tuple[Json, ...] = ()

    def without_links(self) -> "Part":
        """Their labels become code, which still keeps any @name in them from pinging."""
        kept = (each for each in self.entities if each["type"] in _NEVER_PINGS)
        return Part(self.text, tuple(_code(e["offset"], _end(e)) if "url" in e else e for e in kept))


def render(markdown: str) -> list[Part]:
    text = narrow(markdown)  # Half an emoji, as a cut-off stream leaves, cannot be encoded.
    entities: list[Json] = []
    if _MAYBE_MARKUP.search(text):
        from adapters.telegram.formatting import convert

        text, entities = convert(text)
    return split(text, entities)


def split(text: str, entities: list[Json]) -> list[Part]:
    """An entity that crosses a cut goes on in the next part, with its language or address."""
    units = widen(text)
    waiting = deque(
        sorted(entities + _muted_mentions(units, entities), key=lambda e: (e["offset"], -_end(e)))
    )
    parts, start = [], 0
    while start < len(units):
        inside: list[Json] = []
        while waiting and waiting[0]["offset"] < start + MAX_UNITS and len(inside) <= MAX_ENTITIES:
            inside.append(waiting.popleft())
        limit = inside[-1]["offset"] if len(inside) > MAX_ENTITIES else start + MAX_UNITS
        end = _cut(units, start, limit, inside)
        waiting.extendleft(each for each in reversed(inside) if _end(each) > end)
        if part := _part(units, start, end, inside):
            parts.append(part)
        start = end
    return parts


def _muted_mentions(units: str, entities: list[Json]) -> list[Json]:
    """Telegram finds @names in plain text by itself, but not in code."""
    if "@" not in units:
        return []
    exposed = list(units)
    for entity in entities:
        if entity["type"] in _NEVER_PINGS:
            exposed[entity["offset"] : _end(entity)] = " " * entity["length"]
    return [
        _code(*found.span()) for found in _ADDRESS_OR_MENTION.finditer("".join(exposed)) if found["mention"]
    ]


def _cut(units: str, start: int, limit: int, entities: list[Json]) -> int:
    if limit >= len(units):
        return len(units)
    halfway = (start + limit) // 2
    breaks = (units.rfind(mark, halfway, limit) + 1 for mark in ("\n\n", "\n", "。", " "))
    inside_surrogate_pair = "\udc00" <= units[limit] <= "\udfff"
    end = next(filter(None, breaks), limit - 1 if inside_surrogate_pair else limit)
    for entity in entities:
        if entity["type"] in ("text_link", "code") and halfway < entity["offset"] < end < _end(entity):
            return int(entity["offset"])
    return end


def _part(units: str, start: int, end: int, entities: list[Json]) -> Part | None:
    text = units[start:end].rstrip()
    end = start + len(text)
    start = end - len(text.lstrip("\n"))
    clipped = (
        entity | {"offset": first - start, "length": last - first}
        for entity in entities
        if (first := max(entity["offset"], start)) < (last := min(_end(entity), end))
    )
    return Part(narrow(units[start:end]), tuple(clipped)) if text else None


def _code(start: int, end: int) -> Json:
    return {"type": "code", "offset": start, "length": end - start}


def _end(entity: Json) -> int:
    return int(entity["offset"] + entity["length"])
