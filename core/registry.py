"""Everything declared: tools, commands, middleware and background jobs, built in or from plugins."""

import importlib
import inspect
import pkgutil
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args

from core.command import Command, first_word
from core.tool import Tool

if TYPE_CHECKING:
    from core.agent import Agent
    from core.context import Context

In = TypeVar("In")
Out = TypeVar("Out")
Stage = Literal["turn", "model", "tool"]
Wrapper = Callable[["Context", Any, Callable[[Any], Awaitable[Any]]], Awaitable[Any]]


@dataclass(frozen=True, slots=True)
class Middleware:
    stage: Stage
    wrapper: Wrapper


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    run: Callable[["Agent"], Awaitable[None]]


def middleware(stage: Stage) -> Callable[[Wrapper], Middleware]:
    """Declare `async def wrapper(ctx, value, proceed)` around each turn, model call or tool call."""
    if stage not in get_args(Stage):
        raise ValueError(f"middleware wraps one of {', '.join(get_args(Stage))}, not {stage!r}")

    def declare(wrapper: Wrapper) -> Middleware:
        if not inspect.iscoroutinefunction(wrapper) or len(inspect.signature(wrapper).parameters) != 3:
            raise TypeError(f"write `async def {wrapper.__name__}(ctx, value, proceed)`")
        return Middleware(stage, wrapper)

    return declare


def job(run: Callable[["Agent"], Awaitable[None]]) -> Job:
    """Declare a coroutine that runs for as long as the agent does, and is started again if it fails."""
    return Job(run.__name__, run)


@dataclass
class Registry:
    tools: dict[str, Tool] = field(default_factory=dict)
    commands: dict[str, Command] = field(default_factory=dict)
    middleware: list[Middleware] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)

    @classmethod
    def built_in(cls) -> "Registry":
        registry = cls()
        for package in ("core.tools", "core.commands", "core.jobs"):
            for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
                registry.collect(vars(importlib.import_module(f"{package}.{module.name}")).values())
        return registry

    def collect(self, found: Collection[object]) -> None:
        """Take all the declarations among `found`, or none if one of their names is taken."""
        tools = {each.name: each for each in found if isinstance(each, Tool)}
        commands = {each.name: each for each in found if isinstance(each, Command)}
        every = [*self.commands.values(), *commands.values()]
        taken = [name for name, each in tools.items() if self.tools.get(name, each) is not each]
        taken += [f"/{name}" for name, each in commands.items() if _clashes(each, every)]
        if taken:
            raise ValueError(f"{', '.join(taken)} already exists")
        self.tools |= tools
        self.commands |= commands
        self.middleware += [each for each in found if isinstance(each, Middleware)]
        self.jobs += [each for each in found if isinstance(each, Job)]

    def find(self, word: str, rest: str) -> tuple[Command, str] | None:
        """The command meant and its argument. Telegram's menu spells "kb add" as `kb_add`."""
        second, after = first_word(rest)
        for name, argument in ((word, rest), (word.replace("_", " ", 1), rest), (f"{word} {second}", after)):
            if name in self.commands:
                return self.commands[name], argument
        return None

    def family(self, word: str) -> list[Command]:
        members = (self.commands[name] for name in sorted(self.commands) if name.startswith(f"{word} "))
        return [each for each in members if not each.hidden]

    def wraps(self, *stages: Stage) -> bool:
        return any(each.stage in stages for each in self.middleware)

    def through(
        self, stage: Stage, ctx: "Context", value: In, proceed: Callable[[In], Awaitable[Out]]
    ) -> Awaitable[Out]:
        """Run `proceed` inside the stage's middleware, the first declared outermost."""
        for each in reversed(self.middleware):
            if each.stage == stage:
                proceed = partial(_wrapped, each.wrapper, ctx, proceed)
        return proceed(value)


def _clashes(new: Command, commands: list[Command]) -> bool:
    """A menu cannot hold both "kb" and "kb add", and Telegram's spells the latter `kb_add`."""
    return any(
        other.name.replace(" ", "_") == new.name.replace(" ", "_")
        or other.name.startswith(f"{new.name} ")
        or new.name.startswith(f"{other.name} ")
        for other in commands
        if other is not new
    )


async def _wrapped(
    wrapper: Wrapper, ctx: "Context", proceed: Callable[[Any], Awaitable[Any]], value: Any
) -> Any:
    if (result := await wrapper(ctx, value, proceed)) is None:
        raise TypeError(f"the middleware {wrapper.__module__}.{wrapper.__name__} returned nothing")
    return result
