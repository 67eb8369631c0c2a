"""Times as people and models write them. It is Wednesday 2027-01-06, 15:00 in Berlin."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.refusal import RefusalError
from core.reminders.when import understand
from core.reminders.wording import described

BERLIN, TOKYO = ZoneInfo("Europe/Berlin"), ZoneInfo("Asia/Tokyo")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


NOW = at("2027-01-06 15:00")


def turns(typed, count=1, now=NOW, form="%Y-%m-%d %H:%M"):
    schedule, found = understand(typed, now, BERLIN, TOKYO), []
    while schedule and len(found) < count:
        found.append(datetime.fromtimestamp(schedule.due, BERLIN).strftime(form))
        schedule = schedule.after(schedule.due)
    return found


ONCE = {
    "2027-01-06 15:20": "in 20 minutes|20 min|20m|+20 minutes|20 minutes from now|20分钟后|二十分钟以后"
    "|ｉｎ ２０ ｍｉｎｓ|in twenty minutes|in about 20 minutes",
    "2027-01-06 15:15": "in fifteen minutes|一刻钟后|quarter past three",
    "2027-01-06 15:45": "in forty-five minutes|in forty five minutes",
    "2027-01-06 17:30": "in two and a half hours|at 17h30|兩個半小時後",
    "2027-01-06 15:30": "in half an hour|半小时后|3:30|half past three|下午三点半|15:30|3.30pm",
    "2027-01-06 16:30": "1h30m|in 1.5 hours|in an hour and a half|in 1 hour and 30 minutes|一个半小时后",
    "2027-01-06 21:00": "at 9|today at 9|tonight at 9|9 P.M.|今晚九点|this evening at nine o'clock",
    "2027-01-07 00:00": "midnight|tonight at 12|12am|今晚12点|24:00",
    "2027-01-07 05:00": "05:00|5am|tomorrow at 5 in the morning|明早五点|明天凌晨5点",
    "2027-01-07 09:00": "tomorrow|tomorrow morning|09:00|Thursday|明天|tomorrow at 9|17:00 chat time",
    "2027-01-07 12:00": "noon|tomorrow at 12|12pm|明天中午|明天中午12点|明天上午12点",
    "2027-01-07 17:00": "tomorrow at 17h|“tomorrow 5pm”|tomorrow around 5!|明天下午五点左右|明天下午五點",
    "2027-01-18 09:00": "a week from Monday|下下周一",
    "2028-03-01 09:00": "March 1 next year|明年3月1日",
    "2027-01-08 09:00": "in 2 days|in two days|两天后|后天",
    "2027-01-08 06:30": "2027-01-08 6:30|Friday 06:30",
    "2027-01-08 15:00": "in 48 hours|周五三点",
    "2027-01-08 17:00": "Friday at 5|on Fri, 5pm|next Friday 17:00|this Friday 17:00|2027-01-08T17:00"
    "|2027/1/8 17:00:00"
    "|Friday 2027-01-08 17:00|Jan 8th at 5 pm|8 January 2027 17:00|the 8th at 17:00|2027-01-08T16:00:00Z"
    "|day after tomorrow at 5|in 2 days at 5pm|Friday 11am New York time|Friday 16:00 UTC|Friday 18:00 UTC+2"
    "|Friday 11am UTC-5|Friday 4pm Europe/London|周五下午五点|星期五 17：00|这周五5点|后天下午5点|1月8日17点"
    "|2027年1月8日 下午5点|本周五下午5点",
    "2027-01-09 09:00": "this weekend|周末",
    "2027-01-13 09:00": "Wednesday at 9|next Wednesday|next week|下周三上午九点",
    "2027-01-15 17:15": "Friday next week 5:15pm|下周五下午五点一刻|15/1 17:15|1/15/2027 17:15"
    "|15.01.2027 17:15",
    "2027-01-31 09:00": "last day of the month|月底",
    "2027-02-03 09:00": "the 3rd|next month on the 3rd|下个月3号",
    "2028-01-02 09:00": "January 2",
    "2028-02-29 09:00": "Feb 29",
}
REPEATING = {
    "01-11 09:00,01-18 09:00,01-25 09:00": "every Monday at 9|Mondays 09:00|weekly on Monday|每周一9点"
    "|每个星期一早上九点|every Monday starting next week",
    "01-09 00:00,01-16 00:00,01-23 00:00": "every Friday at midnight|每周五晚上12点",
    "01-11 01:00,01-18 01:00,01-25 01:00": "every Sunday night at 1",
    "01-18 00:00,01-25 00:00,02-01 00:00": "every Sunday at midnight starting next week",
    "01-08 00:00,01-09 00:00,01-10 00:00": "daily at midnight starting tomorrow",
    "02-01 10:00,03-01 10:00,04-05 10:00": "first Monday of every month at 10 starting next month",
    "01-07 08:30,01-08 08:30,01-09 08:30": "daily at 8:30|every day 08:30|every morning at 8:30"
    "|每天早上八点半|每早8:30",
    "01-07 09:00,01-08 09:00,01-11 09:00": "weekdays at 9|every weekday 9am|daily Mon-Fri 9am|每个工作日9点"
    "|每周一到周五9点",
    "01-07 18:00,01-11 18:00,01-14 18:00": "every Monday and Thursday at 6|every mon, thu 18:00"
    "|每周一、四晚上6点",
    "01-09 10:00,01-10 10:00,01-16 10:00": "weekends at 10|每个周末10点",
    "01-11 09:00,01-25 09:00,02-08 09:00": "every other Monday|every 2 weeks on Monday|每两周的周一",
    "01-15 09:00,02-15 09:00,03-15 09:00": "monthly on the 15th|the 15th of every month|every 15th|每月15号",
    "01-31 09:00,02-28 09:00,03-31 09:00": "every month on the 31st|last day of every month|每月最后一天"
    "|每月底",
    "01-30 09:00,02-28 09:00,03-30 09:00": "every month on day 30",
    "02-01 09:00,03-01 09:00,04-05 09:00": "first Monday of every month|每月第一个周一|every first Monday",
    "01-29 09:00,02-26 09:00,03-26 09:00": "monthly on the last Friday|每月最后一个周五|every last Friday",
    "01-12 09:00,02-09 09:00,03-09 09:00": "every second Tuesday of the month|every 2nd Tuesday of the month",
    "01-07 09:00,01-09 09:00,01-11 09:00": "every other day|每隔一天",
    "02-29 09:00,02-28 09:00,02-28 09:00": "every year on Feb 29|every February 29|每年2月29日",
    "01-06 17:00,01-06 19:00,01-06 21:00": "every 2 hours|every 120 minutes|每两个小时",
    "02-01 09:00,02-04 09:00,02-07 09:00": "every 3 days starting February 1",
}
REFUSED = {
    "unclear": "|soon|next|yesterday|25:00|February 30|2027-02-29|every 0 days|Monday and Friday"
    "|at 9 and at 5|5 minutes ago"
    "|every Monday until March|in 20 minutes at 5|every hour on Monday|in 99999999999999 days|17:00 am"
    "|in -5 minutes|monthly on the 30th at midnight"
    "|every day except Sunday|every|20|in 20|daily starting Friday"
    "|every second Tuesday|tomorrow 17h|end of next week|next year",
    "past": "2026-12-31 10:00|today 14:00|today at 9am|2027-01-06T13:00Z|January 2 this year",
    "too_far": "in 30 years|2099-01-01",
    "too_frequent": "every minute|every 5 minutes|每10秒",
    "which_date": "3/4 at 5pm|03.04.2027",
    "wrong_weekday": "Friday 2027-01-09 17:00|tomorrow Monday",
}


def cases(table):
    return [(typed, wanted) for wanted, phrases in table.items() for typed in phrases.split("|")]


@pytest.mark.parametrize(("typed", "wanted"), cases(ONCE))
def test_a_time_is_understood_and_comes_once(typed, wanted):
    assert turns(typed, 2) == [wanted]


@pytest.mark.parametrize(("typed", "wanted"), cases(REPEATING))
def test_a_repeat_is_understood(typed, wanted):
    assert turns(typed, 3, form="%m-%d %H:%M") == wanted.split(",")


@pytest.mark.parametrize(("typed", "reason"), cases(REFUSED))
def test_anything_else_is_refused_with_its_reason(typed, reason):
    with pytest.raises(RefusalError) as refusal:
        turns(typed)
    assert refusal.value.key == f"remind.{reason}"


@pytest.mark.parametrize(
    ("typed", "now", "wanted"),
    [
        ("daily 09:00", "2027-03-27 00:00", ["27 09:00 CET", "28 09:00 CEST", "29 09:00 CEST"]),
        ("daily 02:30", "2027-03-27 00:00", ["27 02:30 CET", "28 03:30 CEST", "29 02:30 CEST"]),
        ("daily 02:30", "2027-03-28 03:10", ["28 03:30 CEST", "29 02:30 CEST", "30 02:30 CEST"]),
        ("daily 02:30", "2027-10-30 00:00", ["30 02:30 CEST", "31 02:30 CEST", "01 02:30 CET"]),
        ("hourly", "2027-10-31 01:30", ["31 02:30 CEST", "31 02:30 CET", "31 03:30 CET"]),
        ("in 2 hours", "2027-03-28 01:00", ["28 04:00 CEST"]),
        ("in 45 minutes", "2027-10-31 02:30", ["31 02:15 CET"]),
        ("in 2 days at noon", "2027-03-27 12:00", ["29 12:00 CEST"]),
    ],
)
def test_daylight_saving_neither_shifts_skips_nor_doubles_one(typed, now, wanted):
    assert turns(typed, 3, at(now), "%d %H:%M %Z") == wanted


@pytest.mark.parametrize(
    ("typed", "english", "chinese"),
    [
        ("every Mon and Thu 6pm", "every week on Monday, Thursday at 18:00", "每周的周一、周四 18:00"),
        ("every 3 days", "every 3 days at 09:00", "每 3 天 09:00"),
        ("last Friday of every month", "every month on the last Friday at 09:00", "每月的最后一个周五 09:00"),
        ("every March 3", "every year on 3 March at 09:00", "每年的3月3日 09:00"),
        ("monthly, last day", "every month on the last day at 09:00", "每月的最后一天 09:00"),
        ("Friday 5pm UTC+8", "Friday 2027-01-08 at 17:00 (UTC+8)", "2027年1月8日 周五 17:00（UTC+8）"),
    ],
)
def test_what_was_understood_is_said_back(typed, english, chinese):
    schedule = understand(typed, NOW, BERLIN, TOKYO)
    assert described("en", schedule).startswith(english)
    assert described("zh", schedule).startswith(chinese)


WORDS = sorted(
    {word for table in (ONCE, REPEATING, REFUSED) for typed, _ in cases(table) for word in typed.split()}
)


@given(st.lists(st.sampled_from(WORDS), max_size=5).map(" ".join) | st.text(), st.integers(0, 400 * 86400))
def test_any_phrase_is_refused_or_lies_ahead_and_keeps_moving_on(typed, later):
    try:
        schedule = understand(typed, NOW + later, BERLIN, TOKYO)
    except RefusalError:
        return
    assert schedule.due > NOW + later
    assert described("en", schedule)
    assert not schedule.repeat or schedule.after(schedule.due + later).due > schedule.due + later
