"""The HTTP endpoints: /health, /metrics and Telegram's webhook."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from functools import partial
from typing import TYPE_CHECKING, cast

from aiohttp import web

from bot.metrics import CONTENT_TYPE, Metrics
from bot.settings import Settings
from core.agent import Agent
from core.errors import ConfigurationError
from core.platform import Health

if TYPE_CHECKING:
    from adapters.telegram.platform import TelegramPlatform

SILENT_SECONDS = 120  # Several of Telegram's polls, or of Discord's heartbeats.
DATABASE_SECONDS = 8
WEBHOOK_SECONDS = 30


@contextlib.asynccontextmanager
async def serving(agent: Agent, settings: Settings) -> AsyncIterator[None]:
    app = web.Application()
    app.router.add_get("/health", partial(_health, agent))
    app.router.add_get("/metrics", partial(_metrics, Metrics(agent)))
    if settings.webhook_url and (telegram := agent.platforms.get("telegram")):
        # Any path, because proxies differ in whether they pass on the public one.
        app.router.add_post("/{path:.*}", partial(_webhook, cast("TelegramPlatform", telegram)))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.http_host, settings.http_port).start()
        except (OSError, UnicodeError) as error:
            raise ConfigurationError(
                f"Cannot listen on {settings.http_host}:{settings.http_port} ({error}): "
                "change KIBITZ_HTTP_PORT or KIBITZ_HTTP_HOST."
            ) from None
        yield
    finally:
        await runner.cleanup()


async def _health(agent: Agent, _: web.Request) -> web.Response:
    try:
        await asyncio.wait_for(agent.store.read(lambda _: None), DATABASE_SECONDS)
        trouble = agent.store.trouble
    except TimeoutError:
        trouble = "The database does not answer."
    parts = {name: _platform_state(platform.health) for name, platform in agent.platforms.items()}
    parts["database"] = {"ok": not trouble, "problem": trouble}
    ok = all(part["ok"] for part in parts.values())
    return web.json_response({"ok": ok} | parts, status=200 if ok else 503)


def _platform_state(health: Health) -> dict[str, object]:
    silence = round(time.time() - health.last_contact) if health.last_contact else None
    ok = health.connected and silence is not None and silence <= SILENT_SECONDS
    problem = health.problem or ("It has gone silent." if health.connected else "Not connected yet.")
    return {"ok": ok, "seconds_since_contact": silence, "problem": None if ok else problem}


async def _metrics(metrics: Metrics, _: web.Request) -> web.Response:
    return web.Response(body=metrics.render(), headers={"Content-Type": CONTENT_TYPE})


async def _webhook(telegram: "TelegramPlatform", request: web.Request) -> web.Response:
    secret = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
    try:
        async with asyncio.timeout(WEBHOOK_SECONDS):
            accepted = await telegram.deliver(secret, await request.read())
    except (TimeoutError, ConnectionError):
        return web.Response(status=503)  # Telegram sends it again.
    return web.Response(status=200 if accepted else 403)
