"""Telling systemd that the bot is ready, alive or stopping. Without systemd, nothing is sent."""

import asyncio
import logging
import os
import socket

from core.store import Store

log = logging.getLogger(__name__)

PINGS_PER_DEADLINE = 4


class Supervisor:
    def __init__(self) -> None:
        # Taken out of the environment, since no child process speaks for the service.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._deadline = int(os.environ.pop("WATCHDOG_USEC", "0")) / 1e6

    def notify(self, state: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(state.encode(), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            log.warning("systemd was not told %s: %s", state, error)

    async def keep_alive(self, store: Store) -> None:
        """Vouch for the event loop and the database thread. A restart would mend no outage or full disk."""
        while self._deadline:
            await store.read(lambda _: None)
            self.notify("WATCHDOG=1")
            await asyncio.sleep(self._deadline / PINGS_PER_DEADLINE)
