"""Arithmetic within limits. A `Fraction` is exact; a `float` is not, and is shown as such."""

import decimal
import math
import statistics
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from core.refusal import RefusalError

Number = Fraction | float

MOST_DIGITS = 1000
SHOWN_DIGITS = 12  # Of a result that is not exact.
LONGEST_DECIMAL = 40
_LIMIT = 10**MOST_DIGITS
_NOISE = 1e-15  # A float's own error, relative to its size.


def checked(value: Number | int) -> Number:
    if _size(value) >= _LIMIT or _size(value) == math.inf:
        raise OverflowError
    if isinstance(value, float):
        return value
    return Fraction(value) if value.denominator < _LIMIT else _approximate(Fraction(value))


def add(left: Number, right: Number) -> Number:
    total = left + right
    return 0.0 if isinstance(total, float) and _size(total) < _size(left) * _NOISE else total


def power(base: Number, exponent: Number) -> Number:
    if not base or not exponent:
        return Fraction(base) ** ((exponent > 0) - (exponent < 0))
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        digits = math.log10(max(abs(base.numerator), base.denominator))
        if exponent.denominator == 1 and abs(exponent) * Fraction(digits) <= MOST_DIGITS:
            return base**exponent.numerator
    ratio = Fraction(exponent)
    if base < 0 and ratio.denominator % 2:  # Odd roots of negative numbers are real.
        return power(-base, exponent) * (-1 if ratio.numerator % 2 else 1)
    context = decimal.Context(prec=60, Emax=MOST_DIGITS, Emin=-MOST_DIGITS)
    context.traps[decimal.Underflow] = True
    result = Fraction(context.power(_decimal(base, 60), _decimal(exponent, 60)))
    if isinstance(base, Fraction) and 1 < ratio.denominator <= 10 and abs(ratio.numerator) <= 10:
        root = Fraction(_decimal(result, LONGEST_DECIMAL))
        if root**ratio.denominator == base**ratio.numerator:
            return root
    return _approximate(result)


def factorial(n: Number) -> int:
    return math.factorial(_small(n))


def written(value: Number) -> str:
    """With its sign of equality: "= 0.3", or "≈ 0.333333333333"."""
    if isinstance(value, Fraction) and value.denominator == 1:
        return f"= {value}"
    if isinstance(value, Fraction) and _decimal(value, LONGEST_DECIMAL) == value:
        return f"= {_digits(_decimal(value, LONGEST_DECIMAL))}"
    # An amount keeps its cents however large it is, as far as its digits can be trusted.
    digits = min(len(str(abs(int(value)))) + 2, LONGEST_DECIMAL if isinstance(value, Fraction) else 15)
    return f"≈ {_digits(_decimal(value, max(digits, SHOWN_DIGITS)))}"


def _size(value: Number) -> Number:
    return -value if value < 0 else value


def _digits(value: Decimal) -> str:
    value = value.normalize(decimal.Context(prec=LONGEST_DECIMAL))
    return (
        f"{value:f}"
        if -10 < value.adjusted() < 15 or value.as_tuple().exponent in range(-9, 0)
        else f"{value:e}"
    )


def _decimal(value: Number, digits: int) -> Decimal:
    return decimal.Context(prec=digits).divide(*value.as_integer_ratio())


def _approximate(value: Fraction) -> float:
    if value and _size(value) < 1e-300:
        raise OverflowError
    return float(value)


def _settled(value: Number) -> Fraction:
    """Without a float's last digits, so that 2.9999999999999996 is 3 before it is rounded down."""
    if isinstance(value, float) and _size(value) >= 1e15:
        raise OverflowError
    return value if isinstance(value, Fraction) else Fraction(_decimal(value, 15))


def _whole(value: Number) -> int:
    if _settled(value).denominator != 1:
        raise ValueError
    return int(_settled(value))


def _small(value: Number) -> int:
    if _size(value) > MOST_DIGITS:
        raise OverflowError
    return _whole(value)


def _round(value: Number, places: Number = Fraction(0)) -> Fraction:
    """Halves go away from zero, as on paper."""
    scale = Fraction(10) ** _small(places)
    return math.floor(abs(_settled(value)) * scale + Fraction(1, 2)) / scale * (-1 if value < 0 else 1)


def _comb(n: Number, k: Number) -> int:
    total, chosen = _whole(n), _whole(k)
    if min(chosen, total - chosen) * math.log10(total or 1) > 10 * MOST_DIGITS:
        raise OverflowError
    return math.comb(total, chosen)


def _log(value: Number, base: Number | None = None) -> float:
    if base is None:
        raise RefusalError("maths.which_log")
    return math.log(value, base)


def _wave(function: Callable[[float], float], angle: Number) -> float:
    if _size(angle) > 1e6:
        raise OverflowError
    value = function(float(angle))
    return 0.0 if _size(value) < _size(angle) * _NOISE else value


CONSTANTS = {"pi": math.pi, "e": math.e, "tau": math.tau}
OF_ONE: dict[str, Callable[[Number], Number | int]] = {
    "sqrt": lambda x: power(x, Fraction(1, 2)),
    "cbrt": lambda x: power(x, Fraction(1, 3)),
    "abs": _size,
    "floor": lambda x: math.floor(_settled(x)),
    "ceil": lambda x: math.ceil(_settled(x)),
    "factorial": factorial,
    "exp": lambda x: power(math.e, x),
    "ln": math.log,
    "sin": lambda x: _wave(math.sin, x),
    "cos": lambda x: _wave(math.cos, x),
    "tan": lambda x: _wave(math.sin, x) / _wave(math.cos, x),
    **{name: getattr(math, name) for name in ("log10", "log2", "asin", "acos", "atan", "degrees", "radians")},
}
OF_SEVERAL: dict[str, Callable[..., Number | int]] = {
    "round": _round,
    "log": _log,
    "pow": power,
    "comb": _comb,
    "perm": lambda n, k: _comb(n, k) * factorial(k),
    "gcd": lambda *values: math.gcd(*map(_whole, values)),
    "lcm": lambda a, b: math.lcm(_whole(a), _whole(b)),
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "sum": lambda *values: sum(values),
    "mean": lambda *values: sum(values) / len(values),
    "median": lambda *values: statistics.median(values),
}
