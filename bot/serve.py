"""`kibitz run`: serving the configured platforms until a signal comes."""

import asyncio
import gc
import signal

import click
import uvloop

from bot.lock import sole_process
from bot.logs import start_logging
from bot.settings import Settings, load_settings
from bot.wiring import configured_platforms, open_agent
from core.access import claim_code
from core.errors import ConfigurationError


@click.command()
def run() -> None:
    """Serve Telegram and Discord."""
    settings = load_settings()
    start_logging(settings.log_level, settings.secrets)
    with sole_process(settings.data_dir, "run"):
        uvloop.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    if not (platforms := configured_platforms(settings)):
        raise ConfigurationError(
            "Neither TELEGRAM_BOT_TOKEN nor DISCORD_BOT_TOKEN is set: run `kibitz setup`."
        )
    async with open_agent(settings, platforms) as agent:
        for name in agent.platforms:
            if code := await agent.store.insist(claim_code, name):
                print(
                    f"To become the owner, send the bot this in private on {name.title()}: /claim {code}",
                    flush=True,
                )
        agent.model.prepare()
        gc.freeze()  # What is loaded by now stays for good, so the collector need never look at it.
        await agent.run(stop)
