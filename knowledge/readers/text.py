"""Markdown and text files, in whatever encoding they were saved."""

from charset_normalizer import from_bytes

from knowledge.documents import Document
from knowledge.errors import KnowledgeError
from knowledge.readers.limits import check_length
from knowledge.readers.markdown import read_text


def read(data: bytes, title: str) -> Document:
    return read_text(decode(data), title)


def decode(data: bytes) -> str:
    match = from_bytes(data).best()
    if match is None:
        raise KnowledgeError("reading.not_text")
    text = str(match)
    check_length(len(text))
    return text
