"""Bringing the many ways to write a time, in English or Chinese, down to the few that are parsed."""

import re
import unicodedata
from collections.abc import Callable

WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905

_UP_TO_19 = (
    "one|two|three|four|five|six|seven|eight|nine|ten"
    "|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
)
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_NUMBERS = {
    **dict(zip(_UP_TO_19.split("|"), range(1, 20), strict=True)),
    **dict(zip(_TENS.split("|"), range(20, 100, 10), strict=True)),
}
_SIMPLIFIED = str.maketrans("週禮點時鐘後兩個這號間過於", "周礼点时钟后两个这号间过于")
_HAN_DIGITS = str.maketrans("零〇一二两三四五六七八九", "001223456789")
_HAN_DAYS = dict(zip("一二三四五六日天", [*WEEKDAYS, "sunday"], strict=True))
_WEEK = "(?:星期|礼拜|周)"

Rewrite = tuple[str, str | Callable[[re.Match[str]], str]]


def _english_number(found: re.Match[str]) -> str:
    return str(sum(_NUMBERS[word] for word in re.split("[ -]", found[0])))


def _han_number(found: re.Match[str]) -> str:
    tens, ten, ones = found[0].translate(_HAN_DIGITS).partition("十")
    return f"{tens or 1}{ones or 0}" if ten else tens


def _han_weekdays(found: re.Match[str]) -> str:
    days = (_HAN_DAYS.get(each) or ("to" if each in "到至" else "") for each in found[1])
    return " ".join(days)


_CHINESE: list[Rewrite] = [
    (rf"下下个?(?={_WEEK})(?:{_WEEK}(?![一二三四五六日天]))?", "2 weeks"),
    (rf"下个?(?={_WEEK})(?:{_WEEK}(?![一二三四五六日天]))?", "next week"),
    (rf"(?<=[每\d两]){_WEEK}(?=的?{_WEEK})", "week"),
    # In 周五三点 the 三 is the hour.
    (rf"{_WEEK}([一二三四五六日天](?:[、到至和]?{_WEEK}?[一二三四五六日天](?![点十]))*)", _han_weekdays),
    (r"[零〇一二两三四五六七八九十]+", _han_number),
    (r"(\d+) ?个半小时", r"\1.5 hours"),
    (r"半个?小时", "30 minutes"),
    (r"每隔 1 (?=[天日周]|个?星期)", "every 2"),  # With one left out in between.
    (r"上午(?= ?12\D)", "noon"),  # Unlike "12 in the morning".
    (r"(\d+) ?[点时] ?半", r"\1:30"),
    (r"(\d+) ?[点时] ?([13]) ?刻", lambda found: f"{found[1]}:{int(found[2]) * 15}"),
    (r"([13]) ?刻钟", lambda found: f"{int(found[1]) * 15} minutes"),
    (r"(\d+) ?[点时] ?(\d+) ?分?", lambda found: f"{found[1]}:{int(found[2]):02}"),
    (r"(\d+) ?[点时][钟整]?", r"at \1"),
    (r"(\d{4}) ?年 ?(\d+) ?月 ?(\d+) ?[日号]?", r"\1-\2-\3"),
    (r"(1[0-2]|[1-9]) ?月 ?(\d+) ?[日号]?", lambda found: f"{MONTHS[int(found[1]) - 1]} {found[2]}"),
    (r"(\d+) ?[日号]", r"\1th"),
    (r"每个?月底", "every month last day"),
    (r"月底|最后 1 天", "last day"),
    (r"最后 1 个", "last"),
    (r"第 (\d) 个", r"\1th"),
    (r"(?<=[今明每])(?=[早晚])", "天"),
    *{
        "大后天": "3 days",
        "后天": "2 days",
        "明 ?[天日]": "tomorrow",
        "今 ?[天日]": "today",
        "每隔?": "every",
        "下个?月": "next month",
        "明年": "next year",
        "工作日": "weekdays",
        "周末": "weekend",
        "凌晨": "am",
        "早[上晨]?|上午": "morning",
        "中午": "noon",
        "下午": "afternoon",
        "傍晚|晚上?": "evening",
        "夜里|半夜": "night",
        "秒钟?": "seconds",
        "分钟?": "minutes",
        "小时|钟头": "hours",
        "[天日]": "day",
        _WEEK: "week",
        "月": "month",
        "年": "year",
        "北京时间": "beijing",
        "[这本]": "this",
        "[之以]?后|左右|大约|[个的在于过和、。]": "",
    }.items(),
]
_ENGLISH: list[Rewrite] = [
    (r"(?<=\d)t(?=\d)|[,!\"“”]|\.$|o.?clock|(?<=[a-z]{3})\.|\b(?:about|around)\b", ""),
    (r"(?<![a-z])([ap])\.m\b\.?", r"\1m"),
    (r"\b(mon|tue|wed|thu|fri|sat|sun)(?:s|r|rs)?\b", lambda found: _in_full(found[1], WEEKDAYS)),
    (r"\b(jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)t?\b", lambda found: _in_full(found[1], MONTHS)),
    (rf"\b(?:(?:{_TENS})[ -])?(?:{_UP_TO_19})\b|\b(?:{_TENS})\b", _english_number),
    (r"\b(\d+) and a half(?= hours)", r"\1.5"),
    (r"\b(?:an?|1) hour and a half\b", "90 minutes"),
    (r"\bhalf (?:an )?hour\b", "30 minutes"),
    (r"\bhalf past (\d+)", r"\1:30"),
    (r"\b(?:a )?quarter past (\d+)", r"\1:15"),
    (r"\bat (\d\d?)h(\d\d)?\b", lambda found: f"at {found[1]}:{found[2] or '00'}"),
    (r"\ban? (?=minute|hour|day|week|month|year)", "1"),
    (r"(?<=\d) ?(?:s|secs?)\b", "seconds"),
    (r"(?<=\d) ?(?:m|mins?)\b", "minutes"),
    (r"(?<=\d) ?(?:h|hrs?)(?![a-z])", "hours"),
    (r"(?<=\d) ?d\b", "days"),
    (r"\bday after tomorrow\b", "2 days"),
    (r"\btonight\b", "today night"),
    (r"\bmidday\b", "noon"),
    (r"\beach\b", "every"),
    (r"\b(?:daily|everyday)\b", "every day"),
    (r"\bannually\b", "every year"),
    (r"\b(?:fortnightly|biweekly|every fortnight)\b", "every 2 weeks"),
    (r"\b(hour|week|month|year)ly\b", r"every \1"),
    (r"\bevery other\b", "every 2"),
    (rf"\b({'|'.join(WEEKDAYS)}|weekday|weekend)s\b", r"every \1"),
    (r"\b(?:weekday|workday|working day)s?\b", "monday to friday"),
    (r"\bfirst\b", "1st"),
    (r"\bsecond(?= [a-z]+day)", "2nd"),
    (r"\bthird\b", "3rd"),
    (r"\bfourth\b", "4th"),
]


def respelt(typed: str) -> str:
    text = unicodedata.normalize("NFKC", typed).lower().translate(_SIMPLIFIED)
    for pattern, rewrite in _ENGLISH if text.isascii() else _CHINESE + _ENGLISH:
        text = _rewritten(text, pattern, rewrite)
    return text


def _rewritten(text: str, pattern: str, rewrite: str | Callable[[re.Match[str]], str]) -> str:
    def padded(found: re.Match[str]) -> str:
        return f" {found.expand(rewrite) if isinstance(rewrite, str) else rewrite(found)} "

    return " ".join(re.sub(pattern, padded, text).split())


def _in_full(start: str, names: list[str]) -> str:
    return next(name for name in names if name.startswith(start))
