"""Handing the chat a Markdown file."""

import re
import unicodedata

from core.context import Context
from core.errors import ToolError
from core.events import File
from core.tool import tool

MOST_FILES = 5
LONGEST_STEM = 60  # Characters, which at four bytes each still fit every file system.


@tool(any_url=True)
async def send_file(ctx: Context, name: str, markdown: str) -> str:
    """Attach a document to your reply."""
    if not markdown.strip():
        raise ToolError("The file is empty. Put its whole text in `markdown`.")
    file = File(_file_name(name), markdown.encode(errors="replace"))
    others = [each for each in ctx.files if each.name != file.name]
    if len(others) >= MOST_FILES:
        raise ToolError(f"A reply takes at most {MOST_FILES} files.")
    replaced = " in place of the earlier one" if len(others) < len(ctx.files) else ""
    ctx.files[:] = [*others, file]
    return f"{file.name} is attached{replaced}. Do not repeat its text."


def _file_name(wanted: str) -> str:
    stem = re.sub(
        r"\.(md|markdown|txt|pdf|docx?)$", "", unicodedata.normalize("NFKC", wanted).strip(), flags=re.I
    )
    words = "".join(each if unicodedata.category(each)[0] in "LMN" or each == "_" else " " for each in stem)
    return f"{'-'.join(words.split())[:LONGEST_STEM] or 'document'}.md"
