"""Fixed messages, from `locales/<language>/*.toml`. A new language is a new folder."""

import re
import tomllib
from functools import cache
from pathlib import Path

LOCALES = Path(__file__).with_name("locales")
DEFAULT = "en"


@cache
def languages() -> tuple[str, ...]:
    return tuple(sorted(folder.name for folder in LOCALES.iterdir() if folder.is_dir()))


@cache
def catalogue(language: str) -> dict[str, str]:
    """Every message of one language, under "table.name"."""
    return {
        f"{table}.{name}": text
        for file in sorted((LOCALES / language).glob("*.toml"))
        for table, messages in tomllib.loads(file.read_text(encoding="utf-8")).items()
        for name, text in messages.items()
    }


def say(language: str, key: str, /, **values: object) -> str:
    """The message as Markdown, in English where `language` lacks it."""
    return (catalogue(language).get(key) or catalogue(DEFAULT)[key]).format(**values)


def supported(tag: str) -> str | None:
    """The catalogue for a tag such as "zh-Hans" or "en_US"."""
    tag = tag.lower().replace("_", "-")
    return next((name for name in (tag, tag.partition("-")[0]) if name in languages()), None)


def written_in(text: str) -> str | None:
    """The language whose catalogue claims this text's script in `language.script`."""
    for language in languages():
        script = language != DEFAULT and not text.isascii() and catalogue(language).get("language.script")
        if script and re.search(script, text):
            return language
    return None


def matches(key: str, text: str) -> bool:
    """Whether the pattern under `key`, in any language's catalogue, occurs in `text`."""
    patterns = (catalogue(language).get(key) for language in languages())
    return any(re.search(pattern, text, re.IGNORECASE) for pattern in patterns if pattern)
