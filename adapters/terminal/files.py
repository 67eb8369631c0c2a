"""Files named in a typed line, and files that the bot hands back."""

import itertools
import mimetypes
import re
from pathlib import Path
from typing import Literal

from core.events import Attachment, File
from core.markdown import code
from core.refusal import RefusalError

_ATTACHED = re.compile(r"""(?<!\S)@("[^"]+"|'[^']+'|\S+)""")
_MEANT_AS_PATH = re.compile(
    r"(~|\.{0,2})/\S*|[^\s:]+(/|\.(md|txt|pdf|docx?|xlsx?|csv|html?|toml|png|jpe?g))", re.IGNORECASE
)
_KINDS: dict[str, Literal["photo", "voice"]] = {"image": "photo", "audio": "voice"}


def with_attachments(line: str, commands: tuple[str, ...]) -> tuple[str, tuple[Attachment, ...]]:
    """`@path` attaches a file, and so does a path that is all of a command's argument."""
    for command in commands:
        argument = line[len(command) :].strip().removeprefix("@")
        if line.lower().startswith(command) and (whole := _attachment(argument)):
            return command.strip(), (whole,)
    found = {mention[0]: file for mention in _ATTACHED.finditer(line) if (file := _attachment(mention[1]))}
    text = _ATTACHED.sub(lambda mention: "" if mention[0] in found else mention[0], line)
    return text.strip(), tuple(found.values())


def _attachment(typed: str) -> Attachment | None:
    """None for ordinary words. A mistyped path is refused, or it would be learnt as a note."""
    name = typed.strip("\"'").replace("\\ ", " ")
    try:
        path = Path(name).expanduser().absolute()
        is_file, is_folder = path.is_file(), path.is_dir()
    except (OSError, RuntimeError, ValueError):  # It is a sentence, not a path.
        return None
    if is_file:
        media_type = mimetypes.guess_type(path)[0] or ""
        kind = _KINDS.get(media_type.partition("/")[0])
        return Attachment(kind or "document", path.name, str(path), media_type, path.stat().st_size)
    if _MEANT_AS_PATH.fullmatch(name):
        raise RefusalError("paths.folder" if is_folder else "paths.missing", path=code(name))
    return None


def save(file: File) -> Path:
    """In the current folder, and never over another file."""
    wanted = Path(Path(file.name).name).absolute()
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
    path = next(each for each in itertools.chain([wanted], numbered) if not each.exists())
    with path.open("xb") as saved:
        saved.write(file.content)
    return path
