"""`kibitz try-model`: how well the configured model chooses among the built-in tools."""

import asyncio
import contextlib
import tomllib
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import click

from bot.settings import Settings, load_settings
from core.errors import ConfigurationError
from core.memory.lines import spoken
from core.model.client import ModelClient
from core.model.messages import ModelError, ModelRequest
from core.prompt import clock, prompt
from core.registry import Registry

SCENARIOS = Path(__file__).with_name("scenarios.toml")
LONGEST_RESPONSE = 1024


@click.command()
def try_model() -> None:
    """Put 30 requests in English and Chinese to the model, and see which tools it calls.

    Each is one model call with a new chat's prompt. No tool is run.
    """
    asyncio.run(_try_all(load_settings()))


async def _try_all(settings: Settings) -> None:
    scenarios: list[dict[str, Any]] = tomllib.loads(SCENARIOS.read_text(encoding="utf-8"))["scenarios"]
    tools = [each.definition for each in Registry.built_in().tools.values() if not each.offered]
    right = tokens = 0
    async with contextlib.AsyncExitStack() as stack:
        model = ModelClient(settings)
        stack.push_async_callback(model.close)
        for scenario in scenarios:
            now = clock(datetime.now(ZoneInfo(settings.timezone)))
            messages = [
                {"role": "system", "content": prompt("planner")},
                {"role": "user", "content": f"{now}\n{spoken('User', scenario['ask'])}"},
            ]
            request = ModelRequest(messages, tools, max_tokens=min(LONGEST_RESPONSE, model.max_tokens))
            try:
                completion = await model.complete(request)
            except ModelError as error:
                raise ConfigurationError(f"The model failed ({error}): run `kibitz doctor`.") from None
            called = sorted({call.name for call in completion.calls})
            good = called in map(sorted, [scenario["tools"], *scenario.get("or", [])])
            right, tokens = right + good, tokens + completion.usage.total
            wanted = "" if good else f", expected {_names(scenario['tools'])}"
            click.echo(f"{'ok  ' if good else 'MISS'} {scenario['ask']} → {_names(called)}{wanted}")
    click.echo(f"\n{model.choices[0]} chose well in {right} of {len(scenarios)}, using {tokens:,} tokens.")


def _names(tools: list[str]) -> str:
    return " + ".join(tools) or "no tool"
