"""Instructions for the model, from the text files in `prompts/`."""

import re
from datetime import datetime
from functools import cache
from pathlib import Path

PROMPTS = Path(__file__).with_name("prompts")


@cache
def _template(name: str) -> str:
    return (PROMPTS / f"{name}.txt").read_text(encoding="utf-8").strip()


def prompt(name: str, /, **values: object) -> str:
    return _template(name).format(**values)


def tagged(tag: str, text: str) -> str:
    """Material for the model to read, which cannot close its own tag and pose as something else."""
    inside = re.sub(rf"<(?=\s*+/?\s*+{tag}\b)", "&lt;", text, flags=re.IGNORECASE)
    return f"<{tag}>\n{inside}\n</{tag}>"


def clock(now: datetime) -> str:
    return f"(Now: {now:%A %Y-%m-%d %H:%M} {now.tzinfo})"
