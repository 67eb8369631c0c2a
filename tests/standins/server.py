"""What every stand-in shares: a loopback port, and waiting for something to happen."""

import asyncio
import contextlib

from aiohttp import web


@contextlib.asynccontextmanager
async def serve(app):
    """Serve `app` on a free loopback port and yield its URL."""
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def eventually(check, timeout=30):
    """Return the first true result of `check()`. The timeout only ends a test that has failed."""
    async with asyncio.timeout(timeout):
        while not (result := check()):  # noqa: ASYNC110
            await asyncio.sleep(0.002)
        return result
