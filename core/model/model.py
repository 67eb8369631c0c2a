"""One model, and getting a request into a form that it takes."""

import contextlib
import logging
from dataclasses import replace
from functools import partial

from core.model import markup
from core.model.dialect import Dialect
from core.model.failures import ServiceError
from core.model.messages import Completion, Json, ModelRequest, Usage
from core.model.reply import Reply
from core.model.rewriting import fitted, has_images
from core.model.service import Service
from core.model.settings import Endpoint, ModelSettings
from core.model.tokens import estimate_request, estimate_tools

log = logging.getLogger(__name__)

MOST_REWRITES = 8
SHRINK = 0.6


class Bill:
    """What all the attempts at one request have cost."""

    def __init__(self) -> None:
        self.usage = Usage()

    def add(self, more: Usage) -> None:
        self.usage = Usage(
            self.usage.prompt_tokens + more.prompt_tokens,
            self.usage.completion_tokens + more.completion_tokens,
        )


class Model:
    def __init__(self, endpoint: Endpoint, service: Service, settings: ModelSettings) -> None:
        self.name = endpoint.model
        self.context_tokens = settings.context_tokens or endpoint.provider.context_tokens
        self.max_tokens = min(settings.max_output_tokens, self.context_tokens // 4)
        self.down_until = 0.0  # On the monotonic clock; zero while it is well.
        self._endpoint = endpoint
        self._service = service
        self._dialect = Dialect(endpoint.provider.cap_field, endpoint.provider.with_tools)
        self._begins_thinking = False

    async def complete(self, request: ModelRequest, bill: Bill) -> Completion:
        """Ask, and ask again in another form for as long as the refusal shows how."""
        dialect, tried = self._dialect, list[Dialect]()
        if self._endpoint.provider.drops_images and has_images(request):
            with contextlib.suppress(ServiceError):  # A proxy may pass on only the compatible API.
                dialect = replace(dialect, images=await self._service.has_vision(self.name))
        cap = min(request.max_tokens or self.max_tokens, self.context_tokens // 2)
        budget = self.context_tokens - cap
        while True:
            sent = _within(dialect.rewrite(replace(request, max_tokens=cap)), budget)
            tried.append(dialect)
            try:
                reply = await self._ask(sent, dialect.body(sent, self._endpoint), bill)
            except ServiceError as error:
                if len(tried) > MOST_REWRITES:
                    raise
                if other := dialect.after(error, sent):
                    # Refused both with and without the field that tools need, so they cannot be had.
                    dialect = replace(other, tools=False) if other in tried else other
                elif error.kind == "too_long":
                    budget = max(int(estimate_request(sent) * SHRINK), min(budget // 2, 256))
                    cap = min(cap, max(int(cap * SHRINK), 256))
                else:
                    raise
                log.warning("%s refused a request, which is sent again in another form: %s", self.name, error)
            else:
                if len(tried) > 1:
                    self._dialect = dialect.lasting()
                saw_images = dialect.images or not has_images(request)
                return reply.completion(sent, self.name, bill.usage, saw_images)

    async def _ask(self, request: ModelRequest, body: Json, bill: Bill) -> Reply:
        reply, began = Reply(), False

        def on_chunk(chunk: Json) -> None:
            nonlocal began
            length = len(reply.content)
            reply.add(chunk)
            began = True
            if request.on_text and len(reply.content) > length:
                request.on_text(partial(markup.preview, reply.content, self._begins_thinking))

        try:
            await self._service.chat(body, on_chunk)
            if reply.finish_reason in ("", "error", "insufficient_system_resource"):
                raise ServiceError(0, "the response ended before it was complete")
        except ServiceError as error:
            if began or error.silent:
                bill.add(reply.usage(request))
            raise
        bill.add(reply.usage(request))
        written = markup.read(reply.content)
        if reply.finish_reason == "content_filter" and not written.visible:
            raise ServiceError(200, "the service's content filter withheld the answer")
        self._begins_thinking |= written.began_thinking
        return reply


def _within(request: ModelRequest, budget: int) -> ModelRequest:
    smaller = fitted(request, budget)
    if smaller is request or estimate_request(smaller) <= budget:
        return smaller
    if estimate_tools(request.tools):  # An answer without tools is better than none.
        return _within(replace(request, tools=()), budget)
    raise ServiceError(413, "the request does not fit the model's context, even when shortened")
