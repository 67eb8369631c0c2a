"""Periods as people type them."""

import contextlib
import math
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.memory.period import PeriodError, parse_period

ZONE = ZoneInfo("Europe/Berlin")
NOW = datetime(2026, 3, 31, 15, 30, tzinfo=ZONE)  # A Tuesday, two days after the clocks went forward.


def spelt(moment):
    return "now" if moment == math.inf else f"{datetime.fromtimestamp(moment, ZONE):%y-%m-%d %H:%M}"


@pytest.mark.parametrize(
    ("forms", "since", "until"),
    [
        (
            "2h|2 Hours|last two hours|the past 2 hrs|120m|２ｈ|两小时|最近2个小时|2小时内|2 hours ago",
            "26-03-31 13:30",
            "now",
        ),
        ("1h30m|1.5h|90 min|1 hour, 30 minutes|九十分钟", "26-03-31 14:00", "now"),
        ("half an hour|半小时|半个小时", "26-03-31 15:00", "now"),
        ("an hour|last hour|一小时|一个小时", "26-03-31 14:30", "now"),
        ("3 days|3d|三天|过去3天|这三天", "26-03-28 14:30", "now"),
        ("today|Today.|今天|今天的", "26-03-31 00:00", "26-04-01 00:00"),
        (
            "yesterday|昨天|Monday|on mon|周一|30/3|30.3.2026|March 30|"
            "2026-03-30|3月30日|2026年3月30号|三月三十日",
            "26-03-30 00:00",
            "26-03-31 00:00",
        ),
        (
            "since Monday|from yesterday|this week|本周|周一以来|从昨天开始|since 30 Mar",
            "26-03-30 00:00",
            "now",
        ),
        ("Sunday|前天|星期天|上周日", "26-03-29 00:00", "26-03-30 00:00"),
        ("last Tuesday|上周二", "26-03-24 00:00", "26-03-25 00:00"),
        ("Dec 30|12月30日|2025/12/30", "25-12-30 00:00", "25-12-31 00:00"),
        ("9:00|since 9am|today at 9 am|9点|今天9点以来|今天上午九点", "26-03-31 09:00", "now"),
        ("since 6pm|yesterday 18:00|2026-03-30 18:00|昨天晚上6点以来", "26-03-30 18:00", "now"),
        ("1:30pm|下午一点半|今天中午1:30以后", "26-03-31 13:30", "now"),
    ],
)
def test_a_period_means_the_same_however_it_is_typed(forms, since, until):
    for typed in forms.split("|"):
        assert tuple(map(spelt, parse_period(typed, NOW))) == (since, until), typed


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("3/4", "ambiguous"),
        ("01.02.2026", "ambiguous"),
        ("50", "no_unit"),
        ("2027-01-01", "future"),
        *(
            (typed, "unknown")
            for typed in ("banana", "15th", "March 2026", "since", "2026-02-30", "25:00", "9" * 99)
        ),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(typed, cause):
    with pytest.raises(PeriodError, match=cause):
        parse_period(typed, NOW)


@given(st.lists(st.sampled_from([*"0139/.:- 月日天半十hdm²٣", "since", "pm", "may", "9999"]), max_size=12))
def test_nothing_typed_crashes_it_or_starts_in_the_future(pieces):
    with contextlib.suppress(PeriodError):
        assert parse_period("".join(pieces), NOW).since <= NOW.timestamp()
