"""A tool is one typed function: the signature gives the schema, and the docstring the description."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Container
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict, Unpack, get_type_hints, overload

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic_core import to_json

from core.context import Context
from core.errors import ToolError
from core.model.messages import Json

OnError = str | Callable[[Exception], str] | None
Offered = Callable[[Context], Awaitable[bool]]


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Json
    run: Callable[[Context, Json], Awaitable[str]]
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


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None, /, **options: Unpack[ToolOptions]
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Declare a tool. A parameter named `ctx` gets the `Context`; a plain `def` runs in a thread."""
    return _declare(options, function) if function else partial(_declare, options)


def _declare(options: ToolOptions, function: Callable[..., Any]) -> Tool:
    if not callable(function):
        raise TypeError("a tool is named after its function: write `@tool` or `@tool(option=...)`")
    if not re.fullmatch(r"\w{1,64}", function.__name__, re.ASCII):  # Or servers refuse every request.
        raise ValueError(f"{function.__name__} cannot name a tool: use up to 64 Latin letters, digits or _")
    parameters = dict(inspect.signature(function).parameters)
    wants_context = parameters.pop("ctx", None) is not None
    hints = get_type_hints(function, include_extras=True)
    if misnamed := [name for name in parameters if hints.get(name) is Context]:
        raise TypeError(f"the context's parameter must be named `ctx`, not `{misnamed[0]}`")
    fields: dict[str, Any] = {
        name: (hints.get(name, str), ... if each.default is each.empty else each.default)
        for name, each in parameters.items()
    }
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    model = create_model(function.__name__, __config__=config, **fields)

    async def run(ctx: Context, arguments: Json) -> str:
        values = _validated(model, arguments) | ({"ctx": ctx} if wants_context else {})
        if inspect.iscoroutinefunction(function):
            result = await function(**values)
        else:
            result = await asyncio.to_thread(function, **values)
        return result if isinstance(result, str) else to_json(result, fallback=str).decode()

    description = " ".join((inspect.getdoc(function) or "").split())
    return Tool(function.__name__, description, _lean(model.model_json_schema()), run, **options)


def without_nulls(arguments: Json, required: Container[str]) -> Json:
    """Models write null for an argument that they mean to leave out."""
    return {name: value for name, value in arguments.items() if value is not None or name in required}


def _validated(model: type[BaseModel], arguments: Json) -> Json:
    required = {name for name, each in model.model_fields.items() if each.is_required()}
    try:
        return dict(model.model_validate(without_nulls(arguments, required)))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise ToolError(f"Bad arguments. {'; '.join(problems)}. Correct them and call again.") from None


def _lean(schema: Json) -> Json:
    """Without what a model does not need, since every request pays for each character."""
    lean: Json = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            lean[key] = {name: _lean(each) for name, each in value.items()}
        elif key == "items":
            lean[key] = _lean(value) or {"type": "string"}
        elif key == "prefixItems":  # A tuple. Strict servers refuse an array without `items`.
            lean["items"] = {"anyOf": [_lean(each) for each in value]}
        elif key == "anyOf":
            choices = [_lean(each) for each in value if each != {"type": "null"}]
            lean |= choices[0] if len(choices) == 1 else {key: choices}
        elif key != "title" and not (key in ("default", "additionalProperties") and not value):
            lean[key] = value
    return lean
