"""Setting, firing and cancelling reminders, on a clock that the tests move."""

from datetime import datetime
from types import SimpleNamespace

import pytest

from core import access
from core.events import Place
from core.jobs import reminders as job
from core.moves import move
from core.reminders import alarm, book
from core.tools import remind
from tests.harness import Chat
from tests.standins.server import eventually


class Clock:
    """It starts on a Wednesday."""

    def __init__(self):
        self.set("2027-01-06 15:00Z")

    def set(self, moment):
        self.now = datetime.fromisoformat(moment).timestamp()

    async def strikes(self, bot, moment):
        """Move on, and wait until all that is then due on the bot's platform has been dealt with."""
        self.set(moment)
        alarm.wake(bot.agent)
        query = "SELECT 1 FROM reminders WHERE due <= ? AND platform = ?"
        while await bot.query(query, self.now, bot.service.name):
            pass


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = Clock()
    for module in (alarm, job, remind):
        monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: clock.now))
    return clock


@pytest.fixture
def sets(model):
    async def sets(member, when, text="book the room"):
        model.will_call_all(("remind", {"text": text, "when": when}))
        return await member.asks(f"remind us {when} to {text}")

    return sets


async def test_a_reminder_is_confirmed_and_fires_once_with_no_further_model_call(
    bot, group, model, clock, sets
):
    confirmation = await sets(group.ana, "Friday at 5")
    assert confirmation.startswith("Reminder set for Friday 2027-01-08 at 17:00 (UTC): book the room\n")
    assert "/timezone sets yours" in confirmation

    await clock.strikes(bot, "2027-01-08 16:59Z")
    assert await group.replies() == []
    await clock.strikes(bot, "2027-01-08 17:00Z")
    assert await group.replies() == ["⏰ Reminder from Ana: book the room"]

    await bot.restart()
    await clock.strikes(bot, "2027-01-15 17:00Z")
    assert await group.replies() == []
    assert len(model.requests) == 1


async def test_a_new_reminder_cuts_the_sleep_short(group, model, monkeypatch):
    monkeypatch.setattr(remind, "time", SimpleNamespace(time=lambda: alarm.time.time() - 60))
    monkeypatch.setattr(alarm, "LONGEST_SLEEP", 3600)
    await group.bot.restart()
    model.will_call_all(("remind", {"text": "tea", "when": "in 1 minute"}))
    await group.ana.says("@kibitz_bot tea in a minute")
    await eventually(lambda: any(shown.text == "⏰ Reminder from Ana: tea" for shown in group.room.shown))


async def test_it_follows_the_persons_zone_or_else_the_chats(group, sets):
    await group.admin.sends("/settings timezone Berlin")
    await group.ana.sends("/timezone Tokyo")

    for_ana, for_ben = await sets(group.ana, "Friday 17:00"), await sets(group.ben, "Friday 17:00")
    assert "17:00 (Asia/Tokyo)" in for_ana
    assert "In this chat's time zone that is Friday 2027-01-08 at 09:00 (Europe/Berlin)" in for_ana
    assert "17:00 (Europe/Berlin)" in for_ben
    assert "/timezone" not in for_ana + for_ben


@pytest.mark.env(KIBITZ_TIMEZONE="Europe/Berlin")
async def test_a_weekly_reminder_keeps_its_hour_when_the_clocks_change(bot, group, clock, sets):
    clock.set("2027-03-20 12:00Z")
    assert "every week on Monday at 09:00, next on Monday 2027-03-22" in await sets(
        group.ana, "every Monday at 9"
    )

    for moment, fired in [("03-22 08:00", 1), ("03-29 06:59", 0), ("03-29 07:00", 1), ("03-29 08:00", 0)]:
        await clock.strikes(bot, f"2027-{moment}Z")
        assert await group.replies() == ["⏰ Reminder from Ana: book the room"] * fired


async def test_after_downtime_it_fires_once_and_says_that_it_is_late(bot, group, clock, sets):
    await sets(group.ana, "daily 09:00")
    await bot.stop()
    clock.set("2027-01-20 12:00Z")
    await bot.start()
    await clock.strikes(bot, "2027-01-20 12:00Z")

    [late] = await group.replies()
    assert late.endswith("Sorry, this is late. It was due on Thursday 2027-01-07 at 09:00 (UTC).")
    assert "next on Thursday 2027-01-21 at 09:00" in await group.ana.sends("/reminders")


async def test_a_stop_between_firing_and_sending_loses_nothing(bot, group, clock, sets):
    await sets(group.ana, "in 20 minutes")
    bot.agent.outbox.post = lambda letters: None
    await clock.strikes(bot, "2027-01-06 15:20Z")
    assert len(group.room.shown) == 1

    await bot.restart()
    assert await group.replies() == ["⏰ Reminder from Ana: book the room"]


async def test_it_fires_where_it_was_set_in_its_language_as_plain_text(bot, group, clock, sets):
    topic = group.thread("Plans")
    assert "2027年1月7日 周四 09:00（UTC）" in await sets(topic.ana, "明天上午九点", "@everyone 交 *周报*")
    await clock.strikes(bot, "2027-01-07 09:00Z")

    [fired] = await topic.replies()
    assert fired.startswith("⏰ Ana 设的提醒：")
    assert fired.endswith("交 *周报*")
    assert not topic.last.pings
    assert await group.replies() == []


async def test_a_refused_time_goes_back_to_the_model_which_can_correct_it(bot, private, model, clock):
    model.will_call_all(("remind", {"text": "call", "when": "2026-01-07 09:00"}))
    model.will_call_all(("remind", {"text": "call", "when": "tomorrow 09:00"}), when="that time has passed")

    assert "Thursday 2027-01-07 at 09:00" in await private.ana.sends("remind me tomorrow to call")
    await clock.strikes(bot, "2027-01-08 09:00Z")
    assert [text.splitlines()[0] for text in await private.replies()] == ["⏰ Reminder: call"]


async def test_there_is_a_limit_for_each_person_and_for_the_chat(group, model, sets, monkeypatch):
    monkeypatch.setattr(book, "MOST_FOR_A_PERSON", 1)
    monkeypatch.setattr(book, "MOST_FOR_A_CHAT", 2)
    model.otherwise = "No."
    await sets(group.ana, "Friday")

    assert await sets(group.thread("Elsewhere").ana, "Friday") == "No."
    assert "one person can have 1" in model.requests[-1].last
    assert "Reminder set" in await sets(group.ben, "Friday")
    assert await sets(group.admin, "Friday") == "No."
    assert "a chat can have 2" in model.requests[-1].last


async def test_people_cancel_their_own_and_admins_anyones(bot, group, clock, sets):
    for text in ("one", "two", "three"):
        await sets(group.ana, "Friday", text)

    assert await group.ben.sends("/reminders cancel 1") == "Only Ana or an admin can cancel that reminder."
    assert await group.ana.sends("/reminders Cancel　＃１") == "Cancelled #1: one"
    assert await group.admin.sends("/reminders 取消2") == "已取消 #2：two"
    assert "/reminders cancel N" in await group.ana.sends("/reminders 3")
    await clock.strikes(bot, "2027-01-08 09:00Z")
    assert await group.replies() == ["⏰ Reminder from Ana: three"]


async def test_a_button_cancels_and_refreshes_the_list(group, sets):
    await sets(group.ana, "Saturday", "later")
    await sets(group.ana, "Friday", "sooner")
    listing = await group.ana.sends("/reminders")
    assert listing.index("#2 sooner (Ana): Friday 2027-01-08 at 09:00") < listing.index("#1 later")

    await group.ana.presses("Cancel #2")
    assert (await group.reply()).startswith("Cancelled #2: sooner")
    assert list(group.last.buttons) == ["Cancel #1"]


async def test_no_other_conversation_sees_or_cancels_them(bot, group, private, sets):
    await sets(group.ana, "Friday")
    for elsewhere in (Chat.group(bot, "Other", like=group), group.thread("Topic"), private):
        assert "no reminders here" in await elsewhere.ana.sends("/reminders")
        assert "no reminder #1 here" in await elsewhere.ana.sends("/reminders cancel 1")


async def test_reset_leaves_them_alone(group, sets):
    await sets(group.ana, "Friday")
    await group.admin.sends("/reset")
    assert "book the room" in await group.ana.sends("/reminders")


@pytest.mark.only("telegram")
async def test_they_follow_a_group_that_becomes_a_supergroup(bot, group, sets):
    await sets(group.ana, "Friday")
    old = Place("telegram", group.room.chat.partition(":")[2])
    await bot.agent.store.write(move, bot.agent.allowed, old, "-100777")

    [letter] = await bot.agent.store.write(book.fire_due, "telegram", bot.agent.allowed, 2e9)
    assert letter.target.place.chat == "telegram:-100777"


@pytest.mark.parametrize("how", ["blocked", "taken off the list"])
async def test_none_fires_in_a_chat_that_is_no_longer_admitted(bot, group, clock, sets, how):
    await sets(group.ana, "daily")
    if how == "blocked":
        await bot.agent.store.write(access.set_access, group.room.chat, "blocked")
    else:
        await bot.restart(KIBITZ_ALLOW="")
    await clock.strikes(bot, "2027-01-07 09:00Z")
    assert await group.replies() == []


async def test_another_platforms_reminder_waits_for_the_process_that_serves_it(bot, group, clock, sets):
    await sets(group.ana, "Friday", "theirs")
    await sets(group.ana, "Friday", "ours")
    await bot.execute("UPDATE reminders SET platform = 'terminal' WHERE text = 'theirs'")
    await clock.strikes(bot, "2027-01-08 09:00Z")

    assert await group.replies() == ["⏰ Reminder from Ana: ours"]
    assert await bot.query("SELECT text FROM reminders") == [("theirs",)]
