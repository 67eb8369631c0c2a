"""Letting overheard messages expire, and seeing every erasure through to the disk."""

import asyncio
import time
from typing import TYPE_CHECKING

from sqlite_utils import Database

from core.counters import DAY, HOUR
from core.memory.erasure import expire_batch, finish_erasures
from core.memory.shredding import sweep
from core.registry import job

if TYPE_CHECKING:
    from core.agent import Agent

SWEEP_SECONDS, LONGEST_REST = 5, 60
REST_AFTER_SWEEP = 100  # Times what it took, so that a stream of edits costs a hundredth of the time.


@job
async def expire_overheard(agent: "Agent") -> None:
    while True:
        before = time.time() - agent.settings.keep_days * DAY
        while await agent.store.insist(expire_batch, before):
            pass
        await agent.store.insist(_drop_amendments)
        await agent.store.read(sweep)
        await asyncio.sleep(HOUR)


@job
async def sweep_erased(agent: "Agent") -> None:
    while True:
        began = time.monotonic()
        swept = await finish_erasures(agent.store)  # Edits, deletions, and erasures that a stop cut off.
        rest = REST_AFTER_SWEEP * (time.monotonic() - began) if swept else 0
        await asyncio.sleep(min(max(SWEEP_SECONDS, rest), LONGEST_REST))


def _drop_amendments(db: Database) -> None:
    """Those of messages that were never written down."""
    db.execute(
        "DELETE FROM amendments WHERE NOT EXISTS"
        " (SELECT 1 FROM inbox WHERE key = chat || '#' || message_id AND message NOT NULL)"
    )
