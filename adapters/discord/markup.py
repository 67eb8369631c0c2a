"""Markdown in Discord's dialect, which has no tables, rules, images or deep headings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_FENCE = re.compile(
    r"(?P<lead> *(?:(?:[-*+]|\d+[.)]) +)?)(?P<fence>`{3,}(?=[^`]*$)|~{3,}) *(?P<language>\S*)"
)
_TABLE_RULE = re.compile(r"\|? *:?-+:? *(?:\| *:?-+:? *)*+\|?")
_LONGEST_REPEATED_HEADER = 400
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_DEEP_HEADING = re.compile(r"^#{4,6}(?= )")
_RULE = re.compile(r"-{3,}|\*{3,}|_{3,}")
# Code and escapes are matched so that they are passed over.
_LINK = re.compile(
    r"`[^`]*`|\\.|!?\[(?P<label>(?:\\.|[^\[\]\\])*+)\]\((?P<url>(?:[^()\s]|\([^()\s]*+\))++)\)"
)
_NEEDLESS_ESCAPE = re.compile(r"\\([$&#.+-])|(?<=[^\W_])\\(_)(?=[^\W_])|(?<= )\\(\|)(?= )")
_NOT_IN_A_LABEL = re.compile("\\\\|://|[\u2600-\u27bf\U0001f000-\U0001faff]")


@dataclass(frozen=True, slots=True)
class Code:
    language: str
    text: str


def blocks(markdown: str) -> Iterator[str | Code]:
    """Stretches of prose and the code blocks between them. A block left open runs to the end."""
    lines = iter(markdown.replace("\r\n", "\n").split("\n"))
    prose: list[str] = []
    for line in lines:
        if not (opening := _FENCE.match(line)):
            prose.append(line)
            continue
        if bullet := opening["lead"].strip():
            prose.append(bullet)
        yield _joined(prose)
        prose = []
        # Discord ends a block at any three backticks, so a zero-width space parts those inside.
        text = re.sub("``(?=`)", "``\u200b", "\n".join(_code(lines, opening)))
        yield Code(opening["language"][:32], text)
    yield _joined(prose)


def _code(lines: Iterator[str], opening: re.Match[str]) -> Iterator[str]:
    fence, indent = opening["fence"], len(opening["lead"])
    for line in lines:
        if line.lstrip().startswith(fence) and not line.strip().strip(fence[0]):
            return
        yield line[:indent].lstrip() + line[indent:]


def _joined(prose: list[str]) -> str:
    return "\n".join(_LINK.sub(_link, line) for line in _prose(prose))


def _link(found: re.Match[str]) -> str:
    """Discord shows the backslashes in a link's label, and refuses a label with a URL or an emoji."""
    if not (url := found["url"]):
        return found[0]
    label = _NEEDLESS_ESCAPE.sub(r"\1\2\3", found["label"])
    if label.replace("\\", "") in ("", url):
        return f"<{url.strip('<>')}>"
    return f"{found['label']} [→]({url})" if _NOT_IN_A_LABEL.search(label) else f"[{label}]({url})"


def _prose(lines: list[str]) -> Iterator[str]:
    at = 0
    while at < len(lines):
        line = lines[at]
        at += 1
        if "|" in line and at < len(lines) and "|" in lines[at] and _TABLE_RULE.fullmatch(lines[at].strip()):
            header = _cells(line)
            at += 1
            if len(line) > _LONGEST_REPEATED_HEADER or at == len(lines) or "|" not in lines[at]:
                yield " · ".join(header)
                header = []
            while at < len(lines) and "|" in lines[at]:
                yield _row(header, _cells(lines[at]))
                at += 1
        elif _RULE.fullmatch(line.strip()):
            yield "─" * 12
        else:
            yield _DEEP_HEADING.sub("###", line)


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in _CELL_BORDER.split(re.sub(r"^\||(?<!\\)\|$", "", line.strip()))]


def _row(header: list[str], cells: list[str]) -> str:
    """A list item, which unlike aligned columns keeps links working and reads well on a phone."""
    labels = header[: len(cells)] + [""] * (len(cells) - len(header))
    pairs = zip(labels, cells, strict=True)
    return "- " + " · ".join(f"{label}: {cell}" if label else cell for label, cell in pairs if cell)
