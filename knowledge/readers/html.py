"""Web pages: the main text under its headings, without menus, banners and footers."""

import re
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from knowledge.documents import Document
from knowledge.readers.markdown import clean, outline_of
from knowledge.readers.outline import Outline
from knowledge.readers.rows import entries, filled, heads_questions, labelled
from knowledge.readers.text import decode

_UNSEEN = {"head", "script", "style", "template", "noscript", "svg", "iframe", "select", "img", "dialog"}
_LANDMARKS = {"nav", "navigation", "banner", "contentinfo", "complementary", "search"}
_FURNITURE = re.compile(
    r"((site|main|top|page|global)[-_])?(nav|navbar|navigation|sidebar|footer|breadcrumbs?)"
    r"|cookie[-_](banner|notice|consent|bar)|headerlink|mw-editsection|navbox|skip-link|toc"
)
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6", "summary"}
_INLINE_MARK = re.compile(r"[\\`*_<#]")
_LINE_MARK = re.compile(r"^(\s*)(?=#|```|~~~|[-=]+\s*$)", re.MULTILINE)


def read(data: bytes, title: str) -> Document:
    page = BeautifulSoup(decode(data), "lxml")
    declared = clean(page.title.get_text()) if page.title else ""
    _remove([tag for tag in page.find_all() if tag.name in _UNSEEN])
    main = next((tag for tag in page.select("main, [role=main]") if tag.get_text(strip=True)), page)
    # Sites also give these names to a wrapper around everything.
    half = len(main.get_text()) / 2
    furniture = [tag for tag in main.find_all() if _is_furniture(tag)]
    _remove([tag for tag in furniture if tag.name == "nav" or len(tag.get_text()) < half])
    return outline(main).document(title, declared)


def outline(element: Tag) -> Outline:
    converter = _Converter(heading_style="atx", bullets="-", wrap=True, wrap_width=None)
    return outline_of(clean(converter.convert_soup(element)))


def _is_furniture(tag: Tag) -> bool:
    if tag.name in ("header", "footer", "aside"):
        return not tag.find_parent(("main", "article", "section")) and not tag.find("h1")
    names = [*tag.get_attribute_list("class"), *tag.get_attribute_list("id")]
    if tag.name == "nav" or tag.get("role") in _LANDMARKS:
        return True
    return tag.name != "section" and any(_FURNITURE.fullmatch(name.lower()) for name in names if name)


def _remove(tags: list[Tag]) -> None:
    for tag in tags:
        tag.extract()


class _Converter(MarkdownConverter):
    """Markdown for a reader and an index: no emphasis, and only links that work from anywhere."""

    def escape(self, text: str, parent_tags: Any) -> str:
        if _HEADINGS & parent_tags:  # `outline_of` takes a heading's marks out.
            return _INLINE_MARK.sub(r"\\\g<0>", text)
        return _LINE_MARK.sub(r"\1\\", text)

    def convert_a(self, el: Tag, text: str, parent_tags: Any) -> str:
        address = str(el.get("href", "")).removeprefix("mailto:")
        if text.strip() in ("", address) or not re.match(r"https?://|[^/:]+@", address):
            return text
        return text.replace(text.strip(), f"[{text.strip()}]({address})", 1)

    def convert_b(self, el: Tag, text: str, parent_tags: Any) -> str:
        return text

    convert_strong = convert_i = convert_em = convert_b

    def convert_sup(self, el: Tag, text: str, parent_tags: Any) -> str:
        """A power or a footnote's number must not run into the figure before it."""
        return f"^{text}" if text.lstrip("-−").isdecimal() else text

    def convert_hr(self, el: Tag, text: str, parent_tags: Any) -> str:
        return "\n\n"

    def convert_summary(self, el: Tag, text: str, parent_tags: Any) -> str:
        """FAQ pages fold each answer under its question."""
        return f"\n\n###### {' '.join(text.split()).lstrip('# ')}\n\n"

    def process_tag(self, node: Tag, parent_tags: Any = None) -> str:
        if node.name in ("table", "thead", "tbody", "tfoot", "tr", "td", "th"):
            if node.name == "table" and not node.find(("table", "h1", "h2", "h3")):
                return self._table(node)
            node.name = "div"  # A table that holds headings or tables only lays out the page.
        return super().process_tag(node, parent_tags)  # type: ignore[misc,no-any-return]

    def _table(self, table: Tag) -> str:
        """A paragraph a row, so that a passage from the middle still has the column names."""
        caption = table.caption.get_text() if table.caption else ""
        rows = filled(self._grid(table))
        header_is_marked = (first := table.find("tr")) and not first.find("td")
        if header_is_marked or any(len(row) > 2 for row in rows) or any(map(heads_questions, rows[:1])):
            paragraphs = ["\n".join((*entry.headings, entry.text)) for entry in entries(rows)]
        else:  # Two plain columns are as often labels and their values.
            paragraphs = [labelled((), row) for row in rows]
        return "\n\n".join(("", caption, *paragraphs, ""))

    def _grid(self, table: Tag) -> list[list[str]]:
        """Cells that span rows or columns leave the others under their own column."""
        lines = table.find_all("tr")
        grid: list[dict[int, str]] = [{} for _ in lines]
        for number, line in enumerate(lines):
            column = 0
            for cell in line.find_all(("td", "th")):
                while column in grid[number]:
                    column += 1
                text = re.sub(r"\n\s*\n", "\n", self.process_tag(cell, set()))
                for row in grid[number : number + _span(cell, "rowspan")]:
                    row |= dict.fromkeys(range(column, column + _span(cell, "colspan")), "")
                    row[column] = text
        return [[row.get(column, "") for column in range(max(row, default=0) + 1)] for row in grid]


def _span(cell: Tag, direction: str) -> int:
    count = re.match(r"[1-9]\d{0,2}", str(cell.get(direction)))
    return int(count[0]) if count else 1
