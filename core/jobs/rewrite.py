"""Rewriting a large database after erasures, at a moment when nobody is likely to be kept waiting."""

import asyncio
import time
from typing import TYPE_CHECKING

from sqlite_utils import Database

from core.counters import HOUR, MINUTE
from core.memory.shredding import rewrite_owed_since, sweep
from core.registry import job

if TYPE_CHECKING:
    from core.agent import Agent

LOOK_SECONDS = 5
LULL_SECONDS = 2 * MINUTE  # Ever shorter ones will do as the limit nears, so a busy bot gets its turn too.
LONGEST_DELAY = 12 * HOUR
REST_AFTER = 1000  # Times what it took. The erasures of that time share the next rewrite.


@job
async def rewrite_in_a_lull(agent: "Agent") -> None:
    changes_seen, quiet_since = -1, 0.0
    while True:
        await asyncio.sleep(LOOK_SECONDS)
        changes, owed_since = await agent.store.read(_look)
        now = time.monotonic()
        if changes != changes_seen or agent.dispatcher.waiting:
            changes_seen, quiet_since = changes, now
        if owed_since and now - quiet_since >= _lull_needed(owed_since):
            await agent.store.read(sweep, True)
            await asyncio.sleep(min(REST_AFTER * (time.monotonic() - now), LONGEST_DELAY))


def _look(db: Database) -> tuple[int, float | None]:
    return db.conn.total_changes, rewrite_owed_since(db)


def _lull_needed(owed_since: float) -> float:
    return LULL_SECONDS * (1 - (time.time() - owed_since) / LONGEST_DELAY)
