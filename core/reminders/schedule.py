"""When a reminder is due. Repeats follow the wall clock, whatever daylight saving does to it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from dateutil import rrule

from core.counters import HOUR

Unit = Literal["hour", "day", "week", "month", "year"]
LAST = -1

_FREQUENCIES: dict[Unit, Literal[0, 1, 2, 3]] = {
    "day": rrule.DAILY,
    "week": rrule.WEEKLY,
    "month": rrule.MONTHLY,
    "year": rrule.YEARLY,
}


@dataclass(frozen=True, slots=True)
class Repeat:
    unit: Unit
    start: datetime  # On the wall clock, without a zone. It keeps its 02:30 on a day that has none.
    every: int = 1
    weekdays: tuple[int, ...] = ()  # Monday is 0.
    nth: int = 0  # Which of a month's Mondays, say; or `LAST`.
    day: int = 0  # Of the month, or `LAST`. A month that is too short has its last day instead.
    month: int = 0

    def first_after(self, now: float, zone: ZoneInfo) -> datetime:
        rule: Iterable[datetime] = rrule.rrule(
            _FREQUENCIES[self.unit],
            self.start,
            self.every,
            wkst=rrule.MO,
            byweekday=[rrule.weekday(day, self.nth or None) for day in self.weekdays] or None,
            bymonthday=range(min(self.day, 28), self.day + 1) if self.day else None,
            bysetpos=LAST if self.day else None,
            bymonth=self.month or None,
        )
        return next(wall for wall in rule if instant(wall, zone) > now)


@dataclass(frozen=True, slots=True)
class Schedule:
    due: float
    zone: ZoneInfo
    repeat: Repeat | None = None

    def after(self, now: float) -> "Schedule | None":
        """Its next turn. Those that were missed are not made up for."""
        if not self.repeat:
            return None
        if self.repeat.unit == "hour":
            step = self.repeat.every * HOUR
            return replace(self, due=self.due + ((now - self.due) // step + 1) * step)
        wall = self.repeat.first_after(now, self.zone)
        return Schedule(instant(wall, self.zone), self.zone, replace(self.repeat, start=wall))


def instant(wall: datetime, zone: ZoneInfo) -> float:
    """A skipped 02:30 is the 03:30 that took its place, and a repeated one is the first of the two."""
    return wall.replace(tzinfo=zone, fold=0).timestamp()
