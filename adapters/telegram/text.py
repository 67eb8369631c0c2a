"""The words of an incoming message, and whether they mention the bot."""

import re
from collections.abc import Iterator
from typing import Any

from adapters.telegram.api import Json
from adapters.telegram.utf16 import narrow, widen
from core import markdown

_AFTER_OPENING_MENTION = re.compile(r"[\s,:，：]*")
_UNSPACED = "[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]"  # Scripts that leave no space around a handle.
_HANDLE_IN_UNSPACED = re.compile(rf"(?<={_UNSPACED})@\w++(?!\.\w)|(?<![\w@])@\w++(?={_UNSPACED})", re.ASCII)
_HIDES_A_HANDLE = ("code", "pre", "url", "email", "text_link", "bot_command")


def read(message: Json, me: Json | None = None) -> tuple[str, bool]:
    """The text with its links and code as Markdown and without mentions of `me`, and if there were any."""
    if "rich_message" in message:
        text, entities = _flatten(message["rich_message"]["blocks"])
    else:
        text = message.get("text") or message.get("caption") or ""
        entities = message.get("entities") or message.get("caption_entities") or []
    units = widen(text)
    entities = [*entities, *_unmarked_mentions(units, entities)]
    pieces, done, mentioned = [], 0, False
    for entity in sorted(entities, key=lambda entity: (entity["offset"], -entity["length"])):
        start, end = entity["offset"], entity["offset"] + entity["length"]
        if start < done:
            continue
        covered = units[start:end]
        if me and _mentions(entity, covered, me):
            mentioned, written = True, ""
            if start == 0 and (rest := _AFTER_OPENING_MENTION.match(units, end)):
                end = rest.end()
            elif units[start - 1] == units[end : end + 1] == " ":
                end += 1
        elif (written := _as_markdown(entity, covered)) == covered:
            continue
        elif entity["type"] == "pre":
            before, after = units[start - 1 : start], units[end : end + 1]
            written = "\n" * (before != "\n") + written + "\n" * (after != "\n")
        pieces += [units[done:start], written]
        done = end
    return narrow("".join(pieces) + units[done:]).strip(), mentioned


def _unmarked_mentions(units: str, entities: list[Json]) -> Iterator[Json]:
    """Telegram may mark no handle that touches a letter, as in "请问@kibitz_bot几点了"."""
    hiding = [entity for entity in entities if entity["type"] in _HIDES_A_HANDLE]
    for found in _HANDLE_IN_UNSPACED.finditer(units) if "@" in units else ():
        if not any(0 <= found.start() - entity["offset"] < entity["length"] for entity in hiding):
            yield {"type": "mention", "offset": found.start(), "length": len(found[0])}


def _mentions(entity: Json, covered: str, me: Json) -> bool:
    if entity["type"] == "text_mention":
        return bool(entity["user"]["id"] == me["id"])
    return entity["type"] == "mention" and covered.lower() == f"@{me['username']}".lower()


def _as_markdown(entity: Json, covered: str) -> str:
    match entity["type"]:
        case "text_link" if entity["url"] != covered:
            return markdown.link(covered, entity["url"])
        case "code" if "\n" not in covered:
            return markdown.code(covered)
        case "code" | "pre":
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", covered))])
            return f"{fence}{entity.get('language', '')}\n{covered}\n{fence}"
        case "text_mention":
            return "@" + covered.removeprefix("@")
    return covered


def _flatten(blocks: list[Json]) -> tuple[str, list[Json]]:
    """A rich message as the text and entities of an ordinary one."""
    pieces: list[str] = []
    entities: list[Json] = []
    length = 0

    def write(node: Any) -> None:
        nonlocal length
        if isinstance(node, str):
            pieces.append(node)
            length += len(widen(node))
        elif isinstance(node, list):
            for child in node:
                write(child)
        else:
            start = length
            write(node.get("text") or node.get("expression") or node.get("alternative_text") or "")
            kind = "text_link" if node.get("type") == "url" else node.get("type")
            entities.append(node | {"type": kind, "offset": start, "length": length - start})

    for line in _lines(blocks):
        write([line, "\n"])
    return "".join(pieces), entities


def _lines(blocks: list[Json]) -> Iterator[Any]:
    for block in blocks:
        if "text" in block or "expression" in block:
            yield block
        yield from (block[key] for key in ("summary", "caption") if key in block)
        yield from _lines(block.get("blocks", []))
        for item in block.get("items", []):
            first, *rest = list(_lines(item["blocks"])) or [""]
            yield from ([item["label"], " ", first], *rest)
        for row in block.get("cells", []):
            yield [piece for cell in row for piece in (" | ", cell)][1:]
        if "credit" in block:
            yield block["credit"]
