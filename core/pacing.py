"""Keeping to a platform's send rates, and to the waits that it asks for."""

import asyncio
import time
from collections import deque

from core.events import Place
from core.platform import Manners

LONGEST_WINDOW = 120


def room_of(place: Place) -> str:
    """What a platform limits as one: a Discord channel or thread, or a Telegram chat with all its topics."""
    return place.conversation if place.channel else place.chat


class Pacer:
    def __init__(self, self_imposed: bool) -> None:
        self._self_imposed = self_imposed
        self._sends: dict[str, deque[float]] = {}  # By room, and by platform.
        self._holds: dict[str, float] = {}
        self._swept = time.monotonic()

    def hold(self, place: Place, seconds: float) -> None:
        room = room_of(place)
        self._holds[room] = max(self._holds.get(room, 0), time.monotonic() + seconds)

    async def take(self, place: Place, manners: Manners) -> None:
        while (wait := self._wait(place, manners, share=1)) > 0:  # noqa: ASYNC110
            await asyncio.sleep(wait)
        self._note(place, manners)

    def take_spare(self, place: Place, manners: Manners) -> bool:
        """For a preview: only while half of the allowance is left for answers."""
        if self._wait(place, manners, share=0.5) > 0:
            return False
        self._note(place, manners)
        return True

    def _rates(self, place: Place, manners: Manners) -> list[tuple[str, int, float]]:
        rates = ((room_of(place), manners.chat_rate), (place.platform, manners.overall_rate))
        return [(key, *rate) for key, rate in rates if rate and self._self_imposed]

    def _wait(self, place: Place, manners: Manners, share: float) -> float:
        free_at = self._holds.get(room_of(place), 0)
        for key, count, seconds in self._rates(place, manners):
            sends, allowed = self._sends.get(key, ()), max(1, int(count * share))
            if len(sends) >= allowed:
                free_at = max(free_at, sends[-allowed] + seconds)
        return free_at - time.monotonic()

    def _note(self, place: Place, manners: Manners) -> None:
        now = time.monotonic()
        for key, count, _ in self._rates(place, manners):
            self._sends.setdefault(key, deque(maxlen=count)).append(now)
        if now - self._swept > LONGEST_WINDOW:
            self._sends = {key: sends for key, sends in self._sends.items() if sends[-1] > self._swept}
            self._holds = {key: until for key, until in self._holds.items() if until > now}
            self._swept = now
