import asyncio
from datetime import timedelta

import pytest
from discord import Intents
from yarl import URL

from adapters.discord import catchup, gateway, session
from core.errors import ConfigurationError
from tests.standins.discord_host import Bench
from tests.standins.server import eventually

HISTORY = ("GET", "/channels/{channel_id}/messages")


@pytest.fixture
async def bench(monkeypatch):
    monkeypatch.setattr(gateway, "FIRST_PAUSE", 0.005)
    async with Bench.running() as bench:
        yield bench


async def away(bench):
    """The bot has run before and is now stopped."""
    await bench.start()
    await bench.stop()
    await asyncio.sleep(0.002)  # Ids count milliseconds, and what follows is after the first start.


async def post_all(bench, texts, room=None):
    for text in texts:
        await bench.discord.post(room or bench.room, bench.ben, text)


async def test_only_the_intents_in_use_are_asked_for(bench):
    await bench.start()

    used = Intents(guilds=True, messages=True, reactions=True, message_content=True)
    assert [identify["intents"] for identify in bench.discord.gateway.identifies] == [used.value]


async def test_a_missing_intent_names_its_switch_and_is_not_retried(bench):
    bench.discord.gateway.message_content = False

    with pytest.raises(ConfigurationError, match="Message Content Intent"):
        await bench.platform.listen(bench.host)

    assert len(bench.discord.gateway.identifies) == 1
    assert "Message Content Intent" in bench.platform.health.problem


@pytest.mark.parametrize("by", ["rest", "gateway"])
async def test_a_rejected_token_names_its_setting(bench, by):
    (bench.discord if by == "rest" else bench.discord.gateway).token = "another"

    with pytest.raises(ConfigurationError, match="DISCORD_BOT_TOKEN"):
        await bench.platform.listen(bench.host)


async def test_an_outage_at_start_is_waited_out(bench):
    bench.discord.broken["GET", "/users/@me"] = 503
    bench.discord.gateway.down = True
    health = bench.platform.health
    bench.listen()

    await eventually(lambda: "503" in health.problem)
    bench.discord.broken.clear()
    await eventually(lambda: "could not be reached" in health.problem)
    assert not health.connected
    bench.discord.gateway.down = False

    await eventually(lambda: health.connected)
    assert health.problem == ""


async def test_commands_that_discord_refuses_do_not_keep_the_bot_offline(bench, caplog):
    bench.discord.broken["PUT", "/applications/{application_id}/commands"] = 400
    await bench.start()

    assert (await bench.hears("@kibitz_bot /reset")).addressed
    assert "slash commands were not updated" in caplog.text


async def test_heartbeats_count_as_contact_and_stopping_leaves_nothing_running(bench):
    bench.discord.gateway.heartbeat_seconds = 0.01
    before, health = asyncio.all_tasks(), bench.platform.health
    await bench.start()
    await bench.hears("hi")
    contact = health.last_contact

    await eventually(lambda: health.last_contact > contact)
    await bench.stop()

    assert not health.connected
    await eventually(lambda: asyncio.all_tasks() <= before)


@pytest.mark.parametrize(("resumable", "sessions"), [(True, 1), (False, 2)])
async def test_a_dropped_connection_loses_nothing(bench, resumable, sessions):
    await bench.start()
    await bench.hears("before")

    await bench.discord.gateway.drop(resumable)
    await post_all(bench, ["meanwhile"])
    await bench.discord.connected()
    await bench.hears("after")

    # "after" may also be in the history that is read as it arrives; the core drops such repeats.
    assert bench.host.texts[:3] == ["before", "meanwhile", "after"]
    assert len(bench.discord.gateway.identifies) == sessions
    assert bench.platform.health.connected


async def test_history_from_before_the_first_start_is_never_read(bench):
    direct = bench.discord.private(bench.ben)
    await post_all(bench, ["@kibitz_bot ancient"])
    await post_all(bench, ["ancient"], direct)
    await away(bench)
    await bench.start()

    await bench.hears("new")
    await bench.hears("new too", direct)

    assert bench.host.texts == ["new", "new too"]


async def test_a_restart_catches_up_everywhere_without_being_spoken_to(bench):
    discord, direct = bench.discord, bench.discord.private(bench.ben)
    await away(bench)
    await bench.start()
    await bench.hears("seen")
    await bench.hears("/reset", direct)
    await bench.stop()
    bench.host.events.clear()
    rooms = [
        bench.room,
        direct,
        discord.channel(bench.room, "quiet", True),
        discord.thread(bench.room, "new"),
    ]
    for room in rooms:
        await post_all(bench, [f"@kibitz_bot {room.id}"], room)

    await bench.start()
    await eventually(lambda: len(bench.host.events) >= 4)

    missed = {event.text: event for event in bench.host.events}
    assert sorted(bench.host.texts) == sorted(room.id for room in rooms)
    for room in rooms:
        assert missed[room.id].addressed
        assert missed[room.id].place == (await bench.hears("live", room)).place
    assert missed[bench.room.id].sender.admin is None


async def test_history_comes_oldest_first_and_before_live_messages(bench):
    await away(bench)
    missed = [str(number) for number in range(250)]
    await post_all(bench, missed)

    await bench.start()
    await bench.hears("live")

    assert list(dict.fromkeys(bench.host.texts)) == [*missed, "live"]


async def test_history_does_not_overtake_a_slash_command(bench):
    await away(bench)
    await post_all(bench, ["missed"])
    bench.discord.held_history = gate = asyncio.Event()
    await bench.start()
    await eventually(lambda: bench.requests(*HISTORY))

    await post_all(bench, ["/reset", "question"])
    await eventually(lambda: bench.requests("POST", "/callback"))
    gate.set()
    await bench.hears("last")

    assert bench.host.texts == ["missed", "/reset", "question", "last"]


async def test_a_servers_outage_is_caught_up(bench):
    gateway, server = bench.discord.gateway, bench.room.server
    await away(bench)
    await bench.start()
    before = await bench.hears("before")

    gateway.dispatch("GUILD_DELETE", {"id": server.id, "unavailable": True})
    id = bench.discord.new_id()
    bench.room.messages[id] = bench.room.messages[before.id] | {"id": id, "content": "meanwhile"}
    gateway.dispatch("GUILD_CREATE", server.json() | {"unavailable": False})

    await eventually(lambda: "meanwhile" in bench.host.texts)


async def test_a_strangers_missed_direct_message_is_read_when_they_write_again(bench):
    await away(bench)
    await post_all(bench, ["anyone there?"], bench.discord.private(bench.ben))
    await bench.start()

    await bench.hears("hello?", bench.discord.private(bench.ben))

    assert bench.host.texts == ["anyone there?", "hello?"]


async def test_catching_up_keeps_the_newest_and_skips_the_stale(bench, monkeypatch):
    monkeypatch.setattr(catchup, "MOST_MESSAGES", 3)
    await away(bench)
    await post_all(bench, "abcde")
    await bench.after(bench.start())
    await bench.stop()
    await post_all(bench, ["stale"])
    await asyncio.sleep(0.002)
    monkeypatch.setattr(catchup, "OLDEST", timedelta(0))
    await bench.start()
    await bench.hears("live")

    assert bench.host.texts == ["c", "d", "e", "live"]


@pytest.mark.parametrize("restart", [False, True])
async def test_a_live_message_does_not_move_the_bookmark_past_unread_history(bench, monkeypatch, restart):
    monkeypatch.setattr(catchup, "RETRY_SECONDS", 0.01)
    await away(bench)
    await post_all(bench, ["missed"])
    bench.discord.broken[HISTORY] = 503
    await bench.start()
    await bench.hears("live")
    assert bench.host.texts == ["live"]

    if restart:
        await bench.stop()
        bench.listen()
    bench.discord.broken.clear()

    await eventually(lambda: "missed" in bench.host.texts)


@pytest.mark.parametrize("live", [False, True])
async def test_a_message_that_cannot_be_read_is_skipped(bench, caplog, live):
    await away(bench)
    if live:
        await bench.start()
    odd = {"id": "1", "filename": "a", "size": 1, "url": "", "proxy_url": "", "content_type": 7}
    await bench.discord.post(bench.room, bench.ben, "odd", attachments=[odd])
    if not live:
        await bench.start()

    await bench.hears("next")

    assert set(bench.host.texts) == {"next"}
    assert "could not be read" in caplog.text


async def test_channels_with_nothing_new_cost_no_request(bench):
    await away(bench)
    await bench.start()
    await bench.hears("seen")
    await bench.stop()
    bench.discord.requests.clear()

    await bench.start()
    await bench.hears("elsewhere", bench.discord.private(bench.ben))

    assert bench.room.id not in [request.path["channel_id"] for request in bench.requests(*HISTORY)]


async def test_a_backlog_too_long_for_memory_is_read_from_history_instead(bench, monkeypatch):
    monkeypatch.setattr(session, "MOST_WAITING", 5)
    await away(bench)
    await bench.start()
    bench.host.writable.clear()
    flood = [str(number) for number in range(30)]
    await post_all(bench, flood)
    await bench.discord.post(bench.room, bench.ana, "/reset")
    await eventually(lambda: bench.requests("POST", "/callback"))

    bench.host.writable.set()
    await eventually(lambda: len(bench.host.texts) >= 31)

    assert [text for text in bench.host.texts if text != "/reset"] == flood
    assert len(bench.discord.gateway.identifies) == 3


async def test_the_doctor_checks_the_token_and_the_intent_without_the_gateway(bench):
    assert [finding.ok for finding in await bench.platform.diagnose()] == [True, True]

    bench.discord.gateway.message_content = False
    _, intent = await bench.platform.diagnose()
    (token,) = await bench.new_platform("wrong").diagnose()

    assert (intent.ok, token.ok) == (False, False)
    assert "Message Content Intent" in intent.detail
    assert "DISCORD_BOT_TOKEN" in token.detail
    assert bench.discord.gateway.identifies == []


async def test_the_invite_link_asks_for_six_permissions(bench):
    query = URL(await bench.platform.invite_link()).query

    assert dict(query) == {
        "client_id": bench.discord.bot.id,
        "scope": "bot applications.commands",
        "permissions": str(sum(1 << bit for bit in (10, 11, 15, 16, 35, 38))),
    }
