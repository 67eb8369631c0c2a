"""`kibitz chat`: the bot in the terminal."""

import asyncio
import contextlib
import os
import signal
import sys

import click

from adapters.terminal.console import Console, Interactive, Pipes, without_echo
from adapters.terminal.platform import TerminalPlatform
from bot.loading import outside_gc
from bot.lock import sole_process
from bot.logs import start_logging
from bot.settings import Settings, load_settings
from bot.wiring import open_agent
from core.language import DEFAULT, say, supported

MCP_WAIT_SECONDS = 5


@click.command()
def chat() -> None:
    """Talk to the bot in the terminal. Piped lines are answered one by one."""
    settings = load_settings()
    start_logging("warning" if settings.log_level == "info" else settings.log_level, settings.secrets)
    interactive = sys.stdin.isatty() and sys.stdout.isatty()
    with sole_process(settings.data_dir, "chat"), without_echo() if interactive else contextlib.nullcontext():
        asyncio.run(_chat(settings, interactive))


async def _chat(settings: Settings, interactive: bool) -> None:
    console: Console = Interactive() if interactive else Pipes()
    language = settings.language
    if language == DEFAULT:
        language = supported(os.environ.get("LANG", "").partition(".")[0]) or DEFAULT
    terminal = TerminalPlatform(console, language)
    async with open_agent(settings, [terminal]) as agent:
        with outside_gc():
            agent.model.prepare()
        terminal.is_busy = lambda: bool(agent.outbox.waiting or agent.dispatcher.waiting)
        terminal.awaits_confirmation = lambda: agent.awaits_confirmation
        if interactive:
            asyncio.get_running_loop().add_signal_handler(signal.SIGINT, terminal.interrupt)
            console.show(say(language, "terminal.welcome"))
            if not agent.model.configured:
                console.show(say(language, "terminal.no_model"))
        else:
            with contextlib.suppress(TimeoutError):  # The first line is waiting, and would miss their tools.
                await asyncio.wait_for(agent.mcp.settled(), MCP_WAIT_SECONDS)
        await agent.run(asyncio.Event())
