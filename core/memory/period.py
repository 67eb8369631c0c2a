"""Periods as people type them. The words come from the `[period]` table of every catalogue."""

import contextlib
import math
import re
import unicodedata
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from core import language

LONGEST = 60  # Characters.
_SECONDS = {"minutes": 60, "hours": 3600, "days": 86400, "weeks": 7 * 86400, "months": 30 * 86400}
_DAYS_AGO = {"today": 0, "yesterday": 1, "day_before": 2}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DIGITS = {digit: str(value) for value, digit in enumerate("零一二三四五六七八九")} | {"两": "2"}
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNTED = {word: str(value) for value, word in enumerate(_NUMBERS, 1)} | {"a": "1", "an": "1"}
_HAN_NUMBER = re.compile(
    "(?<![周期拜])(?:([二三四五六七八九]?)十([一二三四五六七八九]?)|[零一二两三四五六七八九])"
)
_CLOCK = re.compile(r"(?<![\d/.-])(\d{1,2})(?::(\d\d)|(?= ?[ap]m$)) ?([ap]m)?$")
_HAN_CLOCK = re.compile(
    r"(?P<part>凌晨|早上|上午|中午|下午|傍晚|晚上)? ?"
    r"(?<![\d/.:-])(?P<hour>\d\d?)(?:点(?P<half>半)?|:(?P<minute>\d\d))$"
)


class Period(NamedTuple):
    since: float = 0
    until: float = math.inf


class PeriodError(Exception):
    """The argument is the catalogue key of what is wrong."""


def parse_period(typed: str, now: datetime) -> Period:
    """A day alone means that day; after "since", from that day on."""
    if len(typed) > LONGEST:
        raise PeriodError("period.unknown")
    text = " ".join(unicodedata.normalize("NFKC", typed).lower().split()).strip(".。!?\"'")
    text, onward = re.subn(_words("since"), "", _HAN_NUMBER.sub(_in_digits, text))
    text = re.sub(_words("filler"), "", text.strip()).strip()
    if (seconds := _duration(re.sub(_words("last"), "", text))) is not None:
        return Period(max(now.timestamp() - seconds, 0))
    if text.isdigit() and len(text) != 8:
        raise PeriodError("period.no_unit")
    if _is("this_week", text):
        text, onward = "monday", True
    try:
        start, whole_day = _moment(text, now)
    except (ValueError, OverflowError):
        raise PeriodError("period.unknown") from None
    if start > now:
        raise PeriodError("period.future")
    end = (start + timedelta(days=1)).timestamp() if whole_day and not onward else math.inf
    return Period(start.timestamp(), end)


def _words(name: str) -> str:
    return "|".join(f"(?:{language.say(each, f'period.{name}')})" for each in language.languages())


def _is(name: str, text: str) -> bool:
    return bool(re.fullmatch(_words(name), text))


def _in_digits(number: re.Match[str]) -> str:
    return _DIGITS.get(number[0]) or _DIGITS.get(number[1], "1") + _DIGITS.get(number[2], "0")


def _as_clock(found: re.Match[str]) -> str:
    """下午3点半 is 15:30."""
    hour, minute = int(found["hour"]), found["minute"] or ("30" if found["half"] else "00")
    after_noon = found["part"] in ("下午", "傍晚", "晚上") or (found["part"] == "中午" and hour < 3)
    if hour == 12 and found["part"] in ("凌晨", "晚上"):
        raise ValueError  # Midnight could be either end of the day.
    if after_noon and hour < 12:
        hour += 12
    return f" {hour}:{minute}"


def _duration(text: str) -> float | None:
    """Such as "2h", "1 h 30 min", "an hour" and "半天"."""
    text = re.sub(_words("half"), "0.5", text.strip())
    text = " ".join(_COUNTED.get(word, word) for word in text.split())
    total = 0.0
    for amount, unit in re.findall(r"(\d+(?:\.\d+)?|^) ?([^\d]*)", text):
        name = next((name for name in _SECONDS if _is(name, unit.strip(" ,"))), None)
        if not name:
            return None
        total += float(amount or 1) * _SECONDS[name]
    return total


def _moment(text: str, now: datetime) -> tuple[datetime, bool]:
    """When it starts, and whether it is a whole day."""
    text = _HAN_CLOCK.sub(_as_clock, text)
    if not (clock := _CLOCK.search(text)):
        return datetime.combine(_day(text, now.date()), time(), now.tzinfo), True
    hour = int(clock[1]) % 12 + 12 * (clock[3] == "pm") if clock[3] else int(clock[1])
    day = text[: clock.start()].strip().removesuffix(" at")
    start = datetime.combine(_day(day or "today", now.date()), time(hour, int(clock[2] or 0)), now.tzinfo)
    return start - timedelta(days=start > now and not day), False


def _day(text: str, today: date) -> date:
    for name, days in _DAYS_AGO.items():
        if _is(name, text):
            return today - timedelta(days)
    bare, last = re.subn(_words("last"), "", text)
    for weekday, name in enumerate(_WEEKDAYS):
        if _is(name, bare.strip()):
            return today - timedelta((today.weekday() - weekday) % 7 or 7 * bool(last))
        if _is(name, re.sub(_words("week_before"), "", text)):
            return today - timedelta(today.weekday() - weekday + 7)
    return _date(re.sub("[年月.]", "/", text).rstrip("日号/").replace("/ ", " "), today, "月" in text)


def _date(text: str, today: date, month_first: bool) -> date:
    from dateutil import parser

    if not re.search(r"\d\D+\d|\d{8}|\d.*[a-z]{3}|[a-z]{3}.*\d", text):  # A day needs its month.
        raise PeriodError("period.unknown")
    readings: set[date] = set()
    for day_first in (False,) if month_first or re.match(r"\d{4}", text) else (False, True):
        with contextlib.suppress(ValueError):
            day, again = (
                parser.parse(
                    text, default=datetime(today.year, 1, default), dayfirst=day_first, ignoretz=True
                )
                for default in (1, 2)
            )
            if day == again:  # Otherwise the text names no day.
                has_year = str(day.year) in text or len(re.findall(r"\d+", text)) > 2
                readings.add(day.date().replace(year=day.year - (day.date() > today and not has_year)))
    if len(readings) != 1:
        raise PeriodError("period.ambiguous" if readings else "period.unknown")
    return readings.pop()
