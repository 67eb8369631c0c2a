"""Firing reminders. No model is called."""

import time
from typing import TYPE_CHECKING

from core.registry import job
from core.reminders.alarm import until_due

if TYPE_CHECKING:
    from core.agent import Agent


@job
async def reminders(agent: "Agent") -> None:
    while True:
        await until_due(agent)
        from core.reminders.book import fire_due

        for platform in agent.platforms:
            agent.outbox.post(await agent.store.insist(fire_due, platform, agent.allowed, time.time()))
