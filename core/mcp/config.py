"""The `{"mcpServers": {...}}` file that most MCP clients share."""

import json
import os
import re
from pathlib import Path
from typing import Any, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator

from core.errors import ConfigurationError
from core.masking import MASK

_SECRET_ARGUMENT = re.compile(
    r"(?:key|token|secret|password|bearer)[=: ]+(\S+)|://[^/\s:]*:(\S+)@", re.IGNORECASE
)


class ServerConfig(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    type: str = ""

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give either "command" or "url"')
        if self.url and not re.match(r"https?://[^/\s]", self.url, re.IGNORECASE):
            raise ValueError('"url" must start with http:// or https://')
        if self.type.lower() == "sse":
            raise ValueError("the old SSE transport is not supported; use its streamable HTTP address")
        return self

    def masked(self, text: str) -> str:
        """`text` without anything from this entry that may be a secret."""
        values = [*self.env.values(), *self.headers.values(), *re.split("[/?&=:@]", self.url)[3:]]
        values += (found[1] or found[2] for found in _SECRET_ARGUMENT.finditer(" ".join(self.args)))
        for secret in sorted(re.findall(r"\S{8,}", " ".join(values)), key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text


def read_config(file: str) -> dict[str, ServerConfig]:
    path = Path(file).expanduser()

    def problem(cause: str) -> ConfigurationError:
        return ConfigurationError(f"KIBITZ_MCP_CONFIG: {path}: {cause}.")

    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise problem(f"{error.strerror}. Correct the path, or unset it") from None
    except ValueError as error:
        raise problem(f"this is not JSON ({error})") from None
    entries = document.get("mcpServers") if isinstance(document, dict) else None
    if not isinstance(entries, dict):
        raise problem('it must look like {"mcpServers": {"NAME": {"command": "..."}}}')
    servers = {}
    for name, entry in entries.items():
        if isinstance(entry, dict) and entry.get("disabled") is True:
            continue
        try:
            servers[name] = ServerConfig.model_validate(_expanded(entry))
        except KeyError as error:
            raise problem(f'server "{name}" needs {error.args[0]}, which is not in the environment') from None
        except ValidationError as error:
            first = error.errors()[0]
            cause = [*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")]
            raise problem(f'server "{name}": {": ".join(cause)}') from None
    return servers


def _expanded(value: Any) -> Any:
    """With each ${NAME} taken from the environment, so that the file need hold no secret."""
    match value:
        case str():
            return re.sub(r"\$\{(?:env:)?(\w+)\}", lambda found: os.environ[found[1]], value)
        case list():
            return [_expanded(each) for each in value]
        case dict():
            return {name: _expanded(each) for name, each in value.items()}
    return value
