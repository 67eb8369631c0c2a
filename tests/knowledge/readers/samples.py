"""Small files written by the libraries that other programs use."""

import io
import zipfile

import docx
import openpyxl
from PIL import Image
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate

from knowledge.readers import read_file


async def entries_of(name, data, media_type=""):
    document = await read_file(name, data, media_type)
    return [(section.headings, section.text) for section in document.sections]


def saved(file):
    buffer = io.BytesIO()
    file.save(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def word(*paragraphs):
    """Each paragraph is (style, text)."""
    document = docx.Document()
    for style, text in paragraphs:
        document.add_paragraph(text, style)
    return document


def pdf(*pages, chinese=False, footer="", **options):
    """Each page is a list of (type size, text), which is wrapped as a word processor would."""
    registerFont(UnicodeCIDFont("STSong-Light"))
    font = {"fontName": "STSong-Light", "wordWrap": "CJK"} if chinese else {}
    story = []
    for page in pages:
        for size, text in page:
            style = ParagraphStyle("", fontSize=size, leading=size * 1.2, spaceAfter=8, **font)
            story.append(Paragraph(text, style))
        story.append(PageBreak())

    def decorate(canvas, document):
        canvas.setFontSize(9)
        canvas.drawString(72, 30, footer.format(document.page))

    buffer = io.BytesIO()
    SimpleDocTemplate(buffer, **{"title": ""} | options).build(story, decorate, decorate)
    return buffer.getvalue()


def scan(*pages):
    """Each page is its typed line, and whether a picture fills it."""
    canvas = Canvas(buffer := io.BytesIO())
    for text, picture in pages:
        if picture:
            canvas.drawInlineImage(Image.new("L", (8, 8)), 0, 0, 595, 842)
        canvas.drawString(72, 700, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def archive(**parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return buffer.getvalue()
