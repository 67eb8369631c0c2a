"""Reasoning and tool calls that a model writes into its text, where nobody should see them."""

import json
import re
from dataclasses import dataclass, field

from core.model.messages import Json

_THINKING = ("think", "thinking", "thought")
_TAGS = [f"<{slash}{name}>" for name in (*_THINKING, "tool_call") for slash in ("", "/")]
_MARKUP = re.compile(
    r"(?P<code>```.*?```|`[^`\n]+`)"  # An answer may talk about these tags.
    rf"|<(?P<tag>{'|'.join(_THINKING)}|tool_call)>(?P<inside>.*?)(?:(?P<end></(?P=tag)>)|\Z)"
    r"|(?P<closer></think>)",
    re.DOTALL,
)


@dataclass(slots=True)
class Written:
    visible: str
    calls: list[Json] = field(default_factory=list)  # Each has a name and arguments.
    began_thinking: bool = False  # The chat template, not the model, wrote the opening tag.


def read(text: str, finished: bool = True) -> Written:
    # An emoji's two halves can arrive in different chunks.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    written, position = Written(""), 0
    for found in _MARKUP.finditer(text) if "<" in text else ():
        written.visible += text[position : found.start()]
        mid_sentence = written.visible.rpartition("\n")[2].strip()
        never_closed = finished and found["tag"] in _THINKING and not found["end"]
        if found["code"] or (never_closed and mid_sentence):
            written.visible += found[0]
        position = found.end()
        if found["closer"]:
            written = Written("", began_thinking=True)
        elif found["tag"] == "tool_call":
            written.calls += _calls(found["inside"])
    written.visible = (written.visible + text[position:]).strip()
    return written


def preview(text: str, begins_thinking: bool = False) -> str:
    """What can be shown of an unfinished text, whose end may be the start of a tag."""
    if begins_thinking and "</think>" not in text:
        return ""
    start = text.rfind("<")
    if start >= 0 and any(tag.startswith(text[start:]) for tag in _TAGS if tag != text[start:]):
        text = text[:start]
    return read(text, finished=False).visible


def _calls(text: str) -> list[Json]:
    try:
        parsed = json.loads(text)
    except ValueError:
        return []
    calls = parsed if isinstance(parsed, list) else [parsed]
    return [call for call in calls if isinstance(call, dict) and isinstance(call.get("name"), str)]
