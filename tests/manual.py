"""The manual's examples, so that tests run the very text that people copy."""

import re
from pathlib import Path


def page(name):
    return (Path(__file__).parent.parent / "docs" / f"{name}.md").read_text(encoding="utf-8")


def examples(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)
