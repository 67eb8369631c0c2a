"""What the providers for China have in common."""

import re

from core.language import catalogue
from core.refusal import RefusalError

HAN = re.compile(r"[\u3400-\u9fff]")


def require_chinese(place: str) -> None:
    if not HAN.search(place):
        raise RefusalError("weather.only_china")


def conditions(*phrases: object) -> tuple[str, ...]:
    """The catalogue's names for a phrase such as 多云转小雨, so that it can be put in any language."""
    names = {
        words: key.removeprefix("conditions.")
        for key, words in catalogue("zh").items()
        if key.startswith("conditions.")
    }
    parts = (part for phrase in phrases if phrase for part in str(phrase).split("转"))
    return tuple(names.get(part, part) for part in parts)


def figure(value: object) -> float | None:
    """They send numbers as text, and "", "-" or [] for one that they lack."""
    found = re.search(r"-?\d+(\.\d+)?", str(value))
    return float(found[0]) if found else None
