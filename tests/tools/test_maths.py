"""Sums as people type them."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.maths import calculate
from core.refusal import RefusalError

RESULTS = {
    "= 0.3": "0.1 + 0.2|.3|0,1+0,2|10% + 20%|3e-1",
    "= 1": "1/3*3|2^0|0!|-1 % 2|7 mod 3|(-1)^2|10^400/10^400",
    "= 12": "15% of 80|80 × 15%|15 percent of 80|80的15%|３×（１＋３）＝？|3x4|3.0x4|3 X 4|24 ÷ 2|3(4)|(3)(4)"
    "|√144|sqrt(144)"
    "|math.sqrt(144)|=3*4|3乘以4等于多少|$10 + $2|20% off 15|1½ * 8|2² * 3|25//2|round(11.5)|24 divided by 2",
    "= 92": "80 + 15%|100 − 8%",
    "= 512": "2^3^2|2**9|pow(2, 9)|2⁹",
    "= -4": "-2^2|2 - 6|cbrt(-64)|(-64)^(1/3)",
    "= 0.25": "2^-2|2⁻²|¼|sqrt(1/16)",
    "= 1234567.5": "1,234,567.5|1 234 567.5|1.234.567,5|12,34,567.5|1'234'567.5|1，234，567.5|123.45675万",
    "= 32": "sqrt(1,024)|max(1,32)|sum(30, 2)|mean(30, 34)|median(1, 32, 99)|gcd(64, 96)|lcm(16, 32)",
    "= 2.68": "round(2.675, 2)",
    "= 120": "5!|factorial(5)|comb(10, 3)|perm(6, 3)",
    "= 3": "floor(log(1000, 10))|ceil(2.1)|abs(-3)",
    "= 1267650600228229401496703205376": "2^100",
    "= 1157.625": "1000 * (1 + 5%)^3",
    "≈ 0.333333333333": "1/3",
    "≈ 33333333333333.33": "10^14/3",
    "≈ 1.41421356237": "sqrt(2)|2^0.5|sqrt 2",
    "≈ 6.28318530718": "2pi|2π|radians(360)",
    "≈ 0.5": "sin(30°)|cos(pi/3)|sin(30 deg)",
    "≈ 0": "sin(pi)|sqrt(2)^2 - 2",
    "≈ 3": "log10(1000)|ln(e^3)|log2(8)",
    "≈ 4481.22868852": "1000*(1+0.05/365)^(365*30)",
}
REFUSALS = {
    "out_of_range": "9**9**9|9^9^9^9|99999999!|factorial(10^100)|1e999999999|10^999*10^999|0.5^10^9|exp(10^6)"
    "|comb(10^9, 10^8)|round(1, 10^9)|perm(10^6, 10^6)|pi^700|1e308*pi*10",
    "by_zero": "1/0|5 % 0|0^-1|tan(90°)",
    "undefined": "sqrt(-1)|ln(0)|asin(2)|2.5!|(-1)!",
    "too_deep": f"{'(' * 200}1{')' * 200}|{'-' * 400}1|{'1^' * 200}1",
    "too_long": "1+" * 300 + "1",
    "unfinished": "|1 +|(1 + 2",
    "unreadable": "1 2|1 + 2)|1.2.3|5!!|1,2,3|'1'|3万5|1.234.567",
    "unknown": "open(1)|3 apples|y + 1|0x10",
    "arguments": "pow(2)|round(1, 2, 3)",
    "which_log": "log(100)",
    "which_comma": "max(1,234)",
    "which_divisor": "6/2(1+2)|1/2pi",
}


def cases(table):
    return [(typed, wanted) for wanted, sums in table.items() for typed in sums.split("|")]


@pytest.mark.parametrize(("typed", "wanted"), cases(RESULTS))
def test_a_sum_is_worked_out(typed, wanted):
    assert calculate(typed) == wanted


@pytest.mark.parametrize(("typed", "reason"), cases(REFUSALS), ids=lambda text: text[:20])
def test_anything_else_is_refused_with_its_reason(typed, reason):
    with pytest.raises(RefusalError) as refusal:
        calculate(typed)
    assert refusal.value.key == f"maths.{reason}"


def _joined(left, sign, right):
    values = {"+": left[1] + right[1], "-": left[1] - right[1], "×": left[1] * right[1]}
    return f"({left[0]} {sign} {right[0]})", values[sign]


AMOUNTS = st.decimals(-(10**6), 10**6, places=2).map(lambda amount: (f"{amount:,f}", Fraction(amount)))
SUMS = st.recursive(
    AMOUNTS, lambda sums: st.builds(_joined, sums, st.sampled_from("+-×"), sums), max_leaves=4
)


@given(SUMS)
def test_sums_of_money_are_exact_in_either_width(example):
    typed, value = example
    sign, result = calculate(typed).split()
    assert (sign, Fraction(result)) == ("=", value)
    assert calculate("".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in typed)) == f"= {result}"


PIECES = [
    *"0129.,()+-*/^%!√°e ",
    "999",
    "1e300",
    "pi",
    " of ",
    "sqrt(",
    "ln(",
    "comb(",
    "round(",
    "tan(",
    ", ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text())
def test_anything_at_all_gets_a_result_or_a_refusal(typed):
    try:
        result = calculate(typed)
    except RefusalError:
        return
    assert result[0] in "=≈"
    assert abs(Fraction(result[2:])) < 10**1000
