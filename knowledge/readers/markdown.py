"""Markdown, and plain text, which is Markdown without the marks."""

import re
import unicodedata
from functools import cache
from typing import TYPE_CHECKING

from knowledge.documents import Document
from knowledge.readers.outline import LONGEST_HEADING, Outline

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n((?:#.*\n)*[\w-]+ *[:=](?s:.*?))\n(?:\1|\.\.\.) *(?:\n|\Z)")
_TITLE = re.compile(r"^title *[:=](?: *[>|]-?\n)?(.*)", re.MULTILINE | re.IGNORECASE)
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\u200b\ufeff\ufffe\ud800-\udfff]")
# Anything else in angle brackets is meant to be read, as in "/ban <user>".
_INLINE_TAG = re.compile(r"<!--|</?(a|b|br|code|div|em|font|i|img|kbd|small|span|strong|su[bp]|u)[\s/>]")
_LONGEST_UNDERLINED_HEADING = 120


def read_text(text: str, title: str) -> Document:
    """`title` is used unless the text has one of its own. Blank text has no sections."""
    text = clean(text).lstrip("\n")
    declared = ""
    if front_matter := _FRONT_MATTER.match(text):
        text = text[front_matter.end() :]
        if line := _TITLE.search(front_matter[2]):
            declared = _unquoted(line[1].strip())
    return outline_of(text).document(title, declared)


def clean(text: str) -> str:
    """One spelling for line ends, accents and spaces, and nothing that cannot be seen."""
    lines = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\xa0", " ").splitlines()
    return "\n".join(line.rstrip() for line in lines)


def outline_of(markdown: str) -> Outline:
    lines = markdown.split("\n")
    tokens = _parser(inline=False).parse(markdown)
    outline, done = Outline(), 0
    for index, token in enumerate(tokens):
        if token.type != "heading_open" or token.level or not token.map:
            continue
        start, end = token.map
        heading = tokens[index + 1].content
        if len(heading) > LONGEST_HEADING:
            continue
        # People rule off a paragraph with dashes, which strictly makes all of it a heading.
        if token.markup in "-=" and (end - start > 2 or len(heading) > _LONGEST_UNDERLINED_HEADING):
            continue
        outline.paragraph("\n".join(lines[done:start]))
        outline.heading(int(token.tag[1]), _unmarked(heading))
        done = end
    outline.paragraph("\n".join(lines[done:]))
    return outline


def _unquoted(value: str) -> str:
    """A YAML or TOML string without its quotation marks and their escapes."""
    inner = re.sub(r"""^(["'])(.*)\1$""", r"\2", value)
    return re.sub(r"""\\(["\\])|'(')""", r"\1\2", inner)


def _unmarked(heading: str) -> str:
    pieces = _parser(inline=True).parseInline(heading)[0].children or ()
    return "".join(
        piece.content
        for piece in pieces
        if piece.type in ("text", "code_inline")
        or (piece.type == "html_inline" and not _INLINE_TAG.match(piece.content.lower()))
    )


@cache
def _parser(*, inline: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # An HTML block would swallow a heading that follows it without a blank line.
    parser = MarkdownIt().disable(["reference", "html_block", *([] if inline else ["inline"])])
    parser.parse("# Rules are compiled on first use, which is not safe from several threads.")
    return parser
