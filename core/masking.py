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
    r"((?:bearer|(?:api|access|secret|(?<![a-z]))key|token|secret|[密秘]钥|令牌)"
    r"(?:\s+is\b|[\s\"'`“‘「:=：是为]){1,5})"
    r"(?=[\w+/.-]*\d)[\w+/.=-]{16,}",
    re.IGNORECASE | re.ASCII,
)
_GAP = "[ \u00a0\u3000-]?"
# 14 to 16 digits, or 19 from a 2 to a 6. Discord's ids that start so have 17 or 18.
_CARD = re.compile(
    rf"(?<!\d)(?<!\d\.)(?:[2-6２-６]\d{{3}}(?:{_GAP}\d{{4}}){{3}}(?P<tail>{_GAP}\d{{3}})?"
    rf"|3\d{{3}}{_GAP}\d{{6}}{_GAP}\d{{4,5}})(?!\d)"
)


def mask(text: str) -> str:
    text = _LABELLED.sub(rf"\1{MASK}", _SECRET.sub(MASK, text))
    return _CARD.sub(_masked_card, text)


def _masked_card(found: re.Match[str]) -> str:
    number, tail = found[0], found["tail"]
    if _passes_luhn(number):
        return MASK
    # Three digits that stand apart may be the card's security code instead of its end.
    is_card_and_code = tail and not tail.isdigit() and _passes_luhn(number.removesuffix(tail))
    return MASK if is_card_and_code else number


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
