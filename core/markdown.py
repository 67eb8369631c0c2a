"""Putting people's text into Markdown so that it stays text."""

import re
from urllib.parse import quote

_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)  # It would make a code block.
# The last character of each match is the one to escape.
_MARKUP = re.compile(r"[\\`*_~\[\]<>|$#]|&(?=#?\w+;)|^[+=-]|^\d+[.)](?!\S)", re.MULTILINE)


def plain(text: object) -> str:
    lines = _INDENT.sub("", re.sub(r"\r\n?", "\n", str(text)))
    return _MARKUP.sub(lambda mark: mark[0][:-1] + "\\" + mark[0][-1], lines)


def link(label: str, url: str | None) -> str:
    return f"[{plain(label)}]({quote(url, safe='%/:?#@!&=+,;~*$')})" if url else plain(label)


def code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{' '.join(text.split())}{padding}{fence}"


def block_quote(text: str) -> str:
    return "\n".join(f"> {plain(line)}" for line in text.splitlines())


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 1].rstrip() + "…"
