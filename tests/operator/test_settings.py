"""Settings as people write them: read rightly, or refused with the fix, but never skipped."""

from pathlib import Path

import pytest

from bot.settings import environment, load_settings
from core.errors import ConfigurationError


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / ".env"


@pytest.mark.parametrize(
    "line",
    [
        "KIBITZ_DAILY_TOKENS＝5000",
        "KIBITZ_DAILY_TOKENS: 5000",
        "set KIBITZ_DAILY_TOKENS=5000",
        'OPENAI_API_KEY="5000\nKIBITZ_LANGUAGE="zh"',
        "5000:a-token-on-a-line-of-its-own",
    ],
)
def test_a_line_that_cannot_be_read_is_named_but_not_quoted(env_file, line):
    env_file.write_text(f"# 设置\nTELEGRAM_BOT_TOKEN=\n\n\n{line}\n", "utf-8-sig", newline="\r\n")
    with pytest.raises(ConfigurationError, match=r"Line 5 of \.env is not NAME=value") as refusal:
        environment()
    assert "5000" not in str(refusal.value)


def test_comments_exports_and_quotes_are_read(env_file):
    env_file.write_text("# 设置\n\nexport kibitz_turn_steps = '7'  # few\nKIBITZ_KEEP_DAYS= # later\n\n")
    settings = load_settings()
    assert (settings.turn_steps, settings.keep_days) == (7, 30)


@pytest.mark.parametrize("written", ["200000", "200,000", "200.000", "200 000", "200_000"])
def test_a_budget_may_have_separators(written):
    assert load_settings({"KIBITZ_DAILY_TOKENS": written}).daily_tokens == 200_000


@pytest.mark.parametrize("home", ["~", "$HOME", "${HOME}"])
def test_a_folder_may_start_from_home(home):
    assert load_settings({"KIBITZ_DATA_DIR": f"{home}/bot"}).data_dir == Path.home() / "bot"


@pytest.mark.parametrize("name", ["TELEGRAM_API_URL", "DISCORD_API_URL", "DISCORD_GATEWAY_URL"])
def test_an_address_without_its_scheme_is_a_wrong_setting_and_no_outage(name):
    with pytest.raises(ConfigurationError, match=f"{name} is wrong: write the whole address"):
        load_settings({name: "127.0.0.1:8081"})


async def test_a_misspelt_setting_is_pointed_out_at_the_start(kibitz):
    async with kibitz.started("run", KIBITZ_DAILY_TOKEN="5000") as bot:
        await bot.printed("Did you mean KIBITZ_DAILY_TOKENS?")


@pytest.mark.parametrize("command", ["run", "chat", "setup", "doctor"])
async def test_a_socks_proxy_gets_one_line(kibitz, telegram, command):
    process = await kibitz.run(command, all_proxy=telegram.url.replace("http", "socks5"))
    [line] = process.output.splitlines()
    assert "all_proxy is a SOCKS proxy" in line
    assert process.status != 0
