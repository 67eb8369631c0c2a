"""Receiving updates, by polling or by webhook. Telegram hears "received" only once they are stored."""

import asyncio
import contextlib
import hmac
import json
import logging
import time
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any

from adapters.telegram import diagnosis, menu
from adapters.telegram.api import Api, ConflictError, Json, Lane, TokenRejectedError, identify, pause
from adapters.telegram.incoming import KINDS, event_of
from adapters.telegram.privacy import Privacy
from core.errors import ConfigurationError
from core.platform import Health, Host, PlatformError, TryLaterError

log = logging.getLogger(__name__)

POLL_SECONDS = 25
GRACE_SECONDS = 10  # A poll that is this late is on a dead connection.
CHECK_SECONDS = 30  # Between looks at the webhook.

_WEBHOOK_MARK = "telegram:webhook"


@dataclass(frozen=True, slots=True)
class Webhook:
    url: str
    secret: str = field(repr=False)


class Listener:
    def __init__(self, api: Api, health: Health, webhook: Webhook | None) -> None:
        self._polls, self._chores = Lane(api, 1), Lane(api, 2)
        self._health, self._webhook = health, webhook
        self._me: Json = {}
        self._host: Host
        self._ready = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._offset: int | None = None
        self._failures = 0
        self._privacy: Privacy | None = None

    async def listen(self, host: Host) -> None:
        self._host = host
        try:
            while True:
                try:
                    if not self._ready.is_set():
                        await self._introduce()
                    await (self._keep_webhook(self._webhook) if self._webhook else self._poll())
                except TokenRejectedError:
                    self._health.problem = diagnosis.BAD_TOKEN
                    raise ConfigurationError(diagnosis.BAD_TOKEN) from None
                except PlatformError as failure:
                    await self._back_off(failure)
        finally:
            self._health.connected = False
            self._ready.clear()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def deliver(self, secret: str, body: bytes) -> bool:
        if not (self._webhook and secret.isascii() and hmac.compare_digest(secret, self._webhook.secret)):
            return False
        await self._ready.wait()
        try:
            update = json.loads(body)
        except ValueError:
            log.warning("Skipped a Telegram webhook request that is not JSON")
        else:
            await self._take([update])
        return True

    async def _introduce(self) -> None:
        self._me = await identify(self._polls)
        self._ready.set()
        log.info("Telegram knows this bot as @%s", self._me["username"])
        self._spawn(menu.publish(self._chores, self._host.menu))
        if diagnosis.in_privacy_mode(self._me):
            self._privacy = Privacy(self._chores, self._health, str(self._me["id"]))
            self._spawn(self._privacy.watch())

    async def _poll(self) -> None:
        # The first poll returns at once, so that health need not wait for a quiet long one to end.
        seconds = POLL_SECONDS if self._health.connected else 0
        try:
            updates = await self._polls.fetch(
                "getUpdates",
                list,
                patience=seconds + GRACE_SECONDS,
                offset=self._offset,
                timeout=seconds,
                allowed_updates=KINDS,
            )
        except ConflictError as conflict:
            if "webhook" in str(conflict) and await self._remove_own_webhook():
                return
            raise
        self._in_contact()
        if seconds:  # A rival poller lets short polls through, so they prove little.
            self._failures = 0
        await self._take(updates)
        # After an empty poll all is confirmed. The offset is then dropped, because ids start
        # afresh after a quiet week, and an old offset could discard the new ones.
        ids = [
            update["update_id"] for update in updates if isinstance(update, dict) and "update_id" in update
        ]
        self._offset = ids[-1] + 1 if ids else None

    async def _take(self, updates: list[Any]) -> None:
        events, presses = [], []
        for update in updates:
            try:
                if event := event_of(update, self._me):
                    events.append(event)
                if "callback_query" in update:
                    presses.append(update["callback_query"]["id"])
                if self._privacy:
                    self._privacy.note(update)
            except Exception as failure:  # Telegram would repeat it for ever, with the rest behind it.
                log.warning("Skipped a Telegram update that could not be read (%s)", type(failure).__name__)
        if events:
            await self._host.receive(events)
        for press in presses:
            self._spawn(self._acknowledge(press))

    async def _keep_webhook(self, webhook: Webhook) -> None:
        await self._host.receive([], {_WEBHOOK_MARK: webhook.url})
        try:
            async with self._polls.bot() as bot:
                await bot.set_webhook(webhook.url, allowed_updates=KINDS, secret_token=webhook.secret)
        except TryLaterError:
            raise
        except PlatformError as refusal:
            raise ConfigurationError(diagnosis.BAD_WEBHOOK.format(reason=refusal)) from None
        while True:
            info = await self._polls.fetch("getWebhookInfo", dict)
            if problem := diagnosis.webhook_problem(info, webhook.url):
                self._out_of_contact(problem)
            else:
                self._in_contact()
            self._failures = 0
            await asyncio.sleep(CHECK_SECONDS)
            if not info.get("url"):
                return

    async def _remove_own_webhook(self) -> bool:
        """One left by an earlier run in webhook mode. Another program's is not ours to remove."""
        ours = (await self._host.marks(_WEBHOOK_MARK)).values()
        if (await self._polls.fetch("getWebhookInfo", dict)).get("url") not in ours:
            return False
        async with self._polls.bot() as bot:
            return await bot.delete_webhook()

    def _in_contact(self) -> None:
        if self._health.problem:
            log.info("Telegram is answering again")
        self._health.connected, self._health.last_contact, self._health.problem = True, time.time(), ""

    def _out_of_contact(self, problem: str) -> None:
        if problem != self._health.problem:
            log.warning(problem)
        self._health.connected, self._health.problem = False, problem

    async def _back_off(self, failure: PlatformError) -> None:
        self._out_of_contact(diagnosis.problem_of(failure))
        self._failures += 1
        await asyncio.sleep(pause(failure, self._failures))

    def _spawn(self, chore: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(chore)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _acknowledge(self, press: str) -> None:
        with contextlib.suppress(PlatformError):  # At worst the button spins a little longer.
            async with self._chores.bot() as bot:
                await bot.answer_callback_query(press)
