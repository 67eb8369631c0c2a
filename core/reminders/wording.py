"""Times and repeats, as Markdown in a person's language."""

from datetime import datetime
from zoneinfo import ZoneInfo

from core.language import say
from core.markdown import plain
from core.reminders.schedule import LAST, Repeat, Schedule
from core.timezones import zone_label


def moment(language: str, at: float, zone: ZoneInfo) -> str:
    local = datetime.fromtimestamp(at, zone)
    weekday = _word(language, "weekdays", local.weekday())
    return say(language, "calendar.moment", weekday=weekday, at=local, zone=plain(zone_label(zone)))


def described(language: str, schedule: Schedule) -> str:
    due = moment(language, schedule.due, schedule.zone)
    if not schedule.repeat:
        return due
    return say(language, "calendar.repeating", repeat=_repeat(language, schedule.repeat), next=due)


def _repeat(language: str, repeat: Repeat) -> str:
    every = say(language, f"calendar.{repeat.unit}{'s' if repeat.every > 1 else ''}", count=repeat.every)
    if repeat.unit == "hour":
        return every
    days = say(language, "calendar.and").join(_word(language, "weekdays", day) for day in repeat.weekdays)
    if repeat.nth:
        days = say(
            language, "calendar.nth", nth=_word(language, "ordinals", max(repeat.nth, 0)), weekday=days
        )
    elif repeat.month:
        days = say(
            language,
            "calendar.date",
            month=_word(language, "months_of_year", repeat.month - 1),
            day=repeat.day,
        )
    elif repeat.day:
        days = say(
            language, "calendar.last_day" if repeat.day == LAST else "calendar.day_of_month", day=repeat.day
        )
    return say(language, "calendar.on_at" if days else "calendar.at", every=every, days=days, at=repeat.start)


def _word(language: str, key: str, index: int) -> str:
    return say(language, f"calendar.{key}").split()[index]
