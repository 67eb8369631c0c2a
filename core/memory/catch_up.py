"""Summarising many messages: notes on each part, newest first, then one summary of the notes."""

import asyncio
import re
import time
from datetime import datetime
from itertools import takewhile

from core import language
from core.allowance import tokens_left
from core.context import Context
from core.errors import OverLimitError
from core.markdown import link
from core.masking import mask
from core.memory.lines import Line, as_many_as_fit, spoken
from core.model.messages import ModelError, ModelRequest
from core.model.tokens import clipped
from core.planner import LAST_WORD_SECONDS
from core.prompt import prompt, tagged

MOST_TOKENS = 130_000  # Of messages. With the notes, that is within a member's default allowance.
BUDGET_SHARE = 0.65
PART_TOKENS = 20_000
PROMPT_TOKENS = 400
NOTE_TOKENS = 700
MESSAGE_TOKENS = (400, 200, 100, 50, 30)  # Long messages are cut further before old ones are left out.
PARTS_AT_ONCE = 3

_NUMBERS = re.compile(r" ?[\[【]#?(\d{1,6}(?:\s*[,，、–-]\s*#?\d{1,6})*)[\]】]")
_LINK_TARGET = re.compile(r"(?<=\])\([^)\n]{0,2000}\)")
_ADDRESS = re.compile(r"(?:[a-z]{2,10}://|\bt\.me/|\bwww\.)[!#-'*-;=?-Z^-~]*[\w/]", re.IGNORECASE | re.ASCII)


async def summarise(ctx: Context, lines: list[Line]) -> tuple[str, list[Line]]:
    """The summary, and the lines that it covers. `lines` run from the newest."""
    model = ctx.agent.model
    room = min(PART_TOKENS, int((model.context_tokens - model.max_tokens - PROMPT_TOKENS) * 0.9))
    allowed = min(MOST_TOKENS, int((await tokens_left(ctx) - model.max_tokens) * BUDGET_SHARE))
    parts = await asyncio.to_thread(_parts, lines, max(allowed, 500), room, ctx.settings.turn_steps - 1 or 1)
    if len(parts) == 1:
        material = _transcript(ctx, parts[0], 0)
    else:
        notes = await _notes(ctx, parts, min(NOTE_TOKENS, room // len(parts)))
        parts, material = parts[: len(notes)], tagged("notes", "\n\n".join(reversed(notes)))
    instructions = prompt("catch_up", reader=_reader(ctx), language=_language(ctx))
    async with asyncio.timeout(max(ctx.deadline - time.monotonic(), 0) + LAST_WORD_SECONDS):
        summary = await _ask(ctx, instructions, material)
    covered = lines[: sum(map(len, parts))]
    return _with_links(ctx, summary, covered), covered


def jump_link(ctx: Context, line: Line) -> str:
    at = datetime.fromtimestamp(line.at, ctx.zone)
    label = f"{at:%H:%M}" if at.date() == datetime.now(ctx.zone).date() else f"{at:%m-%d %H:%M}"
    return f"({link(label, line.link)})"


def _parts(lines: list[Line], allowed: int, room: int, most: int) -> list[list[Line]]:
    allowed = min(allowed, int(room * most * 0.9))
    for tokens in MESSAGE_TOKENS:
        rest = as_many_as_fit((line.within(min(tokens, room // 2)) for line in lines), allowed)
        if len(rest) == len(lines):
            break
    parts: list[list[Line]] = []
    while rest and len(parts) < most:
        parts.append(as_many_as_fit(rest, room))
        rest = rest[len(parts[-1]) :]
    return parts


def _transcript(ctx: Context, part: list[Line], newer: int) -> str:
    """A message's number is its place counted from the newest, of which `newer` are in other parts."""
    rows, latest_day = [], None
    for number, line in reversed(list(enumerate(part, newer + 1))):
        day = datetime.fromtimestamp(line.at, ctx.zone).date()
        if day != latest_day:
            rows.append(f"({day:%A %Y-%m-%d})")
            latest_day = day
        rows.append(f"[{number}] {spoken(line.name, line.text)}")
    return tagged("messages", "\n".join(rows))


async def _notes(ctx: Context, parts: list[list[Line]], tokens: int) -> list[str]:
    """For the newest parts, as far as they could be read without a gap."""
    gate = asyncio.Semaphore(PARTS_AT_ONCE)
    instructions = prompt("catch_up_notes", reader=_reader(ctx), words=tokens // 2)
    notes: dict[int, str] = {}
    failures: list[Exception] = []

    async def read(place: int) -> None:
        try:
            async with asyncio.timeout(ctx.deadline - time.monotonic()), gate:
                if not failures:
                    material = _transcript(ctx, parts[place], sum(map(len, parts[:place])))
                    notes[place] = clipped(await _ask(ctx, instructions, material), tokens)
                    ctx.progress(ctx.say("summary.reading", done=len(notes), parts=len(parts)))
        except (ModelError, OverLimitError, TimeoutError) as error:
            failures.append(error)

    async with asyncio.TaskGroup() as group:
        for place in range(len(parts)):
            group.create_task(read(place))
    if 0 not in notes:
        raise failures[0]
    return [notes[place] for place in takewhile(notes.__contains__, range(len(parts)))]


async def _ask(ctx: Context, instructions: str, material: str) -> str:
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": material}]
    return mask((await ctx.think(ModelRequest(messages))).text.strip())


def _reader(ctx: Context) -> str:
    sender = ctx.message.sender
    return " ".join([*sender.name.split(), f"(@{sender.handle})" if sender.handle else ""]).strip()


def _language(ctx: Context) -> str:
    """The model can write in languages that have no catalogue."""
    tag = ctx.preferences.language or language.written_in(ctx.message.text) or ctx.message.sender.language
    if known := language.supported(tag):
        return language.say(known, "language.name")
    return f'the language with the tag "{tag}"' if tag else "the reader's own language, or else the chat's"


def _with_links(ctx: Context, summary: str, covered: list[Line]) -> str:
    """Jump links come only from what is stored, and an address stays only if someone posted it."""
    posted = {address for line in covered if "/" in line.text for address in _ADDRESS.findall(line.text)}

    def links(cited: re.Match[str]) -> str:
        numbers = dict.fromkeys(int(number) for number in re.findall(r"\d+", cited[1]))
        lines = [covered[number - 1] for number in numbers if 0 < number <= len(covered)]
        return "".join(f" {jump_link(ctx, line)}" for line in lines[:3])

    summary = _LINK_TARGET.sub("", summary)
    summary = _ADDRESS.sub(lambda found: found[0] if found[0] in posted else "", summary)
    return _NUMBERS.sub(links, summary)
