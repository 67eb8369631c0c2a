"""Fixed messages, from `locales/<language>/*.toml`. A new language is a new folder."""

import re
import tomllib
from functools import cache
from pathlib import Path

LOCALES = Path(__file__).with_name("locales")
DEFAULT = "en"


@cache
def _folders() -> dict[str, Path]:
    return {_normal(folder.name): folder for folder in sorted(LOCALES.iterdir()) if folder.is_dir()}


def _normal(tag: str) -> str:
    return tag.lower().replace("_", "-")


def languages() -> tuple[str, ...]:
    return tuple(_folders())


@cache
def catalogue(language: str) -> dict[str, str]:
    """Every message of one language, under "table.name"."""
    files = sorted(_folders()[language].glob("*.toml")) if language in _folders() else []
    return {"language.name": language} | {
        f"{table}.{name}": text
        for file in files
        for table, messages in tomllib.loads(file.read_text(encoding="utf-8-sig")).items()
        for name, text in messages.items()
    }


def say(language: str, key: str, /, **values: object) -> str:
    """The message as Markdown, in English where `language` lacks it."""
    return (catalogue(language).get(key) or catalogue(DEFAULT)[key]).format(**values)


def supported(tag: str) -> str | None:
    """The catalogue for a tag such as "zh-Hans" or "en_US"."""
    tag = _normal(tag)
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
