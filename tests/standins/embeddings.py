"""An OpenAI-compatible embeddings service. A text's vector is the sum of a random vector for each word."""

import asyncio
import contextlib
import re
import zlib

import numpy as np
from aiohttp import web

from tests.standins.server import serve


class EmbeddingsStandIn:
    def __init__(self):
        self.url = ""
        self.requests = []
        self.keys = set()
        self.most_vectors = None  # It silently drops the rest.
        self.largest_batch = None  # It refuses more.
        self.takes_dimensions = True
        self.refused = ""  # It fails on a text with this in it.
        self.held = ""  # A text with this in it waits for `release`.
        self.holding = asyncio.Event()
        self.release = asyncio.Event()

    @classmethod
    @contextlib.asynccontextmanager
    async def running(cls):
        service, app = cls(), web.Application()
        app.router.add_post("/v1/embeddings", service._embed)
        async with serve(app) as url:
            service.url = f"{url}/v1"
            yield service

    @property
    def texts(self):
        return [text for request in self.requests for text in request["input"]]

    async def _embed(self, request):
        body = await request.json()
        self.requests.append(body)
        self.keys.add(request.headers["Authorization"])
        texts = body["input"]
        if self.held and any(self.held in text for text in texts):
            self.holding.set()
            await self.release.wait()
        if "dimensions" in body and not self.takes_dimensions:
            return _refusal("This model does not support specifying dimensions.", 400)
        if len(texts) > (self.largest_batch or len(texts)):
            return _refusal("Too many inputs.", 413)
        if self.refused and any(self.refused in text for text in texts):
            return _refusal(f"Not allowed for {request.headers['Authorization']}.", 403)
        data = [
            {"object": "embedding", "index": index, "embedding": _vector(body, text)}
            for index, text in enumerate(texts[: self.most_vectors])
        ]
        return web.json_response({"object": "list", "model": body["model"], "data": data[::-1]})


def _vector(body, text):
    seeds = [zlib.crc32(f"{body['model']} {word}".encode()) for word in re.findall(r"\w+", text.lower())]
    size = body.get("dimensions", 128)
    return sum(np.random.default_rng(seed).normal(size=size) for seed in seeds or [0]).tolist()


def _refusal(message, status):
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=status)
