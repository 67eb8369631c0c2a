"""Sleeping until the next reminder is due."""

import asyncio
import contextlib
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from sqlite_utils import Database

from core.counters import MINUTE

if TYPE_CHECKING:
    from core.agent import Agent

LONGEST_SLEEP = MINUTE  # Timers stand still while a machine is suspended, and ignore a clock being set.

_bells: "WeakKeyDictionary[Agent, asyncio.Event]" = WeakKeyDictionary()


def wake(agent: "Agent") -> None:
    """There is a new reminder, which may be the next."""
    _bell(agent).set()


async def until_due(agent: "Agent") -> None:
    bell = _bell(agent)
    while True:
        bell.clear()
        wait = await agent.store.read(_next_due, agent.platforms) - time.time()
        if wait <= 0:
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(min(wait, LONGEST_SLEEP)):
                await bell.wait()


def _bell(agent: "Agent") -> asyncio.Event:
    return _bells.setdefault(agent, asyncio.Event())


def _next_due(db: Database, platforms: Iterable[str]) -> float:
    query = "SELECT min(due) FROM reminders WHERE platform = ?"
    dues = (db.execute(query, [name]).fetchone()[0] for name in platforms)
    return min((due for due in dues if due is not None), default=float("inf"))
