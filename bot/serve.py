"""`kibitz run`: serving the configured platforms until a signal comes."""

import asyncio
import contextlib
import logging
import signal
from importlib.metadata import version

import click
import uvloop

from bot.loading import outside_gc
from bot.lock import sole_process
from bot.logs import start_logging
from bot.owner import print_claim_code, required_platforms
from bot.settings import Settings, environment, load_settings, misspelt
from bot.systemd import Supervisor
from bot.wiring import open_agent
from core.agent import Agent

log = logging.getLogger(__name__)


@click.command()
def run() -> None:
    """Serve Telegram and Discord."""
    variables = environment()
    settings = load_settings(variables)
    start_logging(settings.log_level, settings.secrets)
    for name, advice in misspelt(variables).items():
        log.warning("%s: %s", name, advice)
    with sole_process(settings.data_dir, "run"):
        uvloop.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    stop, supervisor = asyncio.Event(), Supervisor()

    def on_signal() -> None:
        log.info("stopping; what is not finished in a few seconds waits for the next start")
        supervisor.notify("STOPPING=1")
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, on_signal)
    with outside_gc():
        platforms = required_platforms(settings)
    async with open_agent(settings, platforms) as agent, _endpoints(agent, settings):
        log.info("kibitz %s started: %s", version("kibitz"), _summary(agent, settings))
        for name in agent.platforms:
            await print_claim_code(agent.store, name)
        with outside_gc():
            agent.model.prepare()
        # Before any platform has answered, so that an outage there is not taken for a failed start.
        supervisor.notify("READY=1")
        agent.spawn(supervisor.keep_alive(agent.store))
        await agent.run(stop)


def _endpoints(agent: Agent, settings: Settings) -> contextlib.AbstractAsyncContextManager[None]:
    if not settings.http_port:
        return contextlib.nullcontext()
    from bot.http import serving

    return serving(agent, settings)


def _summary(agent: Agent, settings: Settings) -> str:
    parts = [
        " and ".join(map(str.title, agent.platforms)),
        f"model {agent.model.choices[0]}" if agent.model.configured else "no model (run `kibitz setup`)",
        f"data in {settings.data_dir}",
        f"HTTP on {settings.http_host}:{settings.http_port}" if settings.http_port else "",
        "" if settings.rate_limit else "no limits or budgets",
    ]
    return ", ".join(filter(None, parts))
