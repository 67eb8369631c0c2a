"""The calculator."""

from core.tool import tool


@tool(any_url=True)
def calculate(expression: str) -> str:
    """Do maths, e.g. 15% of 80 + sqrt(2)^3"""
    from core import maths

    return f"{expression} {maths.calculate(expression)}"
