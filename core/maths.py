"""Reading and working out a sum as people type it. Nothing is handed to Python to run."""

import decimal
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction
from typing import NoReturn

from core.maths_numbers import (
    CONSTANTS,
    MOST_DIGITS,
    OF_ONE,
    OF_SEVERAL,
    Number,
    add,
    checked,
    factorial,
    power,
    written,
)
from core.refusal import RefusalError

LONGEST = 500
DEEPEST = 50

_SIGNS = str.maketrans("×✕·⋅∗÷⁄∕−–—。[]{}【】", "*****///---.()()()", "$€£¥`")
_WORDS = {
    r"math\.|^\s*=|(?:=|等于多少|是多少)?[\s?]*$": "",
    r"\*\*": "^",
    r"π": "pi",
    r"percent|per cent": "%",
    r"plus|加上?": "+",
    r"minus|减去?": "-",
    r"divided by|除以": "/",
    r"times|乘以?|(?<![a-z])(?<!(?<![\d.,])0)x(?![a-z])": "*",
    r"average|avg": "mean",
}
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12, "百": 2, "千": 3, "万": 4, "亿": 8}
_PRODUCTS: dict[str, Callable[[Number, Number], Number | int]] = {
    **dict.fromkeys(("*", "of", "的"), operator.mul),
    **dict.fromkeys(("%", "mod"), operator.mod),
    "/": operator.truediv,
    "//": operator.floordiv,
    "off": lambda share, price: price * (1 - share),
}
_PLAIN = r"\d+\.?\d*|\.\d+"
_GROUPED = r"[1-9]\d{0,2}(?:[, _'’]\d{3})+(?!\d)(?:\.\d+)?"
_INDIAN = r"[1-9]\d?(?:,\d\d)+,\d{3}(?!\d)(?:\.\d+)?"
_DECIMAL_COMMA = r"[1-9]\d{0,2}(?:[. ]\d{3})+,\d+|\d+,\d+"


def calculate(expression: str) -> str:
    """The result, such as "= 12" or "≈ 1.41421356237"."""
    if len(expression) > LONGEST:
        raise RefusalError("maths.too_long", most=LONGEST)
    try:
        return written(_Reader(_tidy(expression)).whole())
    except ZeroDivisionError:
        raise RefusalError("maths.by_zero") from None
    except (OverflowError, decimal.Overflow, decimal.Underflow):
        raise RefusalError("maths.out_of_range") from None
    except (ValueError, decimal.InvalidOperation):
        raise RefusalError("maths.undefined") from None


def _tidy(text: str) -> str:
    # Before normalising, which would turn 2² into 22 and 1½ into 11/2.
    text = re.sub(r"[⁻⁰¹²³⁴-⁹]+", r"^(\g<0>)", text)
    text = re.sub(r"(?:(\d+) ?)?([¼-¾⅐-⅞])", r"(0\1+\2)", text)
    text = " ".join(unicodedata.normalize("NFKC", text).lower().translate(_SIGNS).split())
    for pattern, sign in _WORDS.items():
        text = re.sub(pattern, sign, text)
    return text


class _Reader:
    """Recursive descent, working the value out as it goes."""

    def __init__(self, text: str) -> None:
        self._rest = text
        self._depth = 0
        self._in_list = False  # Between the brackets of a function whose arguments commas part.
        self._percent = False  # The last product was a lone percentage.

    def whole(self) -> Number:
        value = self._sum()
        if self._rest.strip():
            self._stumble()
        return value

    def _sum(self) -> Number:
        value = self._product()
        only_percentages = self._percent
        while sign := self._take(r"[+-]"):
            term = self._product()
            only_percentages &= self._percent
            if self._percent and not only_percentages:
                term *= value  # 80 + 15% is 92, as on a till.
            value = checked(add(value, term if sign == "+" else -term))
        return value

    def _product(self) -> Number:
        value, sign = self._signed(), ""
        while True:
            previous, sign = sign, self._take(r"//|[*/%的]|(?:off?|mod)(?![a-z])")
            if not sign and not self._sees(r"[(√a-z]"):
                self._percent &= not previous
                return value
            right = self._signed()
            if not sign and previous in ("/", "//"):
                raise RefusalError("maths.which_divisor")
            sign = sign or "*"
            value = checked(_PRODUCTS[sign](value, right))

    def _signed(self) -> Number:
        self._depth += 1
        if self._depth > DEEPEST:
            raise RefusalError("maths.too_deep")
        if sign := self._take(r"[-+√]"):
            value = self._signed()
            value = power(value, Fraction(1, 2)) if sign == "√" else -value if sign == "-" else value
        else:
            value = self._suffixed(self._atom())
            if self._take(r"\^"):
                value, self._percent = power(value, self._signed()), False
        self._depth -= 1
        return checked(value)

    def _suffixed(self, value: Number) -> Number:
        self._percent = False
        # A % with a number after it is a remainder, and 5!! is not (5!)!.
        while suffix := self._take(rf"%(?! ?[\d(.])|!(?!!)|°|deg(?:rees?)?(?![a-z(])|{'|'.join(_SCALES)}"):
            if suffix == "%":
                value, self._percent = value / 100, True
            elif suffix == "!":
                value = checked(factorial(value))
            else:
                value = value * 10 ** _SCALES[suffix] if suffix in _SCALES else math.radians(value)
        return value

    def _atom(self) -> Number:
        if self._take(r"\("):
            return self._bracketed(several=False)[0]
        if not (name := self._take(r"log(?:10|2)(?= ?\()|[a-z]+")):
            return self._number()
        if name in CONSTANTS:
            return CONSTANTS[name]
        if name not in OF_ONE and name not in OF_SEVERAL:
            raise RefusalError(
                "maths.unknown", name=name, known=", ".join([*OF_ONE, *OF_SEVERAL, *CONSTANTS])
            )
        values = self._bracketed(several=name in OF_SEVERAL) if self._take(r"\(") else [self._signed()]
        try:
            return checked(OF_ONE[name](*values) if name in OF_ONE else OF_SEVERAL[name](*values))
        except TypeError:
            raise RefusalError("maths.arguments", name=name) from None

    def _bracketed(self, several: bool) -> list[Number]:
        outer, self._in_list = self._in_list, several
        values = [self._sum()]
        while several and self._take(r"[,;]"):
            values.append(self._sum())
        if not self._take(r"\)"):
            self._stumble()
        self._in_list = outer
        return values

    def _number(self) -> Number:
        if grouped := self._take(rf"(?:{_GROUPED}|{_INDIAN})(?![\d.]|,\d)"):
            if self._in_list and "," in grouped:
                raise RefusalError("maths.which_comma", number=grouped)
            digits = re.sub(r"[^\d.]", "", grouped)
        elif not self._in_list and (continental := self._take(_DECIMAL_COMMA)):
            digits = re.sub(r"[. ]", "", continental).replace(",", ".")
        elif not (digits := self._take(_PLAIN)):
            self._stumble()
        exponent = int(self._take(r"e[+-]?\d+")[1:] or 0) if self._rest.startswith("e") else 0
        if abs(exponent) > MOST_DIGITS:
            raise OverflowError
        return checked(Fraction(digits) * Fraction(10) ** exponent)

    def _sees(self, pattern: str) -> re.Match[str] | None:
        return re.match(rf" *({pattern})", self._rest)

    def _take(self, pattern: str) -> str:
        if found := self._sees(pattern):
            self._rest = self._rest[found.end() :]
        return found[1] if found else ""

    def _stumble(self) -> NoReturn:
        if rest := self._rest.strip():
            raise RefusalError("maths.unreadable", rest=rest[:20])
        raise RefusalError("maths.unfinished")
