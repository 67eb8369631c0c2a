"""Reading the settings from the environment and `.env`, with one line for whatever is wrong."""

import io
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from dotenv.parser import Binding, parse_stream
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator

from core.errors import ConfigurationError
from core.settings import AgentSettings

ENV_FILE = Path(".env")


class PlatformSettings(BaseModel):
    telegram_token: SecretStr = Field(
        SecretStr(""), validation_alias="TELEGRAM_BOT_TOKEN", description="The token from @BotFather."
    )
    discord_token: SecretStr = Field(
        SecretStr(""),
        validation_alias="DISCORD_BOT_TOKEN",
        description="The token from the developer portal.",
    )
    telegram_api_url: str = Field(
        "https://api.telegram.org",
        validation_alias="TELEGRAM_API_URL",
        description="Another Bot API server: the root before `/bot<token>`.",
    )
    discord_api_url: str = Field("", validation_alias="DISCORD_API_URL", description="Another REST server.")
    discord_gateway_url: str = Field(
        "", validation_alias="DISCORD_GATEWAY_URL", description="Another gateway."
    )

    @field_validator("telegram_api_url", "discord_api_url", "discord_gateway_url")
    @classmethod
    def _has_a_scheme(cls, url: str) -> str:
        if url and not re.match(r"(http|ws)s?://\S", url, re.IGNORECASE):
            raise ValueError("write the whole address, with its https:// or wss://")
        return url


class ProgramSettings(BaseModel):
    plugins_dir: Path | None = Field(
        None, description="Python plugins; `plugins` in the data folder if unset."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="How much is logged.")
    http_port: int | None = Field(
        None, ge=1, le=65535, description="Serves /health, /metrics and the webhook."
    )
    http_host: str = Field("127.0.0.1", description="The address that the HTTP endpoints are bound to.")
    webhook_url: str = Field("", description="The public HTTPS address that Telegram sends updates to.")

    @field_validator("log_level", mode="before")
    @classmethod
    def _in_any_case(cls, level: str) -> str:
        return level.lower()


class Settings(PlatformSettings, AgentSettings, ProgramSettings):
    model_config = ConfigDict(validate_default=True, frozen=True)

    @property
    def secrets(self) -> list[str]:
        values = (value.get_secret_value() for _, value in self if isinstance(value, SecretStr))
        return list(filter(None, values))


def variable(field: str) -> str:
    return str(Settings.model_fields[field].validation_alias or f"KIBITZ_{field.upper()}")


def environment() -> dict[str, str]:
    """The environment over `.env`. An empty value counts as not set."""
    try:
        text = ENV_FILE.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, IsADirectoryError):  # `.env` is also a common name for a virtual environment.
        text = ""
    except (OSError, UnicodeError) as error:
        raise ConfigurationError(
            f"Cannot read .env ({error}): save it as UTF-8, readable by this user."
        ) from None
    lines = list(parse_stream(io.StringIO(text)))
    if problem := unreadable_line(lines):
        raise ConfigurationError(problem)
    pairs = [(line.key, line.value) for line in lines] + list(os.environ.items())
    return {name.upper(): value.strip() for name, value in pairs if name and value and value.strip()}


def unreadable_line(lines: Iterable[Binding]) -> str | None:
    """Skipping one would drop a budget or a token unnoticed. It may hold a secret, so it is not quoted."""
    for line in lines:
        if line.error or (line.key and line.value is None):
            source = line.original.string
            blank_lines_before = source.removesuffix(source.lstrip()).count("\n")
            return (
                f"Line {line.original.line + blank_lines_before} of .env is not NAME=value: "
                "check its = and its quotes, or start it with #."
            )
    return None


def misspelt(variables: Mapping[str, str]) -> dict[str, str]:
    """Advice for each variable that looks like one of kibitz's but is not."""
    known = [variable(field) for field in Settings.model_fields]
    advice = {}
    for name in sorted(variables):
        if name.startswith("KIBITZ_") and name not in known:
            from difflib import get_close_matches

            close = get_close_matches(name, known, 1, cutoff=0.75)
            hint = f"Did you mean {close[0]}?" if close else "docs/settings.md lists them."
            advice[name] = f"This is not one of kibitz's settings. {hint}"
    return advice


def refuse_socks_proxy() -> None:
    """httpx makes no client at all while one is set, even for addresses that would not go through it."""
    for name, value in os.environ.items():
        if name.upper() in ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY") and value.lower().startswith("socks"):
            raise ConfigurationError(
                f"{name} is a SOCKS proxy, which kibitz cannot use: unset it, or name an http:// proxy."
            )


def load_settings(variables: Mapping[str, str] | None = None) -> Settings:
    variables = environment() if variables is None else variables
    keys = {
        variable(name): str(field.validation_alias or name) for name, field in Settings.model_fields.items()
    }
    try:
        return Settings.model_validate(
            {key: variables[name] for name, key in keys.items() if name in variables}
        )
    except ValidationError as error:
        first = error.errors()[0]
        fix = first["msg"].removeprefix("Value error, ")
        name = next((name for name, key in keys.items() if (key,) == first["loc"][:1]), None)
        raise ConfigurationError(
            f"{name} is wrong: {fix[0].lower()}{fix[1:]}." if name and name not in fix else fix
        ) from None
