"""Polling, the webhook, and finding out why no updates come."""

import asyncio
import json
import logging
import traceback

import pytest
from aiohttp import web

from adapters.telegram import listener
from adapters.telegram.platform import TelegramPlatform, Webhook
from core.errors import ConfigurationError
from core.language import catalogue
from core.platform import (
    PlatformError,
)
from tests.adapters.telegram.driving import WEBHOOK, RecordingHost, closing, listening, opened, say
from tests.standins.server import eventually, serve

# Staying alive


async def test_an_update_is_confirmed_only_once_it_is_stored(telegram, platform, host, group, ana):
    await telegram.post(group, ana, "hi")
    host.disk.clear()
    async with listening(platform, host):
        await eventually(lambda: host.events)
    assert len(telegram.pending) == 1

    host.disk.set()
    async with listening(platform, host):
        await eventually(lambda: not telegram.pending)
    assert host.events == [host.events[0]] * 2


async def test_a_malformed_update_does_not_block_the_rest(telegram, group, ana, heard):
    telegram.inject(message={"text": "no chat"})
    telegram.inject(callback_query=7)
    for number in range(250):
        telegram.post_now(group, ana, str(number))
    assert [message.text for message in await heard()] == list(map(str, range(250)))


async def test_update_ids_may_start_afresh_after_a_quiet_time(telegram, group, ana, heard, monkeypatch):
    monkeypatch.setattr(listener, "POLL_SECONDS", 0.05)
    await telegram.post(group, ana, "before")
    await heard()
    await eventually(lambda: "offset" not in telegram.calls("getUpdates")[-1])
    telegram.restart_ids()
    await telegram.post(group, ana, "after")
    assert [message.text for message in await heard()] == ["after"]


async def test_a_hanging_poll_times_out_and_health_says_so(telegram, group, ana, heard, monkeypatch, caplog):
    await telegram.connected()
    monkeypatch.setattr(listener, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(listener, "GRACE_SECONDS", 0.2)
    telegram.hang_next_poll()
    await eventually(lambda: "cannot be reached (Timed out)" in caplog.text)
    await telegram.post(group, ana, "still there?")
    assert [message.text for message in await heard()] == ["still there?"]


async def test_it_keeps_trying_while_telegram_is_down_at_the_start(telegram, platform, host):
    telegram.fail(3, 502, methods=["getMe"])
    async with listening(platform, host):
        await eventually(lambda: "cannot be reached" in platform.health.problem)
        assert not platform.health.last_contact
        await eventually(lambda: platform.health.connected)
        assert (platform.health.problem, platform.health.last_contact > 0) == ("", True)
    assert not platform.health.connected


async def test_a_second_poller_is_named(telegram, platform, heard):
    await telegram.connected()
    async with opened(telegram) as rival, listening(rival, RecordingHost()):
        await eventually(lambda: "is polling Telegram with this token" in platform.health.problem)


@pytest.mark.parametrize("token", ["4242:wrong-secret", "4242:wrong secret\n/？"])
async def test_a_rejected_token_is_named_but_never_shown(telegram, host, caplog, token):
    caplog.set_level(logging.DEBUG)
    async with opened(telegram, token=token) as platform:
        with pytest.raises(ConfigurationError, match="TELEGRAM_BOT_TOKEN") as failure:
            await platform.listen(host)
    assert "wrong" not in caplog.text + "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize("status", [200, 400, 502])
@pytest.mark.parametrize("body", ["<h1>No route to PATH</h1>", '{"ok": true, "result": true}', "[]"])
async def test_odd_answers_are_platform_errors_without_the_token(group, host, caplog, status, body):
    async def answer(request):
        return web.Response(text=body.replace("PATH", request.path), status=status)

    caplog.set_level(logging.DEBUG)
    app = web.Application()
    app.router.add_post("/{path:.*}", answer)
    async with (
        serve(app) as url,
        closing(TelegramPlatform("1:hush", url)) as platform,
        listening(platform, host),
    ):
        with pytest.raises(PlatformError) as failure:
            await say(platform, group, "hi")
        problem = await eventually(lambda: platform.health.problem)
    assert "hush" not in caplog.text + problem + "".join(traceback.format_exception(failure.value))


# Privacy mode


async def test_privacy_mode_is_logged_once_and_warned_of_until_it_is_off(telegram, platform, host, caplog):
    telegram.privacy_mode = True
    async with listening(platform, host):
        await eventually(lambda: len(telegram.calls("getMe")) > 2)
        [warning] = platform.health.warnings
        assert "/setprivacy" in catalogue("en")[warning]
        telegram.privacy_mode = False
        await eventually(lambda: not platform.health.warnings)
    assert caplog.text.count("/setprivacy") == 1


async def test_privacy_mode_is_no_trouble_where_the_bot_is_an_admin(telegram, platform, host, group, ana):
    telegram.privacy_mode = True
    telegram.promote_bot(group, ana)
    telegram.pending.clear()
    async with listening(platform, host):
        await eventually(lambda: platform.health.warnings)
        await telegram.post(group, ana, "@kibitz_bot hi")
        await eventually(lambda: not platform.health.warnings)
        await telegram.add_bot(other := telegram.group("Other"), ana)
        await eventually(lambda: platform.health.warnings)
        telegram.promote_bot(other, ana)
        await eventually(lambda: not platform.health.warnings)


# Webhook


async def test_a_webhook_request_needs_the_secret_and_waits_for_the_disk(telegram, host, group, ana):
    await telegram.post(group, ana, "hi")
    body = json.dumps(telegram.updates[0]).encode()
    async with opened(telegram, WEBHOOK) as platform, listening(platform, host):
        await telegram.connected()
        assert [await platform.deliver(secret, body) for secret in ("", "S3CRET", "密")] == [False] * 3
        assert await platform.deliver("s3cret", b"\xff not json")
        assert host.events == []

        host.disk.clear()
        delivery = asyncio.create_task(platform.deliver("s3cret", body))
        await eventually(lambda: host.events)
        assert not delivery.done()
        host.disk.set()
        assert await delivery
    assert (telegram.webhook["secret_token"], telegram.calls("getUpdates")) == ("s3cret", [])


async def test_health_says_when_telegram_cannot_reach_the_webhook(telegram, host, group, ana):
    async with opened(telegram, WEBHOOK) as platform, listening(platform, host):
        await eventually(lambda: platform.health.connected)
        telegram.webhook_error = "Connection refused"
        await telegram.post(group, ana, "hi")
        await eventually(lambda: "Connection refused" in platform.health.problem)
        assert not platform.health.connected


async def test_a_refused_webhook_address_names_its_setting(telegram, host):
    async with opened(telegram, Webhook("http://bot.example", "s3cret")) as platform:
        with pytest.raises(ConfigurationError, match=r"KIBITZ_WEBHOOK_URL.*HTTPS"):
            await platform.listen(host)


async def test_polling_removes_its_own_old_webhook_but_nobody_elses(telegram, platform, host):
    async with opened(telegram, WEBHOOK) as earlier, listening(earlier, host):
        await telegram.connected()
    async with listening(platform, RecordingHost()):
        await eventually(lambda: "another webhook" in platform.health.problem)
    assert telegram.webhook
    async with listening(platform, host):
        await eventually(lambda: platform.health.connected)
    assert not telegram.webhook


# Diagnosis


async def test_a_sound_setup_names_the_bot_and_consumes_nothing(telegram, platform, group, ana):
    await telegram.post(group, ana, "hi")
    findings = await platform.diagnose()
    assert [finding.ok for finding in findings] == [True] * 3
    assert "@kibitz_bot" in findings[0].detail
    assert len(telegram.pending) == 1


async def test_diagnosis_names_each_fault(telegram, platform, host):
    async def faults(platform):
        return " ".join(finding.detail for finding in await platform.diagnose() if not finding.ok)

    async with opened(telegram, token="1:wrong") as other:
        assert "TELEGRAM_BOT_TOKEN" in await faults(other)
    async with opened(telegram) as rival, listening(rival, host):
        await telegram.connected()
        assert "is polling" in await faults(platform)
    telegram.privacy_mode, telegram.webhook = True, {"url": "https://other.example"}
    assert "/setprivacy" in await faults(platform)
    assert "deleteWebhook" in await faults(platform)
