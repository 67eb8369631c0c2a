"""Markdown as Telegram's text and entities.

telegramify-markdown lays the text out. Left to parse it too, it drops whatever looks like HTML
(`List<String>`) and the links in tables, and reads `a || b || c` and escaped brackets as markup.
So it is given the parser's events with those put right.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

import pyromark
from telegramify_markdown.config import RenderConfig
from telegramify_markdown.converter import EventWalker

from adapters.telegram.api import Json

Step = tuple[Any, Any]  # One of the parser's events, and its range in the source.

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
)
_DEEPEST = {"Strong": 1, "Emphasis": 1, "Strikethrough": 1, "BlockQuote": 1, "List": 8}
_WEB_ADDRESS = re.compile(r"https?://[\w-]+(\.[\w-]+)+(:\d+)?([/?#]\S*)?", re.IGNORECASE)
_GRID_COLUMNS = 48  # A wider grid wraps on a phone, and is then harder to read than a list.
# CommonMark leaves the stars in "**注意：**这里", as it expects a space after punctuation. A stand-in
# letter beside them, taken out again after parsing, lets them count.
_STARS_BY_PUNCTUATION = re.compile(r"(?<=[：，。！？；）」』】》”])(?=\*\*\w)|(?<=\w\*\*)(?=[（「『【《“])")
_LETTER = "\ufdd0"


def convert(markdown: str) -> tuple[str, list[Json]]:
    config = RenderConfig.isolated()
    symbols = config.markdown_symbol
    symbols.heading_level_1 = symbols.heading_level_2 = symbols.heading_level_3 = symbols.heading_level_4 = ""
    symbols.unordered_list_item, symbols.task_uncompleted = "•", "☐"
    markdown = _STARS_BY_PUNCTUATION.sub(_LETTER, markdown)
    steps = _literal(pyromark.events_with_range(markdown, options=_OPTIONS), markdown.encode())
    text, entities, _ = EventWalker(config, markdown).walk(tuple(_shallow(_blocks(_links(steps)))))
    return text, [entity.to_dict() for entity in entities]


def _tag(event: Any) -> tuple[str, str]:
    """("Start", "Link"), ("End", "Strong") and so on; empty for what is not a tag."""
    if isinstance(event, dict):
        [(edge, tag)] = event.items()
        if edge in ("Start", "End"):
            return edge, tag if isinstance(tag, str) else next(iter(tag))
    return "", ""


def _literal(steps: Iterable[Step], source: bytes) -> Iterator[Step]:
    """HTML and a single tilde, as in "3~5 days", are text."""
    for event, span in steps:
        edge, tag = _tag(event)
        if not tag and isinstance(event, dict) and "TaskListMarker" not in event:
            event = {kind: text.replace(_LETTER, "") for kind, text in event.items()}
        if tag == "HtmlBlock":
            yield {edge: "Paragraph"}, span
        elif tag == "Strikethrough" and not source.startswith(b"~~", span["start"]):
            yield {"Text": "~"}, span
        elif isinstance(event, dict) and (html := event.get("Html") or event.get("InlineHtml")):
            yield "SoftBreak" if re.fullmatch(r"<br ?/?>", html) else {"Text": html}, span
        else:
            yield event, span


def _links(steps: Iterable[Step]) -> Iterator[Step]:
    """Only web addresses become links: Telegram refuses others, and tg://user would ping."""
    opened: list[tuple[str, bool]] = []  # What to write after the label, and whether it is a link.
    linking, labelled = False, False
    for event, span in steps:
        edge, tag = _tag(event)
        if tag not in ("Link", "Image"):
            labelled = True
            # Code cannot be inside a link.
            yield {"Text": event["Code"]} if linking and "Code" in event else event, span
        elif edge == "Start":
            link = event[edge][tag]
            url, labelled = link["dest_url"], False
            usable = not linking and bool(_WEB_ADDRESS.fullmatch(url))
            shown = link["link_type"] in ("Autolink", "Email") or url.lower().startswith("tg:")
            opened.append(("" if shown else url, usable))
            if usable:
                linking = True
                yield {"Start": {"Link": link}}, span
        else:
            url, usable = opened.pop()
            if url and not (usable and labelled):
                yield {"Text": f" ({url})" if labelled else url}, span
            if usable:
                linking = False
                yield {"End": "Link"}, span


def _blocks(steps: Iterator[Step]) -> Iterator[Step]:
    """A table that would not line up, or has links, becomes a list of its rows."""
    for event, span in steps:
        _, tag = _tag(event)
        if tag not in ("Table", "CodeBlock"):
            yield event, span
            continue
        inside = list(takewhile(lambda step: step[0] not in ({"End": "Table"}, {"End": "CodeBlock"}), steps))
        if tag == "Table" and not _fits_grid(inside):
            yield from ((each, span) for each in _as_list(inside))
        # Empty code blocks show nothing, and a run of them takes the library quadratic time.
        elif tag == "Table" or any(each["Text"].strip() for each, _ in inside):
            yield from ((event, span), *inside, ({"End": tag}, span))


def _fits_grid(table: list[Step]) -> bool:
    widths: Counter[int] = Counter()
    column = width = 0
    for event, _ in table:
        match _tag(event):
            case (_, "Link"):
                return False
            case ("Start", "TableHead" | "TableRow"):
                column = 0
            case ("End", "TableCell"):
                widths[column] = max(widths[column], width + len(" | "))
                column, width = column + 1, 0
            case ("", _) if isinstance(event, dict):
                cell = event.get("Text") or event.get("Code") or ""
                if max(cell, default="") >= "\u1100":  # CJK and emoji have no fixed width.
                    return False
                width += len(cell)
    return widths.total() <= _GRID_COLUMNS


def _as_list(table: list[Step]) -> Iterator[Any]:
    column = 0
    for event, _ in table:
        match _tag(event):
            case ("Start", "TableHead"):
                yield from ({"Start": "Paragraph"}, {"Start": "Strong"})
            case ("End", "TableHead"):
                yield {"End": "Strong"}
            case ("Start", "TableRow"):
                column = 0
                yield {"Text": "\n• "}
            case ("Start", "TableCell"):
                if column:
                    yield {"Text": " | "}
                column += 1
            case (_, tag) if not tag.startswith("Table"):
                yield event
    yield {"End": "Paragraph"}


def _shallow(steps: Iterable[Step]) -> Iterator[Step]:
    """Drop nesting that would show no difference, so that entities and indents stay few."""
    depth: Counter[str] = Counter()
    for event, span in steps:
        edge, tag = _tag(event)
        if tag not in _DEEPEST:
            yield event, span
            continue
        depth[tag] += edge == "Start"
        if depth[tag] <= _DEEPEST[tag]:
            yield event, span
        depth[tag] -= edge == "End"
