"""Cutting Markdown into messages that each fit and are valid alone."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from adapters.discord.markup import Code, blocks

LIMIT = 2000
_LONGEST_WHOLE = LIMIT - 50  # Leaves room for the markers of longer spans around this one.

_TOKEN = re.compile(
    r"""(?P<whole> \\.
        | \[ (?: \\. | [^\[\]\\\n] | \[[^\[\]\\\n]*+\] )*+ \] \( (?: [^()\n] | \([^()\n]*+\) )*+ \)
        | <[^<>\s]++> | https?://[^\s<>*`]++ )
    | (?<!`) (?P<ticks>`{1,2}+) (?!`) (?: [^`\n] | \n(?!\n) | (?<!`)(?!(?P=ticks)(?!`))`++ )++ (?P=ticks)
    | (?P<marker> \*+ | _+ | ~~ | \|\| )
    | \n\n""",
    re.VERBOSE,
)
# Best first. Each match ends where the next message would begin.
_BREAKS = tuple(map(re.compile, (r"\n\n", r"\n", r"[.!?] |[。！？]", r"[ ，、；]")))


class _Span(NamedTuple):
    start: int
    end: int
    marker: str = ""


def split(markdown: str) -> list[str]:
    parts = [""]
    for block in blocks(markdown):
        room = LIMIT - len(parts[-1]) - 1 if parts[-1] else LIMIT
        first, *rest = _code(block, room) if isinstance(block, Code) else _Prose(block).pieces(room)
        parts[-1] = f"{parts[-1]}\n{first}" if parts[-1] else first
        parts += rest
    return [part.strip() for part in parts if part.strip()]


def _code(block: Code, room: int) -> Iterator[str]:
    """Pieces of which the first fits `room`, and is empty where the block had better start afresh."""
    opening, closing, text = f"```{block.language}\n", "\n```", block.text
    frame = len(opening) + len(closing)
    if len(text) + frame > room and (len(text) + frame <= LIMIT or room < LIMIT // 2):
        yield ""
        room = LIMIT
    at = 0
    while len(text) - at + frame > room:
        end = at + room - frame
        newline = text.rfind("\n", at + 1, end + 1)
        yield opening + text[at : end if newline < 0 else newline] + closing
        at, room = end if newline < 0 else newline + 1, LIMIT
    yield opening + text[at:] + closing


class _Prose:
    def __init__(self, text: str) -> None:
        self._text = text
        self._uncuttable = bytearray(len(text) + 1)
        self._long: list[_Span] = []  # Too long for any message, so closed and reopened. Last first.
        for span in sorted(_spans(text), reverse=True):
            if span.end - span.start <= _LONGEST_WHOLE:
                self._protect(span.start, span.end)
            elif span.marker:
                self._protect(span.start, span.start + len(span.marker) + 1)
                self._protect(span.end - len(span.marker) - 1, span.end)
                self._long.append(span)

    def _protect(self, start: int, end: int) -> None:
        self._uncuttable[start + 1 : end] = b"\1" * (end - start - 1)

    def pieces(self, room: int) -> Iterator[str]:
        """Pieces of which the first fits `room`, and is empty where there is no good cut so early."""
        at, reopening = 0, ""
        around: list[_Span] = []
        while len(reopening) + len(self._text) - at > room:
            cut = self._cut(at, at + min(room, _LONGEST_WHOLE), must=room == LIMIT)
            while self._long and self._long[-1].start < cut:
                around.append(self._long.pop())
            around = [span for span in around if span.end > cut]
            closing = "".join(span.marker for span in reversed(around))
            piece = reopening + self._text[at:cut].rstrip() + closing
            if len(piece) > room:
                yield ""
            else:
                yield piece
                at, reopening = cut, closing[::-1]
            while reopening and self._text[at].isspace():
                at += 1
            room = LIMIT
        yield reopening + self._text[at:]

    def _cut(self, start: int, end: int, must: bool) -> int:
        for pattern in _BREAKS:
            cuts = [found.end() for found in pattern.finditer(self._text, (start + end) // 2, max(end, 0))]
            if cut := next((cut for cut in reversed(cuts) if not self._uncuttable[cut]), None):
                return cut
        if not must:
            return start
        cut = self._uncuttable.rfind(0, start + 1, end + 1)
        return cut if cut > 0 else end


def _spans(text: str) -> Iterator[_Span]:
    """Links, inline code and emphasis."""
    opened: dict[str, int] = {}
    for token in _TOKEN.finditer(text):
        start, end = token.span()
        if token["whole"] or token["ticks"]:
            yield _Span(start, end, token["ticks"] or "")
        elif not token["marker"]:
            opened.clear()
        elif end - start <= 3:
            before, after = text[start - 1 : start].strip(), text[end : end + 1].strip()
            if token[0][0] == "_" and before.isalnum() and after.isalnum():
                continue
            # Three stars are two markers, which may close at different places.
            for marker in (token[0][:2], token[0][2]) if end - start == 3 else (token[0],):
                if before and marker in opened:
                    yield _Span(opened.pop(marker), end, marker)
                elif after:
                    opened[marker] = start
