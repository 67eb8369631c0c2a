"""Everything that the agent can be told. The field `foo_bar` is the variable KIBITZ_FOO_BAR."""

import os
import re
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, field_validator

from core import language
from core.mcp.settings import McpSettings
from core.model.settings import ModelSettings
from core.timezones import zone_named
from core.weather.settings import WeatherSettings
from core.websearch.settings import SearchSettings
from knowledge.settings import KnowledgeSettings


def expanded(path: Path) -> Path:
    """No shell reads `.env`, so `~` and `$HOME` arrive as they were written."""
    return Path(os.path.expandvars(path)).expanduser().absolute()


class GeneralSettings(BaseModel):
    data_dir: Path = Field(Path("~/.local/share/kibitz"), description="The database and its backups.")
    cache_dir: Path = Field(Path("~/.cache/kibitz"), description="Files that can be rebuilt, such as models.")
    allow: str = Field("", description="Ids of chats and people admitted without approval; `*` admits all.")
    language: str = Field("en", description="For fixed messages, when nothing tells a person's own language.")
    timezone: str = Field("UTC", description="For chats and people that have set no time zone.")
    keep_days: int = Field(30, ge=1, description="Days for which overheard messages are kept.")

    @field_validator("data_dir", "cache_dir")
    @classmethod
    def _from_home(cls, path: Path) -> Path:
        return expanded(path)

    @field_validator("language")
    @classmethod
    def _has_a_catalogue(cls, tag: str) -> str:
        if found := language.supported(tag):
            return found
        raise ValueError(f"use one of {', '.join(language.languages())}")

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        if found := zone_named(name):
            return found
        raise ValueError("use a name such as Europe/Berlin or Asia/Shanghai")

    @property
    def database(self) -> Path:
        return self.data_dir / "kibitz.db"


class LimitSettings(BaseModel):
    rate_limit: bool = Field(True, description="`off` lifts all quotas, budgets and self-imposed pacing.")
    questions_per_minute: int = Field(10, ge=1, description="Questions that one member may ask in a minute.")
    commands_per_minute: int = Field(30, ge=1, description="Commands that one member may send in a minute.")
    member_daily_tokens: int = Field(200_000, ge=0, description="Tokens a day for one member.")
    chat_daily_tokens: int = Field(600_000, ge=0, description="Tokens a day for one group or server.")
    daily_tokens: int = Field(2_000_000, ge=0, description="Tokens a day for everyone together.")
    turn_steps: int = Field(16, ge=1, description="Model calls in one turn, its delegates' included.")
    turn_tokens: int = Field(80_000, ge=1, description="Tokens after which a turn must answer.")
    turn_seconds: float = Field(180, gt=0, description="Seconds after which a turn must answer.")
    stale_minutes: float = Field(60, gt=0, description="The age at which a question is too old to answer.")
    input_price: float = Field(0, ge=0, description="The price of a million prompt tokens, for `/stats`.")
    output_price: float = Field(0, ge=0, description="The price of a million output tokens, for `/stats`.")

    @field_validator("member_daily_tokens", "chat_daily_tokens", "daily_tokens", "turn_tokens", mode="before")
    @classmethod
    def _with_thousands(cls, count: object) -> object:
        """Tokens are whole, so 200.000 means what 200,000 does, and not 200."""
        if isinstance(count, str) and re.fullmatch(r"\d{1,3}([,，. ]\d{3})+", count):
            return re.sub(r"\D", "", count)
        return count


class AgentSettings(
    GeneralSettings,
    ModelSettings,
    LimitSettings,
    KnowledgeSettings,
    WeatherSettings,
    SearchSettings,
    McpSettings,
):
    model_config = ConfigDict(defer_build=True)  # Only the program's subclass is ever validated.
