"""Executors take a response's calls off the turn's own queue and run them side by side."""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from pydantic_core import from_json

from core import effects
from core.context import Context
from core.errors import ToolError, UserError
from core.markdown import code
from core.model.messages import Json, ToolCall
from core.steps import Step, brief
from core.tool import Tool, ToolUse
from core.url_guard import check_urls, cited_lately
from knowledge.errors import KnowledgeError

log = logging.getLogger(__name__)

EXECUTORS = 8
MOST_CALLS = 24  # In one response.
SAME_CALL_LIMIT = 2  # A second try may succeed; a third is a loop.
FRUITLESS_ROUNDS = 3
LONGEST_RESULT = 8000


@dataclass(frozen=True, slots=True)
class Outcome:
    call: ToolCall
    text: str
    failed: bool = False
    direct: bool = False

    @property
    def message(self) -> Json:
        text = self.text[:LONGEST_RESULT]
        if text != self.text:
            text += "\n[The rest was cut.]"
        if self.direct:
            text += "\n[The chat is shown this above your answer. Do not repeat it.]"
        return {"role": "tool", "tool_call_id": self.call.id, "content": text or "(nothing)"}


class Executors:
    def __init__(self, ctx: Context, tools: Mapping[str, Tool]) -> None:
        self._ctx, self._tools = ctx, tools
        self._made: Counter[str] = Counter()
        self._fruitless = 0

    @property
    def going_in_circles(self) -> bool:
        return self._fruitless >= FRUITLESS_ROUNDS or max(self._made.values(), default=0) > SAME_CALL_LIMIT

    async def carry_out(self, calls: Sequence[ToolCall]) -> list[Outcome]:
        subtasks: asyncio.Queue[ToolCall] = asyncio.Queue()
        for call in calls[:MOST_CALLS]:
            subtasks.put_nowait(call)
        outcomes = {call.id: Outcome(call, "Too many calls at once.", failed=True) for call in calls}

        async def executor() -> None:
            while not subtasks.empty():
                call = subtasks.get_nowait()
                outcomes[call.id] = await self._attempt(call)

        names = dict.fromkeys(code(call.name) for call in calls if call.name in self._tools)
        self._ctx.progress(self._ctx.say("turn.working", tools=", ".join(names)) if names else "")
        async with asyncio.TaskGroup() as group:
            for _ in range(min(len(calls), EXECUTORS)):
                group.create_task(executor())
        self._fruitless = self._fruitless + 1 if all(each.failed for each in outcomes.values()) else 0
        return list(outcomes.values())

    async def _attempt(self, call: ToolCall) -> Outcome:
        began, tool = time.monotonic(), self._tools.get(call.name)
        try:
            use = ToolUse(call.name, _arguments(call))
            text = await self._ctx.agent.registry.through("tool", self._ctx, use, self._run)
            outcome = Outcome(call, text, direct=bool(tool and tool.direct))
        except Exception as error:
            outcome = Outcome(call, self._failure_in_words(tool, error), failed=True)
        name, seconds = call.name if tool else "unknown", time.monotonic() - began
        self._ctx.record(
            Step("tool", name, seconds, brief(call.arguments), brief(outcome.text), 0, outcome.failed)
        )
        return outcome

    async def _run(self, use: ToolUse) -> str:
        ctx = self._ctx
        if not (tool := self._tools.get(use.name)):
            raise ToolError(
                f"There is no tool called {use.name}. There are: {', '.join(self._tools) or 'none'}."
            )
        arguments = json.dumps(use.arguments, sort_keys=True, ensure_ascii=False)
        self._made[use.name + arguments] += 1
        if self._made[use.name + arguments] > SAME_CALL_LIMIT:
            raise ToolError(effects.ALREADY_MADE)
        if not (tool.any_url or tool.needs_confirmation):
            earlier = await ctx.store.read(cited_lately, ctx.place.conversation)
            check_urls(use.arguments, [*ctx.said_by_people, *ctx.sources.urls, *earlier])
        run = partial(self._within_time, tool, use.arguments)
        if tool.side_effects or tool.needs_confirmation:
            return await effects.run_once(ctx, tool, arguments, run)
        return await run()

    async def _within_time(self, tool: Tool, arguments: Json) -> str:
        if tool.timeout is None:
            return await tool.run(self._ctx, arguments)
        async with asyncio.timeout(min(tool.timeout, max(self._ctx.deadline - time.monotonic(), 1))):
            return await tool.run(self._ctx, arguments)

    def _failure_in_words(self, tool: Tool | None, error: Exception) -> str:
        """As text that the model can act on."""
        if isinstance(error, ToolError | UserError):
            return f"Error: {error}"
        if isinstance(error, KnowledgeError):
            words = self._ctx.say(error.key, **error.values)
        elif isinstance(error, TimeoutError):
            words = "It took too long and was stopped."
        else:
            log.warning("the tool %s raised %s", tool.name if tool else "?", type(error).__name__)
            log.debug("its traceback", exc_info=error)
            words = brief(f"{type(error).__name__}: {error}")
        if tool and tool.on_error:
            try:
                return tool.on_error if isinstance(tool.on_error, str) else tool.on_error(error)
            except Exception:
                log.exception("the error handler of %s failed", tool.name)
        return f"Error: {words}"


def _arguments(call: ToolCall) -> Json:
    try:
        arguments = from_json(call.arguments or "{}")  # Unlike `json`, it refuses half a surrogate pair.
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        raise ToolError("The arguments were not a whole JSON object. Write them again, shorter if long.")
    return arguments
