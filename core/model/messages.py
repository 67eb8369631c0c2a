"""What goes to a model and what comes back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class ModelRequest:
    """Chat Completions messages, with one system message and that one first."""

    messages: Sequence[Json]
    tools: Sequence[Json] = ()  # None are offered when an answer is to be forced.
    model: str = ""  # One of `ModelClient.choices`; empty for the default.
    # The index of the question being answered. Messages between the first and this one are
    # history, which is dropped from its old end when the context is too small.
    question_at: int = 1
    max_tokens: int | None = None
    # Given a function that returns all the visible text so far, since working that out for every chunk
    # would take quadratic time. After a retry the text starts again from the beginning.
    on_text: Callable[[Callable[[], str]], None] | None = None


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str  # Never empty, and unique within its completion.
    name: str
    arguments: str  # As the model wrote them, so not always JSON.


@dataclass(frozen=True, slots=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def total(self) -> int:
        return self.prompt_tokens + self.completion_tokens


@dataclass(frozen=True, slots=True)
class Completion:
    text: str  # Without any reasoning.
    calls: tuple[ToolCall, ...]
    message: Json  # The assistant message to send back, with the provider's own fields untouched.
    usage: Usage  # Of every attempt; estimated where the provider reports none.
    model: str  # The one that answered, which in an outage is the fallback.
    cut_short: bool = False  # It reached the cap on output.
    saw_images: bool = True  # False if the request's images had to be left out.


class ModelError(Exception):
    """No answer came, after every retry and the fallback. The message holds no secret."""

    def __init__(
        self, kind: Literal["key", "quota", "outage", "too_long", "refused"], detail: str, usage: Usage
    ) -> None:
        super().__init__(detail)
        self.kind = kind
        self.usage = usage  # What the failed attempts may still have cost.
