"""Taking a phrase such as "every Monday at 9" apart. Every word must be accounted for."""

import re
from dataclasses import dataclass, field
from datetime import timedelta
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from core.refusal import RefusalError
from core.reminders.schedule import LAST
from core.reminders.spelling import MONTHS, WEEKDAYS, respelt
from core.timezones import zone_named

USUAL_HOURS = {"morning": 9, "noon": 12, "afternoon": 15, "evening": 18, "night": 20, "midnight": 24}

_WEEKDAY, _MONTH = "|".join(WEEKDAYS), "|".join(MONTHS)
_TH = "(?: ?(?:st|nd|rd|th))"
_FILLERS = (
    r"\b(?:at|on|in|the|of|and|this|next|coming|every|from|now|later|after|starting|my|local|time)\b|[&@]"
)


@dataclass
class Phrase:
    """What was said, before the calendar is consulted. Zero or empty means that it was not."""

    unit: str = ""  # Of a repeat.
    every: int = 1
    elapsed: timedelta = field(default_factory=timedelta)  # Hours and less, which ignore clock changes.
    ahead: relativedelta | None = None  # Days and more.
    within: str = ""  # The "week", "month" or "year" that `ahead` leads into.
    from_weekday: bool = False  # `ahead` counts from the coming weekday, as in "a week from Monday".
    not_today: bool = False
    year: int = 0
    month: int = 0
    day: int = 0
    nth: int = 0
    weekdays: tuple[int, ...] = ()
    hours: tuple[int, ...] = ()  # The likelier reading first. From 24 on they run into the next day.
    minute: int = 0
    zone: ZoneInfo | None = None


class _Words:
    def __init__(self, text: str) -> None:
        self.rest = text

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := re.search(rf"(?<![\w:.+])(?:{pattern})(?![\w:.])", self.rest):
            self.rest = " ".join(f"{self.rest[: found.start()]} {self.rest[found.end() :]}".split())
        return found


def read_phrase(typed: str, chat_zone: ZoneInfo) -> Phrase:
    """Raises `ValueError` for what is not a time."""
    words, phrase = _Words(respelt(typed)), Phrase()
    if re.fullmatch(r"(?:in )?\d+", words.rest):  # Minutes, or o'clock?
        raise ValueError
    if words.take(r"(?:chat|group|server)(?:.s)? time"):
        phrase.zone = chat_zone
    for read in (_repeat, _distance, _date, _weekdays, _clock):
        read(words, phrase)
    if "every" in words.rest.split() and not phrase.unit:
        said = {"week": phrase.weekdays, "year": phrase.month, "month": phrase.day, "day": phrase.hours}
        phrase.unit = next((unit for unit, value in said.items() if value), "")
        if not phrase.unit:
            raise ValueError
    if phrase.within == "year" and not phrase.month:
        raise ValueError
    if not (phrase.unit or phrase.elapsed or phrase.hours or phrase.day or phrase.weekdays or phrase.ahead):
        raise ValueError
    if leftover := re.sub(_FILLERS, " ", words.rest).strip(" /"):
        if not (name := zone_named(leftover)):
            raise ValueError
        phrase.zone = ZoneInfo(name)
    return phrase


def _repeat(words: _Words, phrase: Phrase) -> None:
    if found := words.take(r"every (?:([1-9]\d*) ?)?(second|minute|hour|day|week|month|year)s?"):
        phrase.every, phrase.unit = int(found[1] or 1), found[2]
    elif words.take(rf"every 2(?= (?:{_WEEKDAY}))"):
        phrase.every, phrase.unit = 2, "week"
    elif found := re.search(rf"every (\d{_TH}|last) (?:{_WEEKDAY})", words.rest):
        # Without its month, "every second Tuesday" may as well be every other one.
        if not (words.take("(?:of|in) (?:the|1) month") or found[1] == "last" or found[1].startswith("1")):
            raise ValueError
        phrase.unit = "month"
    if phrase.unit == "minute" and phrase.every % 60 == 0:
        phrase.every, phrase.unit = phrase.every // 60, "hour"
    if phrase.unit in ("second", "minute"):
        raise RefusalError("remind.too_frequent")


def _distance(words: _Words, phrase: Phrase) -> None:
    while found := words.take(r"\+?(\d+(?:\.\d+)?) ?(second|minute|hour)s?"):
        phrase.elapsed += timedelta(**{f"{found[2]}s": float(found[1])})
    while found := words.take(r"\+?(\d+) ?(day|week|month|year)s?"):
        phrase.ahead = _span(int(found[1]), found[2]) + (phrase.ahead or relativedelta())
    if phrase.ahead:
        phrase.from_weekday = not phrase.unit and bool(
            words.take(rf"from(?= (?:next |this )?(?:{_WEEKDAY}))")
        )
    elif found := words.take(r"today|tomorrow|(this|next) (week|month|year)"):
        if phrase.elapsed and found[0] != "today":  # "Tomorrow 17h" is no distance.
            raise ValueError
        phrase.within = found[2] or ""
        phrase.ahead = _span(int(found[0] == "tomorrow" or found[1] == "next"), found[2] or "day")
    phrase.not_today = "next" in words.rest.split()


def _span(count: int, unit: str) -> relativedelta:
    days, months = {"day": (1, 0), "week": (7, 0), "month": (0, 1), "year": (0, 12)}[unit]
    return relativedelta(days=days * count, months=months * count)


def _date(words: _Words, phrase: Phrase) -> None:
    if found := words.take(r"(\d{4})[-/.](0?[1-9]|1[0-2])[-/.](0?[1-9]|[1-3]\d)"):
        phrase.year, phrase.month, phrase.day = map(int, found.groups())
    elif found := words.take(r"(0?[1-9]|[1-3]\d)(?:[-/]|\.(?=\d+\.))(0?[1-9]|[1-3]\d)(?:[-/.](\d{4}))?"):
        phrase.year, (phrase.month, phrase.day) = int(found[3] or 0), sorted((int(found[1]), int(found[2])))
        if phrase.month != phrase.day <= 12:
            raise RefusalError("remind.which_date", date=found[0])
    elif found := words.take(
        rf"(?P<month>{_MONTH}) (?:the )?(?P<day>0?[1-9]|[1-3]\d){_TH}?(?! [ap]m)(?: (?P<year>20\d\d))?"
    ) or words.take(rf"(?P<day>0?[1-9]|[1-3]\d){_TH}? (?:of )?(?P<month>{_MONTH})(?: (?P<year>20\d\d))?"):
        phrase.year, phrase.day = int(found["year"] or 0), int(found["day"])
        phrase.month = MONTHS.index(found["month"]) + 1
    elif phrase.unit == "month" and (found := words.take(rf"(?:([1-4]){_TH}|last)(?= (?:{_WEEKDAY}))")):
        phrase.nth = int(found[1] or LAST)
    elif found := words.take(rf"([1-9]|[12]\d|3[01]){_TH}(?: day)?|day ([1-9]|[12]\d|3[01])|last day|end"):
        phrase.day = int(found[1] or found[2] or LAST)
        words.take("of the month")
        if phrase.within in ("week", "year"):  # "The end of next week" is not the month's.
            raise ValueError


def _weekdays(words: _Words, phrase: Phrase) -> None:
    days: set[int] = set()
    if words.take("weekend"):
        days |= {5, 6} if phrase.unit or "every" in words.rest else {5}
    while found := words.take(rf"({_WEEKDAY})(?: ?(?:to|through|[-–]) ?({_WEEKDAY}))?"):
        first, last = WEEKDAYS.index(found[1]), WEEKDAYS.index(found[2] or found[1])
        days |= {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    phrase.weekdays = tuple(sorted(days))


def _clock(words: _Words, phrase: Phrase) -> None:
    named = words.take("|".join(USUAL_HOURS))
    found = words.take(r"(?<!-)(\d\d?)(?:[:.]([0-5]\d)(?::\d\d)?)? ?([ap]m)?")
    if not found:
        phrase.hours = (USUAL_HOURS[named[0]],) if named else ()
        return
    hour, phrase.minute = int(found[1]), int(found[2] or 0)
    half = words.take("[ap]m")
    part = found[3] or (half and half[0]) or (named and named[0])
    if hour > 24 or (hour > 12 and part in ("am", "morning")):
        raise ValueError
    if hour > 12:
        phrase.hours = (hour,)
    elif part in ("evening", "night", "midnight") and hour % 12 < 5:
        phrase.hours = (hour % 12 + 24,)
    elif part:
        afternoon = part not in ("am", "morning") and not (part == "noon" and hour == 11)
        phrase.hours = (hour % 12 + 12 * afternoon,)
    elif found[1].startswith("0") or hour == 12 or (found[2] and (hour > 9 or phrase.year)):
        phrase.hours = (hour,)
    else:  # "At 5" is seldom before dawn, and "at 9" is the evening's once the morning's has gone.
        phrase.hours = (hour + 12,) if hour < 7 else (hour, hour + 12)
