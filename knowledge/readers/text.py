"""Markdown and text files, in whatever encoding they were saved."""

import chardet

from knowledge.documents import Document
from knowledge.errors import KnowledgeError
from knowledge.readers.limits import check_length
from knowledge.readers.markdown import read_text


def read(data: bytes, title: str) -> Document:
    return read_text(decode(data), title)


def decode(data: bytes) -> str:
    detected = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data))
    encoding = detected["encoding"]
    if encoding is None:
        raise KnowledgeError("reading.not_text")
    text = data.decode(encoding, "replace")
    check_length(len(text))
    return text
