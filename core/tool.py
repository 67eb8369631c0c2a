"""A tool is one typed function: the signature gives the schema, and the docstring the description."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, get_type_hints

from pydantic import ConfigDict, ValidationError, create_model

from core.errors import ToolError
from core.model.messages import Json

if TYPE_CHECKING:
    from core.context import Context

OnError = str | Callable[[Exception], str] | None
Offered = Callable[["Context"], Awaitable[bool]]


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Json
    run: Callable[["Context", Json], Awaitable[str]]
    timeout: float | None = 20  # None for a tool that keeps to the turn's deadline by itself.
    direct: bool = False  # Its result is Markdown for the chat, and needs no further model call.
    on_error: OnError = None  # How a failure is put: as it is, in fixed words, or by a function.
    side_effects: bool = False  # Never run twice for one question, even across a crash.
    needs_confirmation: bool = False
    any_url: bool = False  # It opens no address, so its arguments may hold ones that nobody supplied.
    offered: Offered | None = None  # Whether a turn has any use for it.

    @property
    def definition(self) -> Json:
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}


@dataclass(frozen=True, slots=True)
class ToolUse:
    name: str
    arguments: Json


class ToolOptions(TypedDict, total=False):
    timeout: float | None
    direct: bool
    on_error: OnError
    side_effects: bool
    needs_confirmation: bool
    any_url: bool
    offered: Offered


def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[..., Any]], Tool]:
    """Declare a tool. A first parameter named `ctx` gets the `Context`; a plain `def` runs in a thread."""

    def declare(function: Callable[..., Any]) -> Tool:
        parameters = dict(inspect.signature(function).parameters)
        wants_context = parameters.pop("ctx", None) is not None
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {
            name: (hints.get(name, str), ... if each.default is each.empty else each.default)
            for name, each in parameters.items()
        }
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        model = create_model(function.__name__, __config__=config, **fields)

        async def run(ctx: "Context", arguments: Json) -> str:
            # Models write null for an argument that they mean to leave out.
            given = {
                name: value
                for name, value in arguments.items()
                if value is not None or not _has_default(name)
            }
            try:
                values = dict(model.model_validate(given))
            except ValidationError as error:
                problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
                raise ToolError(
                    f"Bad arguments. {'; '.join(problems)}. Correct them and call again."
                ) from None
            if wants_context:
                values["ctx"] = ctx
            if inspect.iscoroutinefunction(function):
                return str(await function(**values))
            return str(await asyncio.to_thread(function, **values))

        def _has_default(name: str) -> bool:
            return name not in fields or fields[name][1] is not ...

        description = " ".join((inspect.getdoc(function) or "").split())
        return Tool(function.__name__, description, _lean(model.model_json_schema()), run, **options)

    return declare


def _lean(schema: Json) -> Json:
    """Without what a model does not need, since every request pays for each character."""
    lean: Json = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            lean[key] = {name: _lean(each) for name, each in value.items()}
        elif key == "items":
            lean[key] = _lean(value) or {"type": "string"}
        elif key == "anyOf":
            choices = [_lean(each) for each in value if each != {"type": "null"}]
            lean |= choices[0] if len(choices) == 1 else {key: choices}
        elif key != "title" and not (key in ("default", "additionalProperties") and not value):
            lean[key] = value
    return lean
