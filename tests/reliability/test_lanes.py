"""Who waits for whom, /stop, and how much may wait."""

import asyncio
import time

import pytest

from core import dispatch, fairness
from core.events import Message, Person, Place, Reply
from core.letters import notice
from core.pacing import Pacer
from core.platform import Manners
from tests.harness import Chat
from tests.standins.server import eventually

FLOODED = "Too many messages are waiting"


def texts(chat):
    return [shown.text for shown in chat.room.shown]


async def test_one_senders_questions_are_answered_in_order_each_seeing_the_last(bot, group, model):
    first = model.will_say("Paris.", held=True)
    model.will_say("Rome.")
    await group.ana.says("@kibitz_bot capital of France?")
    await group.ana.says("@kibitz_bot and Italy?")
    await first.requested()
    await bot.caught_up()
    first.release()

    assert await group.replies() == ["Paris.", "Rome."]
    assert "Paris." in model.requests[1].text


async def test_a_slow_turn_stalls_no_other_member_and_no_command(group, model):
    slow = model.will_say("Slow.", held=True)
    await group.ana.says("@kibitz_bot think hard")
    await slow.requested()
    model.will_say("Quick.")
    await group.ben.says("@kibitz_bot be quick")
    await group.ana.says("/calc 6*7")
    await eventually(lambda: len(texts(group)) == 2)
    assert "Quick." in texts(group)
    slow.release()

    assert (await group.replies())[-1] == "Slow."


async def test_a_busy_chat_runs_a_few_turns_and_starves_no_other(bot, group, model, service):
    other = Chat.group(bot, "Other", like=group)
    held = [model.will_say("Done.", held=True, when="crowd") for _ in range(fairness.TURNS_A_CHAT + 2)]
    for number in range(len(held)):
        await service.post(group.room, service.user(f"Member{number}"), "@kibitz_bot crowd")
    await held[fairness.TURNS_A_CHAT - 1].requested()
    model.will_say("Friday.")
    await other.ana.says("@kibitz_bot when?")
    await eventually(lambda: texts(other))

    assert len(model.requests) == fairness.TURNS_A_CHAT + 1
    for step in held:
        step.release()
    assert await group.replies() == ["Done."] * len(held)


async def test_stop_drops_the_senders_questions_and_nobody_elses(bot, group, model):
    anas, bens = model.will_say("Never.", held=True, when="one"), model.will_say("Yes.", True, "three")
    await group.ana.says("@kibitz_bot one")
    await anas.requested()
    await group.ana.says("@kibitz_bot two")
    await group.ben.says("@kibitz_bot three")
    await bens.requested()
    await group.ana.says("/stop")
    await eventually(lambda: texts(group))
    bens.release()

    assert await group.replies() == ["Stopped.", "Yes."]
    await bot.restart()
    assert await group.replies() == []
    assert await bot.query("SELECT question FROM turns") == [("three",)]


async def test_only_an_admin_stops_other_peoples_questions(group, model):
    slow = model.will_say("Never.", held=True)
    await group.ana.says("@kibitz_bot think hard")
    await slow.requested()
    await group.ben.says("/stop")
    await eventually(lambda: texts(group))

    await group.admin.says("/stop")
    assert await group.replies() == ["I wasn't working on anything for you.", "Stopped."]


@pytest.mark.only("discord")
async def test_stop_removes_the_preview(group, model):
    model.will_say("One, two, three.", held_after=4)
    await group.ana.says("@kibitz_bot count")
    await eventually(lambda: texts(group))
    assert await group.ana.sends("/stop") == "Stopped."


@pytest.mark.only("discord")
async def test_a_stopped_slash_command_is_not_left_thinking_and_gets_no_file(group, model, service):
    await eventually(lambda: service.commands)
    model.will_call("send_file", name="notes", markdown="half done")
    slow = model.will_say("Never.", held=True)
    await group.ana.says("/ask write notes")
    assert "Error" not in (await slow.requested()).last

    await group.ana.says("/stop")
    assert await group.replies() == ["That one was not answered.", "Stopped."]


async def test_what_a_stopped_turn_had_stored_but_not_posted_is_sent(bot, group, model):
    slow, steps = model.will_say("Never.", held=True), bot.agent.dispatcher._running
    await group.ana.says("@kibitz_bot think hard")
    await slow.requested()
    await bot.agent.store.write(notice, steps()[0].ctx.place, Reply("Stored."))

    await group.ana.says("/stop")
    assert sorted(await group.replies()) == ["Stopped.", "Stored."]


@pytest.mark.env(KIBITZ_RATE_LIMIT="on")
async def test_a_flood_from_one_member_is_cut_short_with_one_notice(bot, group, model, monkeypatch):
    monkeypatch.setattr(dispatch, "MOST_FROM_ONE", 2)
    slow, model.otherwise = model.will_say("Fine.", held=True, when="flood"), "Fine."
    for _ in range(30):
        await group.ana.says("@kibitz_bot flood")
    await slow.requested()
    await group.ben.says("@kibitz_bot and me?")
    await eventually(lambda: len(texts(group)) == 2 == bot.agent.dispatcher.waiting)
    slow.release()

    assert sorted(reply[: len(FLOODED)] for reply in await group.replies()) == [*["Fine."] * 3, FLOODED]


@pytest.mark.env(KIBITZ_RATE_LIMIT="on")
async def test_replies_that_cannot_be_sent_do_not_pile_up_without_end(bot, group, service, monkeypatch):
    monkeypatch.setattr(dispatch, "MOST_UNSENT", 3)
    service.fail(1, 429, retry_after=600)
    for number in range(12):
        await service.post(group.room, service.user(f"Member{number}"), "/calc 6*7")
        await bot.caught_up()
        await eventually(lambda: not bot.agent.dispatcher.waiting)

    assert bot.agent.outbox.waiting == 3 + 1  # With the notice.


class TestTwoPlatforms:
    pytestmark = pytest.mark.only("telegram")

    @pytest.fixture
    def extra_env(self, discord):
        return discord.env

    async def test_a_backlog_leaves_messages_with_its_own_platform_alone(
        self, bot, group, discord, monkeypatch
    ):
        monkeypatch.setattr(dispatch, "MOST_ON_PLATFORM", 1)
        await discord.connected()
        place, gate = Place("discord", (user := discord.user("Dee")).id, private=True), discord.hold_sends()

        def command(id):
            return [Message(place, id, Person(user.id, user.name), "/calc 6*7", time.time(), addressed=True)]

        await bot.agent.receive(command("1") + command("2"))
        third = asyncio.create_task(bot.agent.receive(command("3")))
        await group.ana.says("/calc 6*7")
        await eventually(lambda: texts(group))
        assert not third.done()

        gate.set()
        await third
        await bot.settled()
        assert len(discord.private(user).shown) == 3


def test_a_telegram_group_is_paced_as_one_and_discord_channels_each_alone():
    pacer, manners = Pacer(self_imposed=True), Manners("edit", 1, 5, chat_rate=(2, 60))
    topics = [Place("telegram", "1", thread=topic) for topic in "ab"]
    channels = [Place("discord", "1", channel) for channel in "ab"]

    assert [pacer.take_spare(place, manners) for place in topics] == [True, False]
    assert [pacer.take_spare(place, manners) for place in channels * 2] == [True, True, False, False]


async def test_previews_leave_half_of_the_allowance_for_answers():
    pacer, manners, place = Pacer(True), Manners("edit", 1, 5, chat_rate=(4, 600)), Place("telegram", "1")
    assert [pacer.take_spare(place, manners) for _ in range(3)] == [True, True, False]

    answers = [asyncio.create_task(pacer.take(place, manners)) for _ in range(3)]
    await asyncio.wait(answers[:2])
    assert answers[2].cancel()
