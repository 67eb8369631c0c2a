"""The record of one step of a turn, which logs, metrics and `/why` all read."""

from dataclasses import dataclass
from typing import Literal

from core.markdown import shorten
from core.masking import mask

BRIEF = 200


@dataclass(frozen=True, slots=True)
class Step:
    kind: Literal["knowledge", "model", "tool"]
    name: str
    seconds: float
    arguments: str = ""
    result: str = ""
    tokens: int = 0
    failed: bool = False


def brief(text: str) -> str:
    # Masked first: a key that was cut in two would no longer be recognised.
    return shorten(mask(text[: BRIEF * 10]), BRIEF)
