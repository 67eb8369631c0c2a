"""Turning files into documents. Each format is a module with `read(data, title) -> Document`."""

import asyncio
from pathlib import PurePath

from knowledge.documents import Document
from knowledge.errors import KnowledgeError
from knowledge.readers import sandbox
from knowledge.readers.limits import check_size
from knowledge.readers.markdown import read_text

__all__ = ["is_supported", "read_file", "read_text"]

_BY_ENDING = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".txt", ".text", ".rst"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    ".docx": "docx",
    ".pdf": "pdf",
}
_BY_MEDIA_TYPE = {
    "text/plain": "text",
    "text/markdown": "text",
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/csv": "csv",
    "text/tab-separated-values": "csv",
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
}
_NOTE_BYTES = 100_000


def is_supported(name: str) -> bool:
    return PurePath(name).suffix.lower() in _BY_ENDING


async def read_file(name: str, data: bytes, media_type: str = "") -> Document:
    """Read a file without holding up or endangering this process. Fails with a `KnowledgeError`."""
    check_size(len(data))
    if not data:
        raise KnowledgeError("reading.empty")
    kind = _kind(name, data, media_type)
    title = PurePath(name).stem if is_supported(name) else PurePath(name).name
    if kind == "text" and (note := _note(data)):
        document = await asyncio.to_thread(read_text, note, title)
    else:
        document = await sandbox.parse(kind, data, title)
    if not document.sections and document.omissions:
        raise KnowledgeError(document.omissions[0].key, which=document.omissions[0].which)
    if not document.sections:
        raise KnowledgeError("reading.empty")
    return document


def _note(data: bytes) -> str:
    """Short UTF-8 text, which is read in less time than a process takes to start."""
    try:
        return data.decode() if len(data) <= _NOTE_BYTES and b"\0" not in data else ""
    except UnicodeDecodeError:
        return ""


def _kind(name: str, data: bytes, media_type: str) -> str:
    if data.startswith(b"%PDF-"):
        return "pdf"
    named = _BY_ENDING.get(PurePath(name).suffix.lower())
    declared = _BY_MEDIA_TYPE.get(media_type.partition(";")[0].strip().lower())
    if declared == "html":  # A page that shows "README.md" is really HTML.
        return declared
    if kind := named or declared:  # Anything may be declared plain text, so the name counts first.
        return kind
    raise KnowledgeError("reading.unsupported")
