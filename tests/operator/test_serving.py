import asyncio
import socket
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from bot.systemd import Supervisor
from core.store import Store, connect
from tests.standins.server import eventually

QUESTION, ANSWER = "where is the marmalade?", "Behind the quinces."
WRONG_TOKEN = "4242:not-the-token"


async def converse(service, model):
    ana = service.user("Ana")
    room = service.private(ana)
    model.will_say(ANSWER)
    await service.connected()
    await service.post(room, ana, QUESTION)
    await eventually(lambda: room.shown and ANSWER in room.shown[-1].text)


@pytest.fixture
def systemd():
    """The socket that a service reports to. Its path must be short."""
    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(Path(folder, "notify")))
        listener.setblocking(False)
        yield listener


async def heard(systemd):
    return (await asyncio.wait_for(asyncio.get_running_loop().sock_recv(systemd, 100), 30)).decode()


@pytest.mark.parametrize("level", ["info", "debug"])
async def test_the_log_holds_no_secret_and_by_default_no_message(kibitz, telegram, discord, model, level):
    async with kibitz.started("run", KIBITZ_LOG_LEVEL=level, **discord.env) as bot:
        await converse(telegram, model)
        await converse(discord, model)
        assert await bot.stop() == 0

    assert "started: Telegram and Discord, model stand-in, data in" in bot.stderr
    private = [telegram.token.partition(":")[2], discord.token, model.env["OPENAI_API_KEY"]]
    private += ["marmalade", "quinces"] if level == "info" else []
    assert [each for each in private if each in bot.output] == []
    assert "Traceback" not in bot.stderr


@pytest.mark.parametrize("level", ["error", "debug"])
async def test_a_rejected_token_ends_it_with_one_line_and_is_not_shown(kibitz, level):
    bot = await kibitz.run("run", TELEGRAM_BOT_TOKEN=WRONG_TOKEN, KIBITZ_LOG_LEVEL=level)

    assert bot.status == 78
    assert bot.stderr.splitlines()[-1].startswith("kibitz: Telegram rejected TELEGRAM_BOT_TOKEN.")
    assert level == "debug" or len(bot.stderr.splitlines()) == 1
    assert "not-the-token" not in bot.output


@pytest.mark.parametrize("level", ["info", "debug"])
async def test_an_uncaught_error_shows_where_it_was_and_no_secret(kibitz, telegram, tmp_path, level):
    (plugins := tmp_path / "plugins").mkdir()
    (plugins / "crash.py").write_text(
        "import os, threading\n"
        "class Crash(BaseException): pass\n"
        "def crash():\n"
        "    raise Crash(*map(os.getenv, ['SAID', 'OPENAI_API_KEY', 'TELEGRAM_BOT_TOKEN']))\n"
        "thread = threading.Thread(target=crash); thread.start(); thread.join()\n"
        "crash()\n"
    )
    bot = await kibitz.run(
        "run", KIBITZ_PLUGINS_DIR=plugins, KIBITZ_LOG_LEVEL=level, OPENAI_API_KEY="opensesame", SAID=QUESTION
    )

    assert bot.status == 1
    assert bot.stderr.count('crash.py", line 4') == 2
    assert "opensesame" not in bot.output
    assert telegram.token not in bot.output
    assert (QUESTION in bot.output) == (level == "debug")


async def test_the_log_hides_a_card_number_but_not_a_discord_id_that_looks_like_one(kibitz, tmp_path):
    (plugins := tmp_path / "plugins").mkdir()
    (plugins / "note.py").write_text(
        "import logging\nlogging.error('discord:411111111111111118 paid with 4111111111111111')\n"
    )
    bot = await kibitz.run("run", KIBITZ_PLUGINS_DIR=plugins, TELEGRAM_BOT_TOKEN=WRONG_TOKEN)

    assert "discord:411111111111111118 paid with [hidden]" in bot.stderr


async def test_telegram_goes_on_when_discords_intent_is_off(kibitz, telegram, discord, model):
    discord.gateway.message_content = False
    async with kibitz.started("run", **discord.env) as bot:
        await bot.printed("Message Content Intent")
        await converse(telegram, model)
        assert await bot.stop() == 0
    assert len(discord.gateway.identifies) == 1


async def test_discord_goes_on_when_telegram_rejects_its_token(kibitz, discord, model):
    async with kibitz.started("run", TELEGRAM_BOT_TOKEN=WRONG_TOKEN, **discord.env) as bot:
        await bot.printed("Telegram rejected")
        await converse(discord, model)


async def test_it_ends_when_the_last_platform_has_failed(kibitz, discord):
    discord.gateway.message_content = False
    bot = await kibitz.run("run", TELEGRAM_BOT_TOKEN=WRONG_TOKEN, **discord.env)

    assert bot.status == 78
    assert "TELEGRAM_BOT_TOKEN" in bot.stderr.splitlines()[-1]
    assert "Message Content Intent" in bot.stderr.splitlines()[-1]
    assert "Traceback" not in bot.stderr


async def test_a_second_process_on_the_same_data_is_refused(kibitz, telegram, model):
    async with kibitz.started("run"):
        await telegram.connected()
        second = await kibitz.run("run")
        assert second.status == 78
        assert "already running" in second.stderr
        await converse(telegram, model)


async def test_a_new_claim_code_makes_a_new_owner_while_the_bot_runs(kibitz, telegram):
    def owners():
        return [chat for (chat,) in kibitz.query("SELECT chat FROM chats WHERE access = 'owner'")]

    async def claim(name, process):
        user = telegram.user(name)
        await telegram.post(telegram.private(user), user, process.stdout[process.stdout.index("/claim") :])
        await eventually(lambda: owners() == [f"telegram:{user.id}"])

    async with kibitz.started("run") as bot:
        await bot.printed("/claim")
        await claim("Ana", bot)
        await claim("Ben", await kibitz.run("claim-code"))


async def test_systemd_hears_ready_alive_and_stopping_even_in_an_outage(kibitz, telegram, systemd):
    telegram.fail(10**6, 502, methods=["getMe"])
    async with kibitz.started("run", NOTIFY_SOCKET=systemd.getsockname(), WATCHDOG_USEC=200_000) as bot:
        assert await heard(systemd) == "READY=1"
        await bot.printed("Telegram cannot be reached")
        assert [await heard(systemd) for _ in range(3)] == ["WATCHDOG=1"] * 3
        assert await bot.stop() == 0
    while (state := await heard(systemd)) == "WATCHDOG=1":
        pass
    assert state == "STOPPING=1"


async def test_the_watchdog_is_silent_while_the_database_thread_is_stuck(systemd, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", systemd.getsockname())
    monkeypatch.setenv("WATCHDOG_USEC", "1000")
    store, gate = Store(connect(tmp_path / "db")), threading.Event()
    store.later(lambda db: gate.wait(30))
    pinging = asyncio.create_task(Supervisor().keep_alive(store))

    with pytest.raises(TimeoutError):
        await asyncio.wait_for(heard(systemd), 0.05)
    gate.set()
    assert await heard(systemd) == "WATCHDOG=1"
    pinging.cancel()
    await store.close()


async def test_without_a_port_nothing_loads_the_http_server(kibitz, telegram):
    async with kibitz.started("run", PYTHONPROFILEIMPORTTIME=1) as bot:
        await telegram.connected()
    assert "bot.systemd" in bot.stderr
    assert "prometheus_client" not in bot.stderr
    assert "aiohttp.web" not in bot.stderr
