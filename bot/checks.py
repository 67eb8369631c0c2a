"""Trying the services for real, for `kibitz setup` and `kibitz doctor`."""

import contextlib
from typing import TYPE_CHECKING, cast

import click

from bot.settings import Settings
from bot.wiring import configured_platforms
from core.model.failures import ServiceError
from core.model.messages import Json, ModelRequest
from core.model.model import Bill, Model
from core.model.service import Service
from core.model.settings import Endpoint
from core.platform import Finding

if TYPE_CHECKING:
    from adapters.discord.platform import DiscordPlatform
    from adapters.telegram.platform import TelegramPlatform

_TOOL: Json = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Get the current weather in a city.",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    },
}
_MODEL_FIXES = {
    "key": "Copy {key} again from the provider.",
    "quota": "Add credit at the provider.",
    "outage": "Check the network and {url}, or try again later.",
    "too_long": "Choose a model with a larger context in {model}.",
    "refused": "Check {model} and {url}.",
}
MAIN_MODEL = {"key": "OPENAI_API_KEY", "url": "OPENAI_BASE_URL", "model": "KIBITZ_MODEL"}
FALLBACK_MODEL = {
    "key": "KIBITZ_FALLBACK_API_KEY",
    "url": "KIBITZ_FALLBACK_BASE_URL",
    "model": "KIBITZ_FALLBACK_MODEL",
}


class Caution(Finding):
    """Worth knowing, but no failure."""


def show(finding: Finding) -> None:
    label, colour = ("ok", "green") if finding.ok else ("FAIL", "red")
    if isinstance(finding, Caution):
        label, colour = "note", "yellow"
    detail = " ".join(finding.detail.split())
    click.echo(f"{click.style(label.ljust(4), fg=colour)}  {finding.subject}: {detail}")


async def check_platforms(settings: Settings, may_poll: bool) -> list[Finding]:
    findings = []
    for platform in configured_platforms(settings):
        try:
            if platform.name == "telegram":
                findings += await cast("TelegramPlatform", platform).diagnose(may_poll)
            else:
                findings += await cast("DiscordPlatform", platform).diagnose()
        finally:
            await platform.close()
    return findings


async def check_model(settings: Settings, endpoint: Endpoint, names: dict[str, str]) -> Finding:
    """A tool call and the answer from its result, since some services refuse only the second request."""
    subject = f"Model {endpoint.model}"
    messages: list[Json] = [
        {"role": "system", "content": "You are a helpful assistant. Use a tool when one fits."},
        {"role": "user", "content": "What is the weather in Paris right now?"},
    ]
    async with contextlib.AsyncExitStack() as stack:
        service = Service(endpoint, settings.model_timeout)
        stack.push_async_callback(service.close)
        model = Model(endpoint, service, settings)
        try:
            first = await model.complete(ModelRequest(messages, [_TOOL]), Bill())
            if not first.calls:
                fix = f"Set {names['model']} to one that can, and turn on tool calling in a local server."
                return Finding(subject, False, f"It answers, but did not call a tool. {fix}")
            results = [{"role": "tool", "tool_call_id": call.id, "content": "Sunny"} for call in first.calls]
            await model.complete(ModelRequest([*messages, first.message, *results], [_TOOL]), Bill())
        except ServiceError as error:
            fix = _MODEL_FIXES[error.kind].format_map(names)
            return Finding(subject, False, f"{str(error).rstrip('.')}. {fix}")
    return Finding(subject, True, f"{endpoint.provider.title} answers and calls tools.")
