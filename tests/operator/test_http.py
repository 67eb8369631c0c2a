import socket

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.http import serving
from tests.standins.server import eventually


@pytest.fixture
def extra_env(port):
    return {"KIBITZ_HTTP_PORT": str(port)}


@pytest.fixture
async def client(port):
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as client:
        yield client


@pytest.fixture
async def endpoints(bot):
    async with serving(bot.agent, bot.settings):
        yield


async def health(client):
    async with client.get("/health") as response:
        return response.status, await response.json()


@pytest.mark.usefixtures("endpoints")
async def test_health_follows_the_last_contact_and_not_the_process(bot, client, platform_name):
    await bot.settled()
    assert (await health(client))[0] == 200

    bot.agent.platforms[platform_name].health.last_contact -= 600
    status, state = await health(client)
    assert (status, state[platform_name]["problem"]) == (503, "It has gone silent.")


@pytest.mark.only("telegram")
@pytest.mark.usefixtures("endpoints")
async def test_health_names_an_outage(bot, service, private, client):
    service.fail(10**6, 502, methods=["getUpdates"])
    await private.ana.says("/help")
    await eventually(lambda: not bot.agent.platforms["telegram"].health.connected)

    status, state = await health(client)
    assert status == 503
    assert "Telegram cannot be reached" in state["telegram"]["problem"]


@pytest.mark.only("telegram")
@pytest.mark.usefixtures("endpoints")
async def test_health_names_a_full_disk(bot, private, client):
    await bot.query("PRAGMA max_page_count=1")
    filling = bot.agent.spawn(bot.agent.store.insist(lambda db: db["big"].insert({"text": "x" * 10**6})))
    await eventually(lambda: bot.agent.store.trouble)
    status, state = await health(client)
    assert (status, state["database"]["problem"]) == (503, "database or disk is full")

    await bot.query("PRAGMA max_page_count=1000000")
    await filling
    assert (await health(client))[0] == 200


@pytest.mark.only("telegram")
@pytest.mark.usefixtures("endpoints")
async def test_metrics_count_steps_and_name_no_chat_and_no_text(group, model, client):
    model.will_call("marmalade")
    model.will_say("I cannot.")
    await group.ana.asks("fetch the marmalade")

    async with client.get("/metrics") as response:
        families = list(text_string_to_metric_families(await response.text()))
    samples = {(each.name, *each.labels.values()): each.value for one in families for each in one.samples}
    assert samples["kibitz_step_seconds_count", "model", "stand-in"] == 2
    assert samples["kibitz_step_failures_total", "tool", "unknown"] == 1
    assert samples["kibitz_tokens_total",] > 0
    assert (samples["kibitz_up", "telegram"], samples["kibitz_waiting", "inbox"]) == (1, 0)
    assert "marmalade" not in str(samples.keys())
    assert group.room.id not in str(samples.keys())


async def test_the_webhook_takes_only_updates_with_its_secret(kibitz, telegram, model, client, port):
    async def post(text, secret):
        await telegram.post(room, ana, text)
        headers = {"X-Telegram-Bot-Api-Secret-Token": secret} if secret else {}
        async with client.post("/hook", json=telegram.updates[-1], headers=headers) as response:
            return response.status

    room = telegram.private(ana := telegram.user("Ana"))
    model.will_say("Hello.", when="genuine")
    async with kibitz.started(
        "run", KIBITZ_HTTP_PORT=port, KIBITZ_WEBHOOK_URL="https://example.org/hook"
    ) as bot:
        await telegram.connected()
        assert [await post("forged", secret) for secret in ("", "wrong", "错")] == [403] * 3
        assert await post("genuine", telegram.webhook["secret_token"]) == 200
        await eventually(lambda: room.shown)
        assert await bot.stop() == 0
    assert f"HTTP on 127.0.0.1:{port}" in bot.stderr
    assert not model.requests[0].holds("forged")


async def test_a_busy_port_is_a_wrong_setting(kibitz):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        bot = await kibitz.run("run", KIBITZ_HTTP_PORT=busy.getsockname()[1])
    assert bot.status == 78
    [line] = bot.stderr.splitlines()
    assert "KIBITZ_HTTP_PORT" in line
