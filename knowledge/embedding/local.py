"""A model on this machine, in a worker process that starts when first needed."""

import asyncio
import base64
import contextlib
import json
import logging
import os
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from knowledge.embedding import DEFAULT_MODEL, Vectors
from knowledge.embedding.child import command
from knowledge.errors import KnowledgeError

log = logging.getLogger(__name__)

RETRY_SECONDS = 30


class LocalEmbedder:
    def __init__(self, model: str, cache_dir: Path, threads: int) -> None:
        self.name = model
        self._command = command("knowledge.embedding.worker", model, cache_dir, threads)
        # The most texts that a question waits behind. Only torch gains by taking several.
        self._batch = 1 if model == DEFAULT_MODEL else 8
        self._worker: Process | None = None
        self._loaded = False
        self._failure = ""
        self._retry_at = 0.0
        self._pipe = asyncio.Lock()
        self._documents = asyncio.Lock()
        self._exchanges: set[asyncio.Task[Vectors | str]] = set()

    @property
    def ready(self) -> bool:
        return self._loaded and self._worker is not None and self._worker.returncode is None

    async def embed(self, texts: Sequence[str], *, question: bool) -> Vectors:
        parts = []
        for start in range(0, len(texts), self._batch):
            # Documents queue for the pipe one batch at a time, so questions pass all the others.
            async with contextlib.nullcontext() if question else self._documents:
                exchange = asyncio.create_task(self._exchange(texts[start : start + self._batch], question))
                self._exchanges.add(exchange)
                exchange.add_done_callback(self._exchanges.discard)
                # A reply left unread by a cancelled caller would be taken for the next caller's.
                reply = await asyncio.shield(exchange)
            if isinstance(reply, str):
                raise KnowledgeError("library.model_failed", model=self.name, reason=reply)
            parts.append(reply)
        return np.concatenate(parts)

    async def close(self) -> None:
        for exchange in self._exchanges:
            exchange.cancel()
        await asyncio.gather(*self._exchanges, return_exceptions=True)
        await self._stop()

    async def _exchange(self, texts: Sequence[str], question: bool) -> Vectors | str:
        """The vectors, or why there are none."""
        request = json.dumps({"texts": list(texts), "question": question}).encode() + b"\n"
        async with self._pipe:
            if time.monotonic() < self._retry_at:
                return self._failure
            for _ in range(2):  # A worker that has died is replaced once.
                reply = await self._ask(request)
                if "vectors" in reply:
                    self._loaded = True
                    numbers = np.frombuffer(base64.b64decode(reply["vectors"]), np.float32)
                    return numbers.reshape(len(texts), -1)
                await self._stop()
                if reply:
                    break
            self._failure = reply.get("error", "its process stopped, perhaps for lack of memory")
            self._retry_at = time.monotonic() + RETRY_SECONDS
            log.error("the embedding model %s failed: %s", self.name, self._failure)
            return self._failure

    async def _ask(self, request: bytes) -> dict[str, str]:
        """The worker's reply, which is empty if it has died."""
        if not self._worker or self._worker.returncode is not None:
            self._loaded = False
            self._worker = await asyncio.create_subprocess_exec(
                *self._command,
                stdin=PIPE,
                stdout=PIPE,
                limit=1 << 22,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
        assert self._worker.stdin
        assert self._worker.stdout
        try:
            self._worker.stdin.write(request)
            await self._worker.stdin.drain()
            return dict(json.loads(await self._worker.stdout.readline()))
        except (ConnectionError, RuntimeError, json.JSONDecodeError):
            # uvloop raises RuntimeError on a closed pipe.
            return {}

    async def _stop(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with contextlib.suppress(ProcessLookupError):
                worker.kill()
            await worker.wait()
