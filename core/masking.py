"""Hiding keys, tokens and card numbers in text that is kept."""

import re

MASK = "[hidden]"

_SECRET = re.compile(
    r"""
    -----BEGIN\ [A-Z ]*PRIVATE\ KEY-----[\s\S]*?(?:-----END\ [A-Z ]*PRIVATE\ KEY-----|\Z)
    | (?<![\w-])(?:
        (?:sk|pk|rk|gsk|hf|ghp|gho|ghs|ghu|github_pat|glpat|xox[a-z]|tvly|xai)[-_][\w-]{16,}
        | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,}
        | (?:bot)?\d{6,12}:[\w-]{30,}                   # Telegram, also as its URLs have it
        | (?:eyJ[\w-]{8,}|[MNO][\w-]{22,27})\.[\w-]{6,}\.[\w-]{16,}  # JWT, Discord
    )
    | (?<=://)[^\s/:@]*+:[^\s/@]++(?=@)                 # A password in a URL
    """,
    re.VERBOSE | re.ASCII,
)
_LABELLED = re.compile(
    r"((?:bearer|(?:api|access|secret)[ _-]?key|[?&]key|token|secret|密钥|令牌)"
    r"(?:\s+is\s|[\s\"':=：是为]){1,5})"
    r"(?=[\w+/.-]*\d)[\w+/.=-]{16,}",
    re.IGNORECASE | re.ASCII,
)
# 14 to 16 digits, or 19 from a 2 to a 6. Discord's ids that start so have 17 or 18.
_CARD = re.compile(
    r"(?<!\d)(?<!\d\.)(?:[2-6２-６]\d{3}(?:[ 　-]?\d{4}){3}(?:\d{3})?|3\d{3}[ -]?\d{6}[ -]?\d{4,5})(?!\d)"
)


def mask(text: str) -> str:
    text = _LABELLED.sub(rf"\1{MASK}", _SECRET.sub(MASK, text))
    return _CARD.sub(lambda number: MASK if _passes_luhn(number[0]) else number[0], text)


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
