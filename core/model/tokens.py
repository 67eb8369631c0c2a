"""Token counts without a tokenizer, since every model has its own."""

import json
from collections.abc import Sequence

from core.model.messages import Json, ModelRequest

IMAGE_TOKENS = 1000
MESSAGE_TOKENS = 4  # The role and the marks around a message.
_DIGITS = b"0123456789"


def estimate_tokens(text: str) -> int:
    """Four ASCII characters make a token; a digit counts for more, and a CJK character for a whole one."""
    data = text.encode(errors="replace")
    wide = len(data) - len(text)  # Two for a CJK character, one for a Cyrillic or accented one.
    digits = len(data) - len(data.translate(None, _DIGITS))
    return (2 * len(text) + 3 * wide + 4 * digits + 7) // 8


def clipped(text: str, tokens: int, gap: str = " […] ") -> str:
    """Both ends of a long text, where its subject and its conclusion are."""
    shorter, end = text, len(text) // 2
    while (size := estimate_tokens(shorter)) > tokens and end > 1:
        end = max(1, min(end - 1, end * tokens // size))
        shorter = text[:end] + gap + text[-end:]
    return shorter


def estimate_message(message: Json) -> int:
    tokens = MESSAGE_TOKENS
    for name, value in message.items():
        if name == "content" and isinstance(value, list):
            tokens += sum(estimate_tokens(part["text"]) if "text" in part else IMAGE_TOKENS for part in value)
        elif name == "tool_calls":
            tokens += estimate_tools([call["function"] for call in value])
        elif name != "role" and isinstance(value, str):
            tokens += estimate_tokens(value)
    return tokens


def estimate_tools(tools: Sequence[Json]) -> int:
    return estimate_tokens(json.dumps(tools, ensure_ascii=False)) if tools else 0


def estimate_request(request: ModelRequest) -> int:
    return estimate_tools(request.tools) + sum(map(estimate_message, request.messages))
