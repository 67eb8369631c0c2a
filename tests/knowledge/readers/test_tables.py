import io
import re
import zipfile
from datetime import date, time

import pytest

from knowledge.documents import Omission
from knowledge.errors import KnowledgeError
from knowledge.readers import csv, xlsx
from tests.knowledge.readers.samples import archive, entries_of, saved, workbook

PRICES = [((), "Item: Café\nPrice: 3,50\nNotes: Hot, strong"), ((), "Item: Tea\nPrice: 2,00")]


def rows_of(text):
    return [(section.headings, section.text) for section in csv.read(text.encode(), "").sections]


@pytest.mark.parametrize(
    "text",
    [
        'Item,Price,Notes\nCafé,"3,50","Hot, strong"\nTea,"2,00",',
        "Item;Price;Notes\r\nCafé;3,50;Hot, strong\r\nTea;2,00;\r\n",
        "Item\tPrice\tNotes\rCafé\t3,50\tHot, strong\rTea\t2,00",
        "\ufeffsep=;\nItem;Price;Notes\nCafé;3,50;Hot, strong\nTea;2,00;",
        "\n;;;\n;Item ; Price;Notes:\n\n;Café;3,50; Hot, strong\n;;;\n;Tea;2,00;\n\n",
        "Item;Price;Notes\nCafé;3,50;Hot, strong\nItem;Price;Notes\nTea;2,00;",
    ],
)
def test_a_row_is_an_entry_under_its_column_names(text):
    assert rows_of(text) == PRICES


@pytest.mark.parametrize("title", ["Prices, from May", "Prices, from May;;\n;;"])
def test_a_title_above_the_header_is_kept_apart(title):
    text = f"{title}\nItem;Price;Notes\nCafé;3,50;Hot, strong\nTea;2,00;"
    assert rows_of(text) == [((), "Prices, from May"), *PRICES]


@pytest.mark.parametrize(
    "header",
    ["问题描述,回复内容\n", "Question,Answer\n", "ＱＵＥＳＴＩＯＮ,answer:\n", "问题,答案\n", "Q,A\n", ""],
)
def test_a_question_is_the_heading_of_its_answer(header):
    assert rows_of(f'{header}When?,"At 9,\nsharp"\nWhere?,Here') == [
        (("When?",), "At 9,\nsharp"),
        (("Where?",), "Here"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No,Question,Answer\n1,Parking,Free", [(("Parking",), "No: 1\nFree")]),
        ("Item,Price\n,$\nTea,2", [((), "Item: Tea\nPrice ($): 2")]),
        (",Mon,Tue\nAna,in,out\nBo,out,in", [((), "Ana\nMon: in\nTue: out"), ((), "Bo\nMon: out\nTue: in")]),
        ("Ana,ana@example.org\nBo,none", [((), "Ana | ana@example.org"), ((), "Bo | none")]),
        ("Item,Price\n,$\nTea,2\nItem,Price\n,$", [((), "Item: Tea\nPrice ($): 2")]),
        ("Door code,8812\nRoom,4", [((), "Door code | 8812"), ((), "Room | 4")]),
        (
            "Smile\nShare, often\nNo ads\nNo spam",
            [((), "Smile"), ((), "Share | often"), ((), "No ads"), ((), "No spam")],
        ),
        ('Item,Size\nPipe,5" wide,spare', [((), 'Item: Pipe\nSize: 5" wide\nspare')]),
    ],
)
def test_other_shapes_of_table_lose_nothing(text, expected):
    assert rows_of(text) == expected


def test_a_quote_that_never_closes_is_refused_with_its_line():
    with pytest.raises(KnowledgeError) as refusal:
        rows_of('Item,Notes\nTea,"two\nlines"\nCake,"open\nPie,fine')
    assert (refusal.value.key, refusal.value.values) == ("reading.open_quote", {"line": 4})


async def test_each_visible_sheet_is_read_under_its_name():
    book = workbook(FAQ=[["问题", "答案"], ["怎么退款", "三个工作日"]], Staff=[["Name", "Desk"], ["Ana", 4]])
    hidden = book.create_sheet("Salaries")
    hidden.append(["Ana", 90000])
    hidden.sheet_state = "hidden"
    assert await entries_of("Book.XLSX", saved(book)) == [
        (("FAQ", "怎么退款"), "三个工作日"),
        (("Staff",), "Name: Ana\nDesk: 4"),
    ]


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (0.15, "0%", "15%"),
        (3.5, '"$"#,##0.00', "$3.50"),
        (3.5, "#,##0.00 [$€-407]", "3.50 €"),
        (-5, '_("$"* #,##0.00_);[Red]("$"#,##0.00)', "-$5.00"),
        (12.5, '"HK$"0.00', "HK$12.50"),
        (3, "[$CHF-807]\\ 0.00", "CHF 3.00"),
        (1234.5, '#,##0.00"元"', "1234.50元"),
        (150000, '[>=100000]"₹"##\\,##\\,##0;"₹"##,##0', "₹150000"),
        (0.5, 'General" kg"', "0.5 kg"),
        (12000, '$#,##0,"k"', "$12000"),
        (5551234567, "\\(000\\)\\ 000\\-0000", "5551234567"),
        (2134, "00000", "02134"),
        (0.1 + 0.2, "General", "0.3"),
        (13800138000, "General", "13800138000"),
        (date(2026, 3, 1), "d/m/yy", "2026-03-01"),
        (time(9), "h:mm", "09:00"),
    ],
)
def test_a_cell_reads_as_excel_shows_it(value, style, shown):
    book = workbook(Sheet=[["Item", "Value"], ["Tea", value]])
    book.active["B2"].number_format = style
    assert xlsx.read(saved(book), "").sections[0].text == f"Item: Tea\nValue: {shown}"


def test_hidden_columns_are_left_out_and_named_unless_they_are_empty():
    book = workbook(Staff=[["Name", "Salary", "Desk"], ["Ana", 90000, 4]])
    book.active.column_dimensions["B"].hidden = True
    book.active.column_dimensions.group("D", "XFD", hidden=True)
    document = xlsx.read(saved(book), "")
    assert [section.text for section in document.sections] == ["Name: Ana\nDesk: 4"]
    assert document.omissions == (Omission("reading.hidden_columns", "Staff!B"),)


def test_a_cell_merged_downwards_belongs_to_each_of_its_rows():
    book = workbook(Sheet=[["Day", "Class"], ["Monday", "Yoga"], [None, "Judo"], [None, "Chess"]])
    book.active.merge_cells("A2:A3")
    assert [section.text for section in xlsx.read(saved(book), "").sections] == [
        "Day: Monday\nClass: Yoga",
        "Day: Monday\nClass: Judo",
        "Class: Chess",
    ]


@pytest.mark.parametrize(
    ("value", "link", "shown"),
    [
        ("Form", "https://example.org/?a=1&b=2", "[Form](https://example.org/?a=1&b=2)"),
        ("Form", "file:///C:/form.docx", "Form"),
        ("ana@example.org", "mailto:ana@example.org", "ana@example.org"),
        ('=HYPERLINK("https://example.org/", "Form")', None, "[Form](https://example.org/)"),
        ('=hyperlink("https://example.org/")', None, "https://example.org/"),
    ],
)
def test_a_cell_keeps_a_link_that_works_from_anywhere(value, link, shown):
    book = workbook(Sheet=[["Item", "Where"], ["Leave", value]])
    book.active["B2"].hyperlink = link
    document = xlsx.read(saved(book), "")
    assert (document.sections[0].text, document.omissions) == (f"Item: Leave\nWhere: {shown}", ())


@pytest.mark.parametrize(
    ("value", "calculated", "text"),
    [("", False, ""), ("0", False, ""), ("0", True, "\nTotal: 0"), ("6", False, "\nTotal: 6")],
)
def test_a_formula_is_its_saved_value_or_is_reported(value, calculated, text):
    book = workbook(Prices=[["Item", "Price", "Total"], ["Tea", 3, "=B2*2"]])
    book.calculation.fullCalcOnLoad = not calculated
    with zipfile.ZipFile(io.BytesIO(saved(book))) as file:
        parts = {
            name: re.sub("<v ?/>|<v></v>", f"<v>{value}</v>", file.read(name).decode())
            for name in file.namelist()
        }
    document = xlsx.read(archive(**parts), "")
    assert document.sections[0].text == f"Item: Tea\nPrice: 3{text}"
    assert document.omissions == (() if text else (Omission("reading.unsaved_formulas", "Prices!C2"),))
