"""Restarts, outages, and a database that cannot be written."""

import asyncio
import contextlib
import sqlite3
import time
from types import SimpleNamespace

import pytest

from core import dispatch, intake, turns
from core.counters import DAY, HOUR, counted, first_time
from core.jobs.housekeeping import REDELIVERY_DAYS, sweep
from core.store import StoreUnavailableError
from kibitz import command, tool
from tests.harness import Chat
from tests.standins.model import CUT, HOLD
from tests.standins.server import eventually

FAILED = "Something went wrong on my side. Please try again."
OPEN = "SELECT id FROM inbox WHERE message NOT NULL"


@pytest.mark.only("telegram")
async def test_a_redelivered_question_is_not_answered_again(bot, group, model, service):
    model.will_say("Friday.")
    await group.ana.asks("when?")
    slow = model.will_say("Monday.", held=True)
    await group.ana.says("@kibitz_bot and then?")
    await slow.requested()
    service.redeliver()
    slow.release()
    assert await group.replies() == ["Monday."]

    await bot.restart()
    service.redeliver()
    assert await group.replies() == []


async def test_open_questions_are_finished_in_order_after_a_restart_and_only_once(bot, group, model):
    cut_off = model.will_say("Never.", held=True)
    await group.ana.says("@kibitz_bot one")
    await group.ana.says("@kibitz_bot two")
    await cut_off.requested()
    await bot.caught_up()
    model.will_say("First.", when="Ana: one")
    model.will_say("Second.", when="Ana: two")
    await bot.restart()
    assert await group.replies() == ["First.", "Second."]

    await bot.restart()
    assert await group.replies() == []


async def test_a_question_asked_while_the_bot_was_down_is_answered(bot, group, model):
    await bot.stop()
    await group.ana.says("@kibitz_bot when?")
    model.will_say("Friday.")
    await bot.start()

    await eventually(lambda: group.room.shown)
    assert await group.replies() == ["Friday."]


async def test_orderly_restarts_never_set_a_question_aside(bot, group, model):
    await group.ana.says("@kibitz_bot think hard")
    step = model.will_say("Friday.", held=True)
    for _ in range(dispatch.SET_ASIDE_AFTER + 1):
        await step.requested()
        step = model.will_say("Friday.", held=True)
        await bot.restart()
    step.release()

    assert await group.replies() == ["Friday."]


@pytest.mark.only("telegram")
async def test_a_failing_model_is_retried(private, model):
    model.will_fail(429, headers={"Retry-After": "0"})
    model.will_stream("Fri", CUT)
    model.will_say("Friday.")
    assert await private.ana.sends("when?") == "Friday."


@pytest.mark.env(KIBITZ_MODEL_RETRIES="0")
async def test_when_the_model_stays_down_the_asker_is_told(group, model):
    model.will_fail(500)
    assert "The model service isn't answering" in await group.ana.asks("when?")


@pytest.mark.parametrize("finishes", [True, False])
async def test_a_tool_with_side_effects_is_not_run_again_after_a_restart(
    bot, group, model, finishes, monkeypatch
):
    orders = []

    @tool(side_effects=True)
    async def order(dish: str) -> str:
        """Order food."""
        orders.append(dish)
        return "Order 17 is placed." if finishes else await asyncio.Future()

    monkeypatch.setattr("bot.wiring.load_plugins", lambda registry, _: registry.collect([order]))
    await bot.restart()
    model.will_call("order", dish="pizza")
    cut_off = finishes and model.will_say("Never.", held=True)
    await group.ana.says("@kibitz_bot order a pizza")
    await (cut_off.requested() if finishes else eventually(lambda: orders))
    model.will_call("order", dish="one pizza")
    model.will_say("Done.")
    await bot.restart()

    assert await group.replies() == ["Done."]
    assert orders == ["pizza"]
    assert ("Order 17" if finishes else "may have taken effect") in model.requests[-1].last


@pytest.mark.parametrize("broken", [(turns, "_remember"), (dispatch, "read_standing")])
async def test_a_turn_that_cannot_be_finished_ends_with_a_notice(bot, group, model, monkeypatch, broken):
    model.otherwise = "Friday."
    with monkeypatch.context() as patch:
        patch.setattr(*broken, lambda *_: 1 / 0)
        assert await group.ana.asks("when?") == FAILED

    assert await bot.query(OPEN) == []
    assert await group.ana.asks("when?") == "Friday."


async def test_a_command_that_is_cancelled_from_within_does_not_end_in_silence(bot, group):
    @command("fragile")
    async def fragile(ctx):
        """Wait for something that is called off."""
        raise asyncio.CancelledError

    bot.agent.registry.collect([fragile])
    assert await group.ana.asks("/fragile") == FAILED


async def test_a_read_that_fails_in_passing_is_made_again(group, model, monkeypatch):
    read, failures = dispatch.read_standing, [StoreUnavailableError("disk I/O error")]

    def flaky(db, entry):
        if failures:
            raise failures.pop()
        return read(db, entry)

    monkeypatch.setattr(dispatch, "read_standing", flaky)
    model.will_say("Friday.")
    assert await group.ana.asks("when?") == "Friday."


@pytest.fixture
def hours_pass(monkeypatch):
    def hours_pass(hours):
        later = SimpleNamespace(time=lambda: time.time() + hours * HOUR, monotonic=time.monotonic)
        monkeypatch.setattr(dispatch, "time", later)

    return hours_pass


async def test_after_a_long_outage_each_chat_gets_one_note_and_commands_are_still_done(
    bot, group, hours_pass
):
    other = Chat.group(bot, "Other", like=group)
    await bot.stop()
    for member in [group.ana, group.ben, other.ana] * 10:
        await member.says("@kibitz_bot anyone there?")
    await other.admin.says("@kibitz_bot /settings persona A pirate")
    hours_pass(2)
    await bot.start()
    await eventually(lambda: group.room.shown and len(other.room.shown) == 2)

    for chat, count in ((group, 1), (other, 2)):
        replies = await chat.replies()
        assert (len(replies), sum("I was away for a while" in reply for reply in replies)) == (count, 1)
    assert await bot.query("SELECT chat FROM chats WHERE preferences LIKE '%pirate%'") == [(other.room.chat,)]


@pytest.mark.only("discord")
async def test_stale_slash_commands_share_the_one_note(bot, group, model, service, hours_pass):
    await eventually(lambda: service.commands)
    slow = model.will_say("Never.", held=True)
    for _ in range(3):
        await group.ana.says("/ask anyone there?")
    await slow.requested()
    await bot.caught_up()
    service.expire_interactions()
    hours_pass(2)
    await bot.restart()

    [note] = await group.replies()
    assert note.startswith("I was away for a while")


@pytest.mark.only("telegram")
@pytest.mark.env(KIBITZ_RATE_LIMIT="on")
async def test_stale_questions_do_not_make_a_fresh_one_look_like_a_flood(group, model, service):
    for _ in range(dispatch.MOST_FROM_ONE + 1):
        service.post_now(group.room, group.ana.user, "@kibitz_bot anyone there?")
        service.updates[-1]["message"]["date"] -= DAY
    model.will_say("Friday.")

    assert "Friday." in await group.ana.asks("when?")


@contextlib.asynccontextmanager
async def locked(bot):
    await bot.agent.store.read(lambda db: db.execute("PRAGMA busy_timeout=10").close())
    with contextlib.closing(sqlite3.connect(bot.settings.database, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@contextlib.asynccontextmanager
async def full(bot):
    await bot.query("VACUUM")
    await bot.query("PRAGMA max_page_count=1")  # SQLite raises it to the present size.
    yield
    await bot.query("PRAGMA max_page_count=1000000")


@pytest.mark.parametrize("trouble", [locked, full])
async def test_what_cannot_be_stored_is_not_confirmed_and_is_answered_later(
    bot, group, model, service, trouble
):
    await bot.settled()
    marks = await bot.query("SELECT * FROM marks")
    async with trouble(bot):
        await group.ana.says("@kibitz_bot " + "很长的问题" * 700 + "?")  # Longer than a page.
        await eventually(lambda: bot.agent.store.trouble)
        assert await bot.query("SELECT * FROM marks") == marks  # Where Discord's catch-up begins.
        assert service.name == "discord" or "很长" in service.pending[-1]["message"]["text"]
        assert (model.requests, group.room.shown) == ([], [])
        model.will_say("Friday.")

    assert await group.replies() == ["Friday."]
    assert bot.agent.store.trouble is None


@pytest.mark.parametrize("trouble", [locked, full])
async def test_an_answer_that_cannot_be_stored_waits_and_is_sent_once(bot, group, model, trouble):
    answer = model.will_stream(HOLD, "很长的回答" * 380)
    await group.ana.says("@kibitz_bot when?")
    await answer.requested()
    async with trouble(bot):
        answer.release()
        await eventually(lambda: bot.agent.store.trouble)
        assert await bot.query(OPEN)

    assert await group.replies() == ["很长的回答" * 380]


async def test_a_command_that_could_not_store_its_change_says_so(bot, group):
    @command("hoard")
    async def hoard(ctx):
        """Store more than there is room for."""
        async with full(bot):
            await ctx.prefer(persona="x" * 100_000)
        return "Saved."

    bot.agent.registry.collect([hoard])
    await group.ana.says("@kibitz_bot /hoard")
    await eventually(lambda: bot.agent.store.trouble or group.room.shown)
    await bot.query("PRAGMA max_page_count=1000000")

    assert "I couldn't save that" in await group.reply()


@pytest.mark.only("telegram")
async def test_a_failed_transaction_spoils_none_that_share_its_commit(bot):
    def half_done(db):
        first_time(db, "second", DAY)
        raise ValueError

    store = bot.agent.store
    writes = [
        store.write(first_time, "first", DAY),
        store.write(half_done),
        store.write(first_time, "third", DAY),
    ]
    await asyncio.gather(*writes, return_exceptions=True)

    assert [await store.read(counted, name) for name in ("first", "second", "third")] == [1, 0, 1]


@pytest.mark.only("telegram")
async def test_housekeeping_drops_old_bookkeeping_but_no_open_question(bot, group, model):
    await group.ana.sends("/help")
    slow = model.will_say("Friday.", held=True)
    await group.ana.says("@kibitz_bot when?")
    await slow.requested()
    await bot.agent.store.write(first_time, "lapses", HOUR)

    await bot.agent.store.write(sweep, time.time() + 2 * DAY)
    assert await bot.query("SELECT count(*) FROM inbox") == [(2,)]
    assert await bot.query("SELECT * FROM counters WHERE name = 'lapses'") == []
    await bot.agent.store.write(sweep, time.time() + (REDELIVERY_DAYS + 1) * DAY)
    assert await bot.query("SELECT id FROM inbox") == await bot.query(OPEN) != []


async def test_an_event_that_fails_half_way_leaves_nothing_behind(bot, group, model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(intake, "note_title", lambda *_: 1 / 0)
        assert await group.ana.asks("when?") == ""
    assert await bot.query(OPEN) == []

    model.will_say("Friday.")
    assert await group.ana.asks("when?") == "Friday."
