"""What a service's error means. They share no codes, so this goes by their words too."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Literal, Self

Kind = Literal["key", "quota", "outage", "too_long", "refused"]

_BAD_KEY = r"(invalid|incorrect|valid|expired).api.?key|api.?key.(not.valid|invalid|expired)"
_NO_CREDIT = r"insufficient.(quota|balance|credit)|arrearage|credit balance|billing.hard.limit"
_ECHOES = ("input", "flagged_input")
_TOO_LONG = (
    r"context.(length|size|window)|range of input length|input token count|too many tokens"
    r"|(prompt|input) is too long|maximum (model|prompt) length|request too large|exceeded model token limit"
)


class ServiceError(Exception):
    """One attempt failed. `status` is 0 if the service gave none."""

    def __init__(self, status: int, detail: str, retry_after: float = 0, silent: bool = False) -> None:
        super().__init__(detail)
        self.status = status
        self.retry_after = retry_after
        self.silent = silent  # The whole timeout passed.

    @classmethod
    def inside_response(cls, error: object) -> Self:
        """An error that came with HTTP 200, where its `code` may hold the real status."""
        fields = error if isinstance(error, dict) else {}
        code = str(fields.get("code"))
        otherwise = 400 if fields.get("type") == "invalid_request_error" else 0
        return cls(int(code) if re.fullmatch(r"[45]\d\d", code) else otherwise, described(error))

    def mentions(self, pattern: str) -> bool:
        return re.search(pattern, str(self), re.IGNORECASE) is not None

    @property
    def kind(self) -> Kind:
        if self.status == 402 or self.mentions(_NO_CREDIT):
            return "quota"
        if self.status == 413 or self.mentions(_TOO_LONG):
            return "too_long"
        if self.status == 403 and self.mentions("moderation|flagged"):
            return "refused"
        if self.status in (401, 403) or self.mentions(_BAD_KEY):
            return "key"
        return "outage" if self.status in (0, 408, 409, 429) or self.status >= 500 else "refused"


def described(error: object) -> str:
    """The words of an error body, in any of the shapes that services give it."""
    match error:
        case [inner, *_] | {"error": dict() as inner}:
            return described(inner)
        case dict():
            fields = ("message", "error", "detail", "metadata", "code", "type")
            return " | ".join(
                dict.fromkeys(str(_unquoted(error[name])) for name in fields if error.get(name))
            )
    return str(error)


def _unquoted(value: object) -> object:
    """Without the fields in which a service repeats what it was sent, since errors are logged."""
    match value:
        case dict():
            return {name: _unquoted(each) for name, each in value.items() if name not in _ECHOES}
        case list():
            return [_unquoted(each) for each in value]
    return value


def retry_after(headers: Mapping[str, str]) -> float:
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    date = parsedate_tz(value)
    return mktime_tz(date) - time.time() if date else 0
