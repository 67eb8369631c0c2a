import pytest

from knowledge.documents import Document, Omission, Section
from knowledge.readers import html, pdf, read_file
from tests.knowledge.readers import samples

LONG = "Members may bring one guest to each of the club's evenings. " * 5 + "Children are welcome."
CHINESE = "本群退款需要三个工作日，请先联系管理员并提供订单号码。" * 5


async def test_a_pdf_has_whole_paragraphs_under_headings_with_their_pages():
    data = samples.pdf(
        [(20, "Handbook"), (14, "Guests"), (10, LONG), (10, "Dogs stay outside.")],
        [(14, "Fees"), (10, LONG)],
        footer="{}",
    )
    assert await read_file("book.PDF", data) == Document(
        "Handbook",
        (
            Section(("Handbook", "Guests"), f"{LONG}\n\nDogs stay outside.", 1),
            Section(("Handbook", "Fees"), LONG, 2),
        ),
    )


def test_chinese_lines_are_joined_without_spaces():
    data = samples.pdf([(16, "退款"), (10, CHINESE), (10, CHINESE)], chinese=True)
    assert pdf.read(data, "").sections == (Section(("退款",), f"{CHINESE}\n\n{CHINESE}", 1),)


def test_a_running_footer_is_read_only_once():
    document = pdf.read(samples.pdf(*[[(10, LONG)]] * 4, footer="Club, page {} of 4"), "")
    assert [section.text for section in document.sections] == [f"Club, page 1 of 4\n\n{LONG}", *[LONG] * 3]


def test_large_type_on_a_poster_is_not_lost():
    document = pdf.read(samples.pdf([(20, "Friday 7pm"), (20, "Room 4"), (10, LONG)]), "")
    assert document.sections == (Section((), "Friday 7pm", 1), Section(("Room 4",), LONG, 1))


@pytest.mark.parametrize(("declared", "title"), [("Rules", "Rules"), ("Microsoft Word - a.doc", "file")])
def test_a_pdf_is_titled_by_its_metadata_unless_a_program_made_that_up(declared, title):
    assert pdf.read(samples.pdf([(10, LONG)], title=declared), "file").title == title


async def test_a_word_document_keeps_headings_lists_and_tables():
    file = samples.word(
        ("Title", "Handbook"),
        ("Heading 1", "Kit"),
        ("Normal", "# of bags: a_b * 2"),
        ("List Bullet", "Towel"),
        ("List Bullet", "肥皂"),
        ("Heading 2", "Prices"),
    )
    table = file.add_table(0, 3)
    for row in (("Item", "Size", "Price"), ("Cap", "S", "5"), ("", "L", "6")):
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    assert await read_file("a.docx", samples.saved(file)) == Document(
        "Handbook",
        (
            Section(("Handbook", "Kit"), "\\# of bags: a_b * 2\n\n- Towel\n- 肥皂"),
            Section(
                ("Handbook", "Kit", "Prices"), "Item: Cap\nSize: S\nPrice: 5\n\nItem: Cap\nSize: L\nPrice: 6"
            ),
        ),
    )


async def test_a_page_is_its_main_text_without_the_furniture():
    page = """<title>Café</title><script>track()</script>
        <header><a href="/">Home</a></header><div class="sidebar">Archive</div><nav>Menu</nav>
        <H1>Rules<a class="headerlink" href="#r">¶</a></H1>
        <p>Sign <b>up</b>
           <a href="https://example.org/form">here</a> or <a href="/ask">ask</a>.<p>Fish &amp; chips.
        <pre># code</pre>
        <details><summary>Dogs?</summary>Outside.</details><footer>© Club</footer>"""
    assert await read_file("README.md", page.encode(), "text/html") == Document(
        "Café",
        (
            Section(
                ("Rules",),
                "Sign up [here](https://example.org/form) or ask.\n\nFish & chips.\n\n```\n# code\n```",
            ),
            Section(("Rules", "Dogs?"), "Outside."),
        ),
    )


@pytest.mark.parametrize(
    "page",
    [
        "<div>Menu</div><main><h2>Fees</h2>Five pounds.</main>",
        '<div class="sidebar"><h2>Fees</h2>Five pounds.</div>',
        "<form><table><tr><td><h2>Fees</h2>Five pounds.</td></tr></table></form>",
    ],
)
def test_the_main_text_is_found_however_the_page_wraps_it(page):
    assert html.read(page.encode(), "").sections == (Section(("Fees",), "Five pounds."),)


async def test_tags_that_are_never_closed_do_not_hide_the_text():
    assert await samples.entries_of("a.html", b"<font>" * 3000 + b"Five pounds.") == [((), "Five pounds.")]


def test_a_partly_scanned_pdf_keeps_its_typed_pages_and_names_the_others():
    blank, stamped = ("", False), ("Scanned copy", True)
    document = pdf.read(samples.scan(("Cover.", False), *[("", True)] * 20, blank, stamped), "")
    assert document.sections[0].text == "Cover."
    assert document.omissions == (Omission("reading.scanned_pages", "2–21, 23"),)


def test_a_scan_with_recognised_text_lacks_nothing():
    assert pdf.read(samples.scan((LONG[:110], True)), "").omissions == ()


@pytest.mark.parametrize("tag", ["h2", "summary"])
def test_a_pages_heading_is_read_letter_for_letter(tag):
    page = f"<{tag}>#1: __init__, &lt;b&gt;, 2*3*4 and <code>a_b</code> in C#</{tag}><p>Text."
    assert html.read(page.encode(), "").sections[0].headings == ("#1: __init__, <b>, 2*3*4 and a_b in C#",)


def test_a_raised_number_stays_apart_from_the_one_before_it():
    page = b"<p>From the 1<sup>st</sup>, the fee is 30<sup>2</sup>."
    assert html.read(page, "").sections[0].text == "From the 1st, the fee is 30^2."


async def test_a_word_table_of_questions_needs_no_marked_header():
    file = samples.word()
    table = file.add_table(0, 2)
    for row in (("问题", "答案"), ("怎么退款", "三个工作日")):
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    assert await samples.entries_of("a.docx", samples.saved(file)) == [((), "怎么退款\n三个工作日")]
