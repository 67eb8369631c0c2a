"""Changing some settings in `.env` and leaving the rest as the operator wrote it."""

import io
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from core.errors import ConfigurationError
from knowledge.errors import KnowledgeError
from knowledge.readers.text import decode


class EnvFile:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        try:
            text = decode(self.path.read_bytes()) if self.path.exists() else ""
        except OSError as error:
            raise ConfigurationError(
                f"Cannot read {self.path} ({error.strerror}): check its owner."
            ) from None
        except KnowledgeError:
            raise ConfigurationError(f"{self.path} is not text: move it out of the way.") from None
        if not os.access(self.path.parent, os.W_OK):
            raise ConfigurationError(f"Cannot write to {self.path.parent}: run this in a folder of your own.")
        self.lines = list(parse_stream(io.StringIO(text, newline=None)))
        self.values = {line.key.upper(): (line.value or "").strip() for line in self.lines if line.key}

    def save(self, changes: Mapping[str, str]) -> None:
        """The file is whole at every moment, and readable by its owner alone."""
        parts = []
        for line in self.lines:
            name, text = (line.key or "").upper(), line.original.string
            if name in changes and changes[name] != line.value:
                text = text.removesuffix(text.lstrip()) + _assignment(name, changes[name])
            parts.append(text.removesuffix("\n") + "\n")
        parts += (_assignment(*pair) for pair in changes.items() if pair[1] and pair[0] not in self.values)
        try:
            with tempfile.TemporaryDirectory(dir=self.path.parent) as scratch:
                (draft := Path(scratch, "env")).touch(mode=0o600)
                with draft.open("w", encoding="utf-8") as stream:
                    stream.writelines(parts)
                    stream.flush()
                    os.fsync(stream.fileno())
                draft.replace(self.path)
        except OSError as error:
            raise ConfigurationError(
                f"Cannot write {self.path} ({error.strerror}): check the disk."
            ) from None


def _assignment(name: str, value: str) -> str:
    """In a form that python-dotenv and systemd read alike."""
    if not re.fullmatch(r"[\w:./@+=-]*", value):
        value = '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'
    return f"{name}={value}\n"
