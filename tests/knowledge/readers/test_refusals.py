import asyncio
import random

import psutil
import pytest

from core.language import catalogue, languages
from knowledge.errors import KnowledgeError
from knowledge.readers import limits, read_file
from tests.knowledge.readers import samples
from tests.standins.server import eventually

NOISE = random.Random(0).randbytes(3000)
SLOW_PAGE = b"<p><b>word</b></p>" * 400_000


def readers():
    return [child for child in psutil.Process().children() if "readers.sandbox" in " ".join(child.cmdline())]


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.pdf", lambda: b"", "empty"),
        ("a.md", lambda: b"\xef\xbb\xbf \r\n", "empty"),
        ("a.csv", lambda: b",,\n,,\n", "empty"),
        ("a.html", lambda: b"<script>render()</script>", "empty"),
        ("a.pdf", lambda: samples.scan(("", False)), "empty"),
        ("a.pdf", lambda: samples.scan(("", True), ("", False)), "scanned"),
        ("a.pdf", lambda: samples.scan(("Scanner, page 1", True), ("Scanner, page 2", True)), "scanned"),
        ("a.xlsx", lambda: samples.saved(samples.workbook(Sums=[["=1+1"]])), "unsaved_formulas"),
        ("a.pdf", lambda: samples.pdf([(10, "Secret.")], encrypt="password"), "locked"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "locked"),
        ("a.pdf", lambda: samples.pdf([(10, "Cut short.")])[:300], "damaged"),
        ("a.docx", lambda: NOISE, "damaged"),
        ("a.xlsx", lambda: samples.archive(other=b"x"), "damaged"),
        ("a.txt", lambda: NOISE, "not_text"),
        ("a.exe", lambda: NOISE, "unsupported"),
        ("a.txt", lambda: bytes(limits.FILE_MEGABYTES * limits.MEGABYTE + 1), "too_large"),
        ("a.txt", lambda: b"a" * (limits.CHARACTERS + 1), "too_long"),
        ("a.pdf", lambda: samples.scan(*[("", False)] * (limits.PAGES + 1)), "too_many_pages"),
        ("a.csv", lambda: b"a,b\n" * (limits.ROWS + 1), "too_many_rows"),
        (
            "a.docx",
            lambda: samples.archive(a=bytes(limits.UNPACKED_MEGABYTES * limits.MEGABYTE + 1)),
            "unpacked",
        ),
    ],
)
async def test_a_file_that_cannot_be_read_is_refused_with_its_cause(name, make, cause):
    with pytest.raises(KnowledgeError) as refusal:
        await read_file(name, make())
    assert refusal.value.key == f"reading.{cause}"
    for language in languages():
        assert "{" not in catalogue(language)[refusal.value.key].format(**refusal.value.values)


async def test_a_reader_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "SECONDS", 0.2)
    with pytest.raises(KnowledgeError, match="too_slow"):
        await read_file("a.html", SLOW_PAGE)
    assert not readers()


async def test_only_a_few_files_are_read_at_once_and_cancelling_leaves_no_process():
    reads = [asyncio.create_task(read_file("a.html", SLOW_PAGE)) for _ in range(limits.AT_ONCE + 2)]
    await eventually(lambda: sum(reader.nice() >= 10 for reader in readers()) >= limits.AT_ONCE)
    assert len(readers()) == limits.AT_ONCE
    for read in reads:
        read.cancel()
    await asyncio.wait(reads)
    assert not readers()
