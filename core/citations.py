"""The marks in a model's answer: citations such as [1], and the one that says it does not know."""

import re
from collections.abc import Callable, Mapping

GAP_MARK = "[?]"
LIKELY_NUMBERS = range(1, 21)  # A number that is no source's is an invented citation only among these.

_CODE = r"```[\s\S]*?(?:```|\Z)|~~~[\s\S]*?(?:~~~|\Z)|``[^\n]*?``|`[^`\n]*`"
_GAP = r"[\[【] ?[?？] ?[\]】]"
_NUMBERS = r"[\[【]\^?\d{1,3}(?: ?[,，、] ?\d{1,3})*+[\]】]"
_GAP_OUTSIDE_CODE = re.compile(rf"(?P<code>{_CODE})| ?{_GAP}")
_CITATION = re.compile(rf"{_CODE}|(?P<space> ?)(?P<marks>(?:{_NUMBERS})++)(?P<link>\(https?:[^\s()\[]*+\))?")
_ANY_MARK = re.compile(rf"(?P<code>{_CODE})|(?<!\\)(?:{_GAP}|{_NUMBERS}(?!\())")
_IDENTIFIER = re.compile(r"\b[a-z_]\w*\Z", re.ASCII)
_LIST_HEADING = re.compile(r"\W*(sources?|references?|citations?|来源|参考(资料|来源)?)\W*", re.IGNORECASE)
_LIST_ENTRY = re.compile(rf"(?:[-*] )?{_NUMBERS}")


def without_gap_mark(text: str) -> str:
    if not re.search(_GAP, text):
        return text
    return _GAP_OUTSIDE_CODE.sub(lambda found: found["code"] or "", text).strip()


def for_preview(text: str) -> str:
    """An unfinished answer, whose end may be the start of the gap mark."""
    return without_gap_mark(text).removesuffix("[?").removesuffix("[")


def verbatim(markdown: str) -> str:
    """Markdown that no model wrote, with whatever looks like a mark escaped."""
    return _ANY_MARK.sub(lambda found: found["code"] or found[0].replace("]", "\\]"), markdown)


def without_own_list(answer: str) -> str:
    """Models like to end with a list of sources, where one could be invented. Only its numbers stay."""
    lines, marks = answer.splitlines(), []
    while lines and ((entry := _LIST_ENTRY.match(lines[-1])) or not lines[-1].strip()):
        if entry:
            marks.append(entry[0].lstrip("-* "))
        lines.pop()
    if not (marks and len(lines) > 1 and _LIST_HEADING.fullmatch(lines[-1][:40])):
        return answer
    body = "\n".join(lines[:-1]).rstrip()
    return body if re.search(_NUMBERS, body) else f"{body}\n{''.join(reversed(marks))}"


def replace_citations(
    answer: str, question: str, texts: Mapping[int, str], write: Callable[[list[int]], str]
) -> str:
    """`texts` are the sources by number, and `write` is given those of each citation that exist."""
    about_brackets = bool(re.search(r"[\[【]\d", question))

    def replace(found: re.Match[str]) -> str:
        if not found["marks"]:
            return found[0]
        numbers = [int(number) for number in re.findall(r"\d+", found["marks"])]
        known = [number for number in numbers if number in texts]
        if len(known) < len(numbers) and (
            about_brackets
            or found["link"]
            or re.search("[,，、]", found["marks"])  # A list or an interval.
            or any(number not in LIKELY_NUMBERS for number in set(numbers) - texts.keys())
        ):
            return found[0]
        before = answer[max(found.start("marks") - 40, 0) : found.start("marks")].lower()
        if _is_an_expression(before, [texts[number] for number in set(known)]):
            return found[0]
        return found["space"] + marks if (marks := write(known)) else ""

    return _CITATION.sub(replace, answer)


def _is_an_expression(before: str, texts: list[str]) -> bool:
    """`a[1]` is an index, but "on Friday[1]" cites a source that speaks of Friday."""
    if name := _IDENTIFIER.search(before):
        word = re.compile(rf"\b{name[0]}\b(?!\[)", re.IGNORECASE | re.ASCII)
        return len(name[0]) < 3 or not any(map(word.search, texts))
    return before.endswith(("]", "[", "()", "\\", "=", "= "))
