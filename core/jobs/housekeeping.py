"""Dropping bookkeeping that has served its purpose."""

import asyncio
import time
from typing import TYPE_CHECKING

from sqlite_utils import Database

from core.counters import DAY, HOUR, MINUTE
from core.registry import job

if TYPE_CHECKING:
    from core.agent import Agent

REDELIVERY_DAYS = 8  # Longer than any platform holds a message back, or catch-up reaches.
BATCH = 2000


@job
async def housekeeping(agent: "Agent") -> None:
    await asyncio.sleep(MINUTE)
    while True:
        if not await agent.store.insist(sweep, time.time()):
            await asyncio.sleep(HOUR)


def sweep(db: Database, now: float) -> bool:
    """Return whether there is more."""
    db.execute("DELETE FROM counters WHERE until < ?", [now])
    swept = db.execute(
        "DELETE FROM inbox WHERE id IN (SELECT id FROM inbox WHERE at < ? AND message IS NULL LIMIT ?)",
        [now - REDELIVERY_DAYS * DAY, BATCH],
    )
    return swept.rowcount == BATCH
