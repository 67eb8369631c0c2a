"""Outside services. A provider is a module in a `providers` folder, and several are tried in turn."""

import asyncio
import importlib
import logging
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel

from core.refusal import RefusalError

if TYPE_CHECKING:
    from core.context import Context

T = TypeVar("T")
Trouble = Literal["key", "quota", "unreachable", "slow", "broken", "no_json"]

log = logging.getLogger(__name__)

PROVIDER_SECONDS = 12
ALL_PROVIDERS_SECONDS = 5 * PROVIDER_SECONDS
_TROUBLES: dict[int, Trouble] = {401: "key", 402: "quota", 403: "key", 429: "quota"}
_loaded: dict[str, ModuleType] = {}


class ServiceError(Exception):
    """`code` is for the log. A service's own words go nowhere, because they may repeat the key."""

    def __init__(self, trouble: Trouble, code: object = "") -> None:
        super().__init__(f"{trouble} {code}".strip())
        self.trouble = trouble


def _root(url: str) -> str:
    if url and not url.lower().startswith(("http://", "https://")):
        raise ValueError("it must start with http:// or https://")
    return url.rstrip("/")


BaseUrl = Annotated[str, AfterValidator(_root)]


def listed_in(setting: str) -> list[str]:
    return re.findall(r"[^\s,，;；、]+", setting)


def chosen_providers(settings: BaseModel, field: str, folder: Path) -> list[str]:
    """The modules that a setting lists. Each must have its `NAME_key` and `NAME_url`, if it declares them."""
    names = listed_in(getattr(settings, field).lower().replace("-", "_"))
    known = sorted(file.stem for file in folder.glob("[!_]*.py"))
    for name in names:
        if name not in known:
            raise ValueError(f"KIBITZ_{field.upper()} is wrong: use any of {', '.join(known)}.")
        for needed in (f"{name}_key", f"{name}_url"):
            if not getattr(settings, needed, True):
                raise ValueError(f"KIBITZ_{field.upper()} lists {name}, so set KIBITZ_{needed.upper()}.")
    return names


async def load(module: str) -> ModuleType:
    """Import without holding up the event loop."""
    if module not in _loaded:
        _loaded[module] = await asyncio.to_thread(importlib.import_module, module)
    return _loaded[module]


async def first_answer(package: str, names: Sequence[str], ask: Callable[[Any], Awaitable[T]]) -> T:
    """What the first provider that can answer says. Failing that, "nothing found" outranks an outage."""
    refusals, outages = [], []
    for name in names:
        provider = await load(f"{package}.providers.{name}")
        try:
            return await _in_time(ask(provider))
        except RefusalError as refusal:
            refusals.append(refusal)
        except ServiceError as error:
            log.warning("%s failed: %s", provider.NAME, error)
            outages.append(RefusalError(f"service.{error.trouble}", name=provider.NAME))
    raise (refusals or outages)[0]


async def _in_time(answer: Awaitable[T]) -> T:
    try:
        return await asyncio.wait_for(answer, PROVIDER_SECONDS)
    except TimeoutError:
        raise ServiceError("slow") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:  # A reply of another shape.
        raise ServiceError("broken", type(error).__name__) from None


async def request_json(
    ctx: "Context", url: str, troubles: Mapping[int, Trouble] | None = None, **request: Any
) -> Any:
    """GET, or POST if there is `json`. `troubles` holds statuses that mean something else to this service."""
    aiohttp = await load("aiohttp")
    try:
        async with ctx.http.request("POST" if "json" in request else "GET", url, **request) as response:
            if response.status != 200:
                trouble = {**_TROUBLES, **(troubles or {})}.get(response.status, "broken")
                raise ServiceError(trouble, f"HTTP {response.status}")
            return await response.json(content_type=None)
    except aiohttp.ClientError as error:  # Its text holds the URL, and so perhaps a key.
        raise ServiceError("unreachable", type(error).__name__) from None
