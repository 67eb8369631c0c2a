"""From a phrase to a schedule. The date arithmetic is done here, because models get it wrong."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import cast
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from core.counters import DAY, HOUR
from core.refusal import RefusalError
from core.reminders.phrase import USUAL_HOURS, Phrase, read_phrase
from core.reminders.schedule import LAST, Repeat, Schedule, Unit, instant

LONGEST_PHRASE = 120
MOST_YEARS = 5
LEAP_YEAR = 2000


def understand(typed: str, now: float, zone: ZoneInfo, chat_zone: ZoneInfo) -> Schedule:
    try:
        if len(typed) > LONGEST_PHRASE:
            raise ValueError
        schedule = _with_offset(typed, zone) or _schedule(read_phrase(typed, chat_zone), now, zone)
    except (ValueError, OverflowError):
        raise RefusalError("remind.unclear") from None
    if schedule.due <= now:
        raise RefusalError("remind.past", now=f"{datetime.fromtimestamp(now, schedule.zone):%Y-%m-%d %H:%M}")
    if schedule.due > now + MOST_YEARS * 366 * DAY:
        raise RefusalError("remind.too_far", years=MOST_YEARS)
    return schedule


def _with_offset(typed: str, zone: ZoneInfo) -> Schedule | None:
    try:
        exact = datetime.fromisoformat(typed.strip())
    except ValueError:
        return None
    return Schedule(exact.timestamp(), zone) if exact.tzinfo else None


def _schedule(phrase: Phrase, now: float, own_zone: ZoneInfo) -> Schedule:
    zone = phrase.zone or own_zone
    local = datetime.fromtimestamp(now, zone).replace(tzinfo=None, microsecond=0)
    if phrase.month:
        date(LEAP_YEAR, phrase.month, phrase.day)  # There is no 30 February to search for.
    if phrase.unit:
        return _repeating(phrase, now, local, zone)
    if not phrase.elapsed:
        return Schedule(instant(_first(phrase, now, local, zone), zone), zone)
    if phrase.hours or phrase.day or phrase.weekdays:
        raise ValueError
    start = instant(local + phrase.ahead, zone) if phrase.ahead else now
    return Schedule(start + phrase.elapsed.total_seconds(), zone)


def _first(phrase: Phrase, now: float, local: datetime, zone: ZoneInfo) -> datetime:
    """The one moment that the phrase names, on the wall clock. It may have passed."""
    if len(phrase.weekdays) > 1:
        raise ValueError
    hours = phrase.hours or (USUAL_HOURS["morning"],)
    if phrase.weekdays and phrase.ahead is None:
        hours = hours[:1]  # Said on a Wednesday afternoon, "Wednesday at 9" is next week's, not tonight's.
    for day in _days(phrase, local.date()):
        walls = [
            datetime.combine(day, time()) + timedelta(hours=hour, minutes=phrase.minute) for hour in hours
        ]
        wall = next((each for each in walls if instant(each, zone) > now), walls[0])
        if instant(wall, zone) > now:
            break
    if phrase.weekdays and day.weekday() not in phrase.weekdays:
        raise RefusalError("remind.wrong_weekday", date=day)
    return wall


def _days(phrase: Phrase, today: date) -> list[date]:
    """The days that may be meant, in order."""
    base = today + (phrase.ahead or relativedelta())
    if phrase.year or phrase.within == "year":
        return [date(phrase.year or base.year, phrase.month, phrase.day)]
    if phrase.month:
        years = (
            date(year, phrase.month, 1) + timedelta(phrase.day - 1)
            for year in range(base.year, base.year + 9)
        )
        return [each for each in years if each.month == phrase.month]
    if phrase.day:
        day = 31 if phrase.day == LAST else phrase.day
        return [base + relativedelta(months=months, day=day) for months in range(1 if phrase.within else 2)]
    if phrase.from_weekday:
        return [base + timedelta((phrase.weekdays[0] - today.weekday()) % 7)]
    if phrase.weekdays and (phrase.within or (phrase.ahead and phrase.ahead.days % 7 == 0)):
        return [base + timedelta(phrase.weekdays[0] - base.weekday())]
    if phrase.ahead is not None:
        return [base]
    week = (today + timedelta(days) for days in range(phrase.not_today, 8))
    return [each for each in week if not phrase.weekdays or each.weekday() in phrase.weekdays]


def _repeating(phrase: Phrase, now: float, local: datetime, zone: ZoneInfo) -> Schedule:
    daily_on_some_days = (phrase.unit, phrase.every) == ("day", 1) and len(phrase.weekdays) > 1
    unit = cast(Unit, "week" if daily_on_some_days else phrase.unit)
    fitting_weekdays = not phrase.weekdays or unit == "week" or (phrase.nth and len(phrase.weekdays) == 1)
    if phrase.elapsed or not fitting_weekdays or phrase.every > (MOST_YEARS if unit == "year" else 100):
        raise ValueError
    names_a_start = phrase.ahead is not None or phrase.day
    if unit == "hour":
        given = phrase.hours or names_a_start
        due = instant(_first(phrase, now, local, zone), zone) if given else now + phrase.every * HOUR
        return Schedule(due, zone, Repeat(unit, local, phrase.every))
    hour = (phrase.hours or [USUAL_HOURS["morning"]])[0]
    overnight = hour // 24  # "Friday at midnight" is early on Saturday.
    if overnight and unit in ("month", "year") and (phrase.day or phrase.nth):
        raise ValueError  # The day after the 30th, or after the first Monday, has no fixed place in a month.
    first = _start(phrase, hour, now, local, zone) if names_a_start else local
    weekdays = tuple(sorted((day + overnight) % 7 for day in phrase.weekdays))
    repeat = Repeat(
        unit,
        first.replace(hour=hour % 24, minute=phrase.minute, second=0),
        weekdays=(weekdays or (first.weekday(),)) if unit == "week" or phrase.nth else (),
        nth=phrase.nth,
        day=(phrase.day or first.day) if unit in ("month", "year") and not phrase.nth else 0,
        month=first.month if unit == "year" else 0,
    )
    # Every other Monday counts from the coming Monday, not from this week's.
    wall = repeat.first_after(now, zone)
    return Schedule(instant(wall, zone), zone, replace(repeat, start=wall, every=phrase.every))


def _start(phrase: Phrase, hour: int, now: float, local: datetime, zone: ZoneInfo) -> datetime:
    """The day from which a repeat counts. "Mondays from next week" takes in all of that week."""
    if not (phrase.within and phrase.weekdays):
        return _first(replace(phrase, weekdays=(), hours=(hour,)), now, local, zone)
    day: datetime = local + (phrase.ahead or relativedelta())
    return day - timedelta((day.weekday() if phrase.within == "week" else day.day - 1) - hour // 24)
