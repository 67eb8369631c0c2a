"""A request made smaller or plainer, for a model that cannot take it as it is."""

from collections.abc import Callable
from dataclasses import replace

from core.model.messages import Json, ModelRequest
from core.model.tokens import clipped, estimate_message, estimate_request, estimate_tokens

SHORTEST_PART = 128  # Tokens. Below this a text is no longer worth sending.
GAP = "\n[… cut to fit …]\n"
UNSEEN_PICTURE = "[A picture was attached, but you cannot see it. Say so, and do not guess what it shows.]"


def fitted(request: ModelRequest, budget: int) -> ModelRequest:
    """Within `budget` tokens if it can be. Old history goes first, then the middle of the longest texts."""
    excess = estimate_request(request) - budget
    if excess <= 0:
        return request
    messages, start = request.messages, 1
    # Stopping only at a user's message keeps each tool call with its results.
    while start < request.question_at and (excess > 0 or messages[start]["role"] != "user"):
        excess -= estimate_message(messages[start])
        start += 1
    kept = [messages[0], *messages[start:]]
    request = replace(request, messages=kept, question_at=request.question_at - start + 1)
    if excess <= 0:
        return request
    sizes = [estimate_tokens(part.get("text", "")) for message in kept for part in _parts(message)]
    limit = max(_level(sizes, excess), SHORTEST_PART)
    return _with_parts(
        request, lambda part: part | {"text": clipped(part["text"], limit, GAP)} if "text" in part else part
    )


def has_images(request: ModelRequest) -> bool:
    return any("image_url" in part for message in request.messages for part in _parts(message))


def without_images(request: ModelRequest) -> ModelRequest:
    return _with_parts(request, lambda part: _text(UNSEEN_PICTURE) if "image_url" in part else part)


def with_calls_as_text(request: ModelRequest) -> ModelRequest:
    """Tool calls and their results, retold as part of the user's message before them."""
    messages: list[Json] = []
    calls: dict[str, Json] = {}
    question_at = request.question_at
    for index, message in enumerate(request.messages):
        if index == request.question_at:
            question_at = len(messages)
        if message.get("tool_calls"):
            calls = {call["id"]: call["function"] for call in message["tool_calls"]}
        elif message["role"] == "tool":
            call = calls[message["tool_call_id"]]
            heading = _text(f"Result of {call['name']} {call['arguments']}:")
            # Some chat templates refuse two user messages in a row.
            before = _parts(messages.pop()) if messages[-1]["role"] == "user" else []
            messages.append({"role": "user", "content": _content([*before, heading, *_parts(message)])})
        else:
            messages.append(message)
    return replace(request, messages=messages, question_at=question_at)


def _level(sizes: list[int], excess: int) -> int:
    """The greatest size such that cutting every larger part down to it saves `excess`."""
    sizes, total = sorted(sizes, reverse=True), 0
    for count, (size, following) in enumerate(zip(sizes, [*sizes[1:], 0], strict=True), 1):
        total += size
        if (level := (total - excess) // count) >= following:
            return level
    return 0


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _parts(message: Json) -> list[Json]:
    content = message.get("content") or ""
    return [_text(content)] if isinstance(content, str) else content


def _content(parts: list[Json]) -> str | list[Json]:
    """A plain string where that will do, which is all that some text-only servers accept."""
    return "\n\n".join(part["text"] for part in parts) if all("text" in part for part in parts) else parts


def _with_parts(request: ModelRequest, change: Callable[[Json], Json]) -> ModelRequest:
    messages = [
        message | {"content": _content([change(part) for part in _parts(message)])}
        for message in request.messages
    ]
    return replace(request, messages=messages)
