"""Telegram counts in UTF-16 units. In widened text, a Python index is such a count."""

import re

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def widen(text: str) -> str:
    """Spell each character that takes two units as its surrogate pair."""
    return _ASTRAL.sub(lambda found: _pair(ord(found[0]) - 0x10000), text)


def narrow(units: str) -> str:
    return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _pair(code: int) -> str:
    return chr(0xD800 + (code >> 10)) + chr(0xDC00 + (code & 0x3FF))
