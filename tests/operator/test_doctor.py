import json

import pytest
from aiohttp import web

from tests.standins.server import serve


@pytest.fixture
async def kibitz(kibitz):
    """With an embeddings service, which spares most of these tests the local model's start."""

    async def embed(request):
        return web.json_response({"data": [{"index": 0, "embedding": [0.6, 0.8]}]})

    app = web.Application()
    app.router.add_post("/embeddings", embed)
    async with serve(app) as url:
        kibitz.env["KIBITZ_EMBEDDING_URL"] = url
        yield kibitz


def uses_the_tool(model):
    model.will_call("get_weather", city="Paris")
    model.will_say("It is sunny.", when="Sunny")


def failures(doctor):
    assert doctor.status == 1
    assert "Traceback" not in doctor.output
    return dict(line[6:].split(": ", 1) for line in doctor.stdout.splitlines() if line.startswith("FAIL"))


async def test_a_sound_installation_passes_and_its_bot_is_not_disturbed(kibitz, telegram, discord, model):
    uses_the_tool(model)
    async with kibitz.started("run") as bot:
        await telegram.connected()
        polls = len(telegram.calls("getUpdates"))
        doctor = await kibitz.run("doctor", KIBITZ_EMBEDDING_URL="", KIBITZ_TIMEZOME="UTC", **discord.env)

    assert doctor.status == 0, doctor.output
    for line in ("@kibitz_bot", "Content intent: on", "calls tools", "384 dimensions", "is sound", "MB free"):
        assert line in doctor.stdout
    assert "Did you mean KIBITZ_TIMEZONE?" in doctor.stdout
    assert len(telegram.calls("getUpdates")) == polls
    assert "WARNING" not in bot.stderr
    assert not discord.gateway.identifies


async def test_each_failure_names_its_fix(kibitz, telegram, discord, model, tmp_path):
    telegram.privacy_mode, telegram.webhook = True, {"url": "https://example.org/other"}
    discord.gateway.message_content = False
    model.will_fail(401, f"Incorrect API key {model.env['OPENAI_API_KEY']}")
    kibitz.database.parent.mkdir()
    kibitz.database.write_text("a shopping list\n" * 100)
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"gone": {"command": "./gone"}}}))

    doctor = await kibitz.run(
        "doctor",
        KIBITZ_MCP_CONFIG=config,
        KIBITZ_CACHE_DIR=config / "cache",
        KIBITZ_EMBEDDING_URL=model.url,
        **discord.env,
    )
    fixes = {
        "Telegram privacy mode": "/setprivacy",
        "Telegram updates": "deleteWebhook",
        "Discord Message Content intent": "Privileged Gateway Intents",
        "Model stand-in": "OPENAI_API_KEY",
        "Cache folder": "KIBITZ_CACHE_DIR",
        "Database": "kibitz restore",
        "Embeddings": "KIBITZ_EMBEDDING_URL",
        "MCP server gone": "KIBITZ_MCP_CONFIG",
    }
    found = failures(doctor)
    assert found.keys() == fixes.keys()
    assert [subject for subject, fix in fixes.items() if fix not in found[subject]] == []
    assert model.env["OPENAI_API_KEY"] not in doctor.output


async def test_it_finds_a_bot_that_polls_from_elsewhere(kibitz, telegram, model, tmp_path):
    uses_the_tool(model)
    async with kibitz.started("run", KIBITZ_DATA_DIR=tmp_path / "elsewhere"):
        await telegram.connected()
        assert "Another program" in failures(await kibitz.run("doctor"))["Telegram updates"]


async def test_a_working_fallback_does_not_hide_a_model_that_calls_no_tool(kibitz, model):
    model.will_say("It is probably sunny.")
    uses_the_tool(model)
    doctor = await kibitz.run("doctor", KIBITZ_FALLBACK_MODEL="spare", TELEGRAM_BOT_TOKEN="")

    found = failures(doctor)
    assert "did not call a tool" in found["Model stand-in"]
    assert "kibitz setup" in found["Platforms"]
    assert "ok    Model spare" in doctor.stdout


async def test_a_wrong_setting_is_a_failure_like_any_other(kibitz):
    assert "KIBITZ_TIMEZONE" in failures(await kibitz.run("doctor", KIBITZ_TIMEZONE="Mars"))["Settings"]
