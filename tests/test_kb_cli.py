import asyncio
import json
import os
import sys
import zipfile

import pytest

from tests.harness import base_env
from tests.knowledge.readers.samples import scan


@pytest.fixture
def kb(tmp_path):
    """Run `kibitz kb` in a folder of its own, and return its status and all that it printed."""

    async def run(*arguments, typed=""):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", "from bot.cli import main; main()", "kb", *arguments),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            env=os.environ | base_env(tmp_path),
            cwd=tmp_path,
        )
        output, _ = await process.communicate(typed.encode())
        return process.returncode, output.decode()

    return run


@pytest.fixture
def docs(tmp_path):
    for name, text in {
        "a/notes.md": "The office opens at nine.",
        "b/notes.md": "本群退款需要三个工作日",
        "b/empty.txt": "",
        "b/photo.png": "x",
        ".git/notes.md": "Hidden.",
    }.items():
        (path := tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return tmp_path / "docs"


async def test_a_folder_is_added_past_its_bad_files_and_searched_a_line_at_a_time(kb, docs):
    status, output = await kb("add", "docs", "missing.md")
    assert status == 1
    assert output.splitlines() == [
        "docs: files of other types left out: 1",
        "docs/a/notes.md: added as #1 notes",
        "docs/b/empty.txt: There is no text in it. Check that it is the right file or page.",
        "docs/b/notes.md: added as #2 notes",
        "missing.md: No such file or directory",
        "Only the terminal chat knows this. To share it, add it again with --everyone, "
        "or with --chat ID for one chat.",
        "Error: 2 of 4 could not be added.",
    ]

    _, output = await kb(
        "search", "--json", "-k", "1", typed="退款\r\n\nwhen does the office open?\nhaha lol"
    )
    lines = [json.loads(line) for line in output.splitlines()]
    assert [(line["query"], [hit["source"] for hit in line["hits"]]) for line in lines] == [
        ("退款", [str(docs / "b/notes.md")]),
        ("", []),
        ("when does the office open?", [str(docs / "a/notes.md")]),
        ("haha lol", []),
    ]
    assert len(json.loads((await kb("search", "--json", "--ungated", "haha", "lol"))[1])["hits"]) == 2

    for name in ("notes", "notes.md"):
        status, output = await kb("remove", name)
        assert (status, "Give the number" in output) == (1, True)
    assert await kb("remove", "docs/a/notes.md") == (0, "Removed #1 notes\n")


async def test_an_export_can_be_added_again(kb, tmp_path):
    text = "# Rules\n\nBe kind.\n\n## Dogs\n\nOutside.\n\n# Rules\n\nPay."
    (tmp_path / "rules.md").write_text(f"---\ntitle: 'Ana''s \"rules\"'\n---\n{text}")
    await kb("add", "--everyone", "rules.md")
    assert (await kb("show", "rules.md"))[1].endswith(f"for every chat\n\n{text}\n")
    assert await kb("export") == (0, "Wrote knowledge.zip. Documents: 1.\n")
    assert "File exists" in (await kb("export"))[1]
    zipfile.ZipFile(tmp_path / "knowledge.zip").extractall(tmp_path / "out")
    assert await kb("add", "--everyone", "out") == (
        0,
        'out/1-Ana-s-rules.md: skipped, the same as #1 Ana\'s "rules"\n',
    )
    assert "didn't come from a web page" in (await kb("refresh", "--everyone", "1"))[1]


async def test_a_running_bot_sees_what_is_added_for_its_chat(kb, docs, group, private):
    assert "empty" in await group.ana.sends("/kb search office")
    assert (await kb("add", "--chat", group.room.chat.partition(":")[2], "docs/a"))[0] == 0
    assert "opens at nine" in await group.ana.sends("/kb search when does the office open?")
    assert "empty" in await private.ana.sends("/kb list")


@pytest.mark.parametrize("options", [["--chat", "Team"], ["--chat", ""], ["--chat", "-1", "--everyone"]])
async def test_an_unclear_audience_is_refused(kb, options):
    status, output = await kb("add", *options, "notes.md")
    assert (status, "--chat" in output) == (2, True)


async def test_pages_that_could_not_be_read_are_named(kb, tmp_path):
    (tmp_path / "rules.pdf").write_bytes(scan(("Dogs stay outside.", False), ("", True)))
    status, output = await kb("add", "--everyone", "rules.pdf")
    assert status == 0
    assert "rules.pdf: I can't read the pictures on these pages: 2." in output
