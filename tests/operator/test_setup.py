import pytest
from dotenv import dotenv_values
from hypothesis import given
from hypothesis import strategies as st

from bot.env_file import EnvFile
from tests.process import Kibitz


@pytest.fixture
def kibitz(tmp_path, telegram, discord):
    addresses = {name: value for name, value in (telegram.env | discord.env).items() if name.endswith("URL")}
    return Kibitz(tmp_path, addresses)


@pytest.fixture
def env_file(tmp_path):
    return tmp_path / ".env"


def lines(*answers):
    return "".join(f"{answer}\n" for answer in answers)


def uses_the_tool(model):
    model.will_call("get_weather", city="Paris")
    model.will_say("It is sunny.")


async def test_what_is_entered_is_checked_and_saved_and_starts_the_bot(
    kibitz, telegram, discord, model, env_file
):
    uses_the_tool(model)
    pasted = f' TELEGRAM_BOT_TOKEN="{telegram.token.replace(":", "：")}" '
    setup = await kibitz.run(
        "setup", typed=lines(pasted, f"Bot {discord.token}", "Other", model.url, "sk-sesame", "stand-in")
    )

    assert setup.status == 0, setup.output
    assert env_file.stat().st_mode & 0o777 == 0o600
    assert (model.requests[0].key, dotenv_values(env_file)["OPENAI_API_KEY"]) == ("sk-sesame", "sk-sesame")
    assert "https://discord.com/oauth2/authorize?client_id=" in setup.stdout
    assert [each for each in (telegram.token, discord.token, "sesame") if each in setup.output] == []
    assert not telegram.calls("getUpdates")
    async with kibitz.started("run") as bot:
        await bot.printed("started: Telegram and Discord, model stand-in")


async def test_a_rejected_token_is_asked_for_again(kibitz, telegram, env_file):
    typed = lines("1:wrong", "n", telegram.token, "wröng token", "n", "", "none")
    setup = await kibitz.run("setup", typed=typed)

    assert "Telegram rejected" in setup.stdout
    assert "FAIL  Discord token" in setup.stdout
    assert dotenv_values(env_file) == {"TELEGRAM_BOT_TOKEN": telegram.token}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_it_mends_an_invalid_file_and_keeps_its_other_lines(
    kibitz, telegram, model, env_file, encoding
):
    kept = (
        f"# 我的设置\nexport TELEGRAM_BOT_TOKEN='{telegram.token}'\n\nnot a setting\nKIBITZ_ALLOW=1,2 # us\n"
    )
    env_file.write_text(f"{kept}\nKIBITZ_PROVIDER=nonsense\nOPENAI_API_KEY=old-key", encoding, newline="\r\n")
    uses_the_tool(model)
    setup = await kibitz.run("setup", typed=lines("", "", "other", model.url, "", "stand-in"))

    assert setup.status == 0, setup.output
    assert env_file.read_text() == (
        f"{kept}\nKIBITZ_PROVIDER=\nOPENAI_API_KEY=\nOPENAI_BASE_URL={model.url}\nKIBITZ_MODEL=stand-in\n"
    )
    assert model.requests[0].key != "old-key"
    assert "Line 4 of .env is not NAME=value" in setup.stdout


async def test_a_fault_in_another_setting_is_named_after_saving(kibitz, telegram, env_file):
    env_file.write_text("KIBITZ_TIMEZONE=Mars\n")
    setup = await kibitz.run("setup", typed=lines(telegram.token, "", ""))

    assert "KIBITZ_TIMEZONE is wrong" in setup.stderr
    assert dotenv_values(env_file) == {"KIBITZ_TIMEZONE": "Mars", "TELEGRAM_BOT_TOKEN": telegram.token}


async def test_giving_up_halfway_changes_nothing(kibitz, telegram, env_file):
    env_file.write_text("KIBITZ_ALLOW=1\n")
    assert (await kibitz.run("setup", typed=lines(telegram.token))).status == 1
    assert env_file.read_text() == "KIBITZ_ALLOW=1\n"


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126), min_size=1))
def test_any_key_is_read_back_as_it_was_saved(tmp_path_factory, key):
    path = tmp_path_factory.mktemp("env") / ".env"
    EnvFile(path).save({"KEY": key, "NEXT": "a b"})
    assert dotenv_values(path, interpolate=False) == {"KEY": key, "NEXT": "a b"}
