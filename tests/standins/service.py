"""What the weather and search stand-ins share: a record of requests, a gate, and failures to order."""

import asyncio
import contextlib
from dataclasses import dataclass

from aiohttp import web

from tests.standins.server import eventually, serve

KEY = "stand-in-service-key"


@dataclass
class Call:
    path: str
    query: dict


class ServiceStandIn:
    """A subclass has `routes()` and `env`."""

    def __init__(self):
        self.url = ""
        self.requests = []
        self.hanging_up = False
        self._gate = None
        self._scripted = []

    @classmethod
    @contextlib.asynccontextmanager
    async def running(cls):
        service = cls()

        @web.middleware
        async def staged(request, handler):
            service.requests.append(Call(request.path, dict(request.query)))
            if service.hanging_up:
                request.transport.close()
            if service._gate:
                await service._gate.wait()
            return service._scripted.pop(0) if service._scripted else await handler(request)

        app = web.Application(middlewares=[staged])
        app.add_routes(service.routes())
        async with serve(app) as service.url:
            yield service

    def hold(self):
        """Requests arrive, but are not answered until the event is set."""
        self._gate = asyncio.Event()
        return self._gate

    async def requested(self, count=1):
        await eventually(lambda: len(self.requests) >= count)

    def will_respond(self, body, status=200):
        """To the next request, with JSON or, for a string, with HTML."""
        self._scripted.append(
            web.Response(text=body, status=status, content_type="text/html")
            if isinstance(body, str)
            else web.json_response(body, status=status)
        )
