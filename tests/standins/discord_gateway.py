"""The Discord stand-in's gateway: sessions that can be resumed, but that die with the bot's process."""

import asyncio
import contextlib
import json

from aiohttp import WSMsgType, web

MESSAGE_CONTENT = 1 << 15
_GUILD_INTENTS = {"MESSAGE_REACTION": 1 << 10, "MESSAGE": 1 << 9, "GUILD": 1, "CHANNEL": 1, "THREAD": 1}
_DIRECT_INTENTS = {"MESSAGE_REACTION": 1 << 13, "MESSAGE": 1 << 12}


class Gateway:
    def __init__(self, token, opening_events):
        self.token = token
        self.message_content = True  # The switch in the developer portal.
        self.heartbeat_seconds = 41.25
        self.down = False
        self.identifies = []
        self.resumes = 0
        self._opening_events = opening_events
        self._session = None
        self._frames = []
        self._socket = self._outgoing = None

    @property
    def live(self):
        return self._socket is not None and not self._socket.closed

    def dispatch(self, name, data):
        if not self._session:
            return
        intents = self.identifies[-1]["intents"]
        needs = _DIRECT_INTENTS if name.startswith("MESSAGE") and "guild_id" not in data else _GUILD_INTENTS
        if not intents & next((bit for prefix, bit in needs.items() if name.startswith(prefix)), -1):
            return
        if "content" in data and "guild_id" in data and not intents & MESSAGE_CONTENT:
            data = data | {"content": "", "attachments": []}
        self._frames.append(json.dumps({"op": 0, "t": name, "s": len(self._frames) + 1, "d": data}))
        if self.live:
            self._outgoing.put_nowait(self._frames[-1])

    async def drop(self, resumable=True):
        """Close the connection from Discord's side."""
        socket, self._socket = self._socket, None
        if not resumable:
            self._session = None
        await socket.close(code=4000)

    async def handle(self, request):
        if self.down:
            raise web.HTTPServiceUnavailable
        socket, outgoing = web.WebSocketResponse(compress=False, timeout=1), asyncio.Queue()
        await socket.prepare(request)
        writer = asyncio.create_task(self._write(socket, outgoing))
        try:
            await socket.send_json({"op": 10, "d": {"heartbeat_interval": self.heartbeat_seconds * 1000}})
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    await self._answer(socket, outgoing, **frame.json())
        finally:
            writer.cancel()
            if self._socket is socket:
                self._socket = None
                if socket.close_code == 1000:
                    self._session = None
        return socket

    async def _write(self, socket, outgoing):
        with contextlib.suppress(ConnectionError):
            while True:
                await socket.send_str(await outgoing.get())

    async def _answer(self, socket, outgoing, op, d):
        if op == 1:
            outgoing.put_nowait('{"op": 11}')
        elif d["token"] != self.token:
            await socket.close(code=4004)
        elif op == 2:
            self.identifies.append(d)
            if d["intents"] & MESSAGE_CONTENT and not self.message_content:
                await socket.close(code=4014)
                return
            self._socket, self._outgoing = socket, outgoing
            self._session, self._frames = f"session-{len(self.identifies)}", []
            for name, data in self._opening_events(self._session):
                self.dispatch(name, data)
        elif op == 6 and d["session_id"] == self._session:
            self.resumes += 1
            self._socket, self._outgoing = socket, outgoing
            for frame in self._frames[d["seq"] :]:
                outgoing.put_nowait(frame)
            self.dispatch("RESUMED", {})
        else:
            outgoing.put_nowait('{"op": 9, "d": false}')
