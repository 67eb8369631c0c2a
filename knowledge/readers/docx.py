"""Word documents, by way of HTML."""

import zipfile

import mammoth  # type: ignore[import-untyped]
from bs4 import BeautifulSoup

from knowledge.documents import Document
from knowledge.readers.html import outline
from knowledge.readers.limits import office_file

_STYLES = "\n".join(
    [
        "p[style-name='Title'] => h1:fresh",
        *(f"p[style-name='Heading {level}'] => h{min(level + 1, 6)}:fresh" for level in range(1, 10)),
        "p[style-name^='toc '] => !",
        "p[style-name^='List Bullet'] => ul > li:fresh",
        "p[style-name^='List Number'] => ol > li:fresh",
    ]
)


def read(data: bytes, title: str) -> Document:
    file = office_file(data)
    page = mammoth.convert_to_html(
        file, style_map=_STYLES, include_embedded_style_map=False, convert_image=lambda image: []
    )
    return outline(BeautifulSoup(page.value, "lxml")).document(title, _declared_title(zipfile.ZipFile(file)))


def _declared_title(archive: zipfile.ZipFile) -> str:
    if "docProps/core.xml" not in archive.namelist():
        return ""
    title = BeautifulSoup(archive.read("docProps/core.xml"), "xml").find("title")
    return title.get_text() if title else ""
