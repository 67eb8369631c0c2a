"""How long to keep trying a service that is failing."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from core.model.failures import ServiceError

log = logging.getLogger(__name__)
T = TypeVar("T")

FIRST_WAIT = 0.1


@dataclass(frozen=True, slots=True)
class Patience:
    retries: int
    longest_wait: float = 60  # A service that asks for more is given up on at once.
    silences: int = 1  # Counted apart, because each has already cost a whole timeout.

    async def retry(self, attempt: Callable[[], Awaitable[T]]) -> T:
        silences = 0
        for failures in range(self.retries):
            try:
                return await attempt()
            except ServiceError as error:
                silences += error.silent
                if (
                    error.kind != "outage"
                    or silences > self.silences
                    or error.retry_after > self.longest_wait
                ):
                    raise
                backoff = min(FIRST_WAIT * 2**failures, self.longest_wait) * random.uniform(0.75, 1.25)
                wait = max(error.retry_after, backoff)
                log.info("A model call failed and is tried again in %.1f s: %s", wait, error)
            await asyncio.sleep(wait)
        return await attempt()
