"""What one model accepts, found out from what it refuses."""

from dataclasses import dataclass, replace
from typing import Self

from core.model import rewriting
from core.model.failures import ServiceError
from core.model.messages import Json, ModelRequest
from core.model.settings import Endpoint

_NO_TOOLS = (
    r"(not|n't) support.{0,20}(tool|function)|(tool|function).{0,60}(not supported|unsupported|not enabled)"
    r"|support tool use|enable-auto-tool-choice|tools param requires"
    r"|(unknown|unrecognized|unsupported|unexpected).{0,40}\btools\b(?![.\[])"
)
_BAD_SCHEMA = r"schema|function_declarations|function\.parameters"
_FOREIGN_CALLS = r"reasoning_content|reasoning_details|thought.signature|extra_content"


@dataclass(frozen=True, slots=True)
class Dialect:
    cap_field: str
    with_tools: Json
    stream_options: bool = True
    tools: bool = True
    # The rest concern one request: the next may have a sound picture, or other tools.
    images: bool = True
    schemas: bool = True
    earlier_calls: bool = True

    def lasting(self) -> Self:
        return replace(self, images=True, schemas=True, earlier_calls=True)

    def rewrite(self, request: ModelRequest) -> ModelRequest:
        if not self.images:
            request = rewriting.without_images(request)
        if not (self.tools and self.schemas):
            request = replace(request, tools=())
        if not (self.tools and self.earlier_calls):
            request = rewriting.with_calls_as_text(request)
        return request

    def body(self, request: ModelRequest, endpoint: Endpoint) -> Json:
        body = {"model": endpoint.model, "stream": True, self.cap_field: request.max_tokens}
        if self.stream_options:
            body["stream_options"] = {"include_usage": True}
        if request.tools:
            body |= {"tools": request.tools, **self.with_tools}
        body |= {"messages": request.messages, **endpoint.extra}
        return {name: value for name, value in body.items() if value is not None}

    def after(self, error: ServiceError, sent: ModelRequest) -> Self | None:
        """The dialect to try next, if the error suggests one."""
        # Local servers answer 500 to what they cannot do, so it is the words that count, not the status.
        if error.kind in ("key", "quota") or error.status == 429:
            return None
        if self.stream_options and error.mentions("stream_options|include_usage"):
            return replace(self, stream_options=False)
        if self.cap_field == "max_tokens" and error.mentions("use .?max_completion_tokens"):
            return replace(self, cap_field="max_completion_tokens")
        if sent.tools and error.mentions("reasoning.effort"):
            if self.with_tools:
                return replace(self, with_tools={})
            if error.mentions("tools.*none"):
                return replace(self, with_tools={"reasoning_effort": "none"})
        called = any(message["role"] == "tool" for message in sent.messages)
        if (sent.tools or called) and error.mentions(_NO_TOOLS) and not error.mentions(_BAD_SCHEMA):
            return replace(self, tools=False)
        if sent.tools and error.kind == "refused" and error.mentions(_BAD_SCHEMA):
            return replace(self, schemas=False)
        if called and error.mentions(_FOREIGN_CALLS):  # Another model began this turn.
            return replace(self, earlier_calls=False)
        if rewriting.has_images(sent) and (
            error.status in (400, 413, 415, 422) or error.mentions("image|vision|multi.?modal")
        ):
            overflowed = error.kind == "too_long" and error.status != 413
            return None if overflowed else replace(self, images=False)
        return None
