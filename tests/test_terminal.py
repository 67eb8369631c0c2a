"""`kibitz chat` with piped lines."""

import json
import re

import pytest

from core.language import say
from tests.process import Kibitz
from tests.standins.mcp_server import stdio_entry

WIFI = "The office wifi password is tangerine-42."


@pytest.fixture
def offline(tmp_path, weather, search):
    return Kibitz(tmp_path, weather.env | search.env | {"KIBITZ_ALLOW": "", "LANG": "C.UTF-8"})


@pytest.fixture
def kibitz(offline, model):
    offline.env |= model.env
    return offline


async def chat(kibitz, *lines):
    process = await kibitz.run("chat", typed="".join(f"{line}\n" for line in lines))
    assert process.status == 0
    assert [line for line in process.stderr.splitlines() if "MCP" not in line] == []
    return process.stdout


async def test_a_conversation_lasts_across_runs_until_it_is_reset(kibitz, model):
    model.will_say("Friday.")
    assert await chat(kibitz, "\ufeffwhen do we ship?\r", "  ") == "Friday.\n"

    follow_up, fresh = model.will_say("The tests are red."), model.will_say("Hello.")
    said = await chat(kibitz, "why?", "/reset", "hello", "/help", "/quit", "never asked")

    assert "when do we ship?" in follow_up.request.text
    assert "when do we ship?" not in fresh.request.text
    assert re.search(r"The tests are red\..*forgot.*Hello\..*/kb add", said, re.DOTALL)


async def test_text_and_files_are_taught_and_cited(kibitz, model, tmp_path):
    (tmp_path / "house rules.md").write_text("# House rules\n\nQuiet hours start at ten in the evening.")
    wifi, rules = model.will_say("It is tangerine-42 [1]."), model.will_say("At ten [1].")
    said = await chat(
        kibitz,
        *(f"/kb add {WIFI}", "what is the office wifi password?"),
        *("/kb add 'house rules.md'", "when do quiet hours start?"),
    )

    assert WIFI in wifi.request.last
    assert "ten in the evening" in rules.request.last
    assert "House rules" in said.partition("At ten")[2]


async def test_a_mistyped_path_is_not_learnt_as_text(kibitz, tmp_path):
    (tmp_path / "docs").mkdir()
    said = await chat(kibitz, "/kb add notes/handbok.pdf", "/kb add docs/", "sum up @./reprot.txt", "/status")
    assert "no file notes/handbok.pdf" in said.replace("`", "")
    assert "kibitz kb add" in said
    assert "no file ./reprot.txt" in said.replace("`", "")
    assert "Documents I know here: 0" in said


async def test_files_go_both_ways_and_none_is_overwritten(kibitz, model, tmp_path):
    (tmp_path / "notes.md").write_text("The budget is 4417.")
    first = model.will_call_all(("send_file", {"name": "../notes.md", "markdown": "# Summary"}))
    model.will_say("Here \x1b[2Jit is.")
    said = await chat(kibitz, "sum up @notes.md for @ana")

    assert "4417" in first.request.last
    assert "@ana" in first.request.last
    assert (tmp_path / "notes.md").read_text() == "The budget is 4417."
    assert (tmp_path / "notes-2.md").read_text() == "# Summary"
    assert "notes-2.md" in said
    assert "\x1b" not in said


@pytest.mark.parametrize(("choice", "runs"), [("1", True), ("2", False), ("something else", False)])
async def test_a_call_waits_for_its_confirmation(kibitz, model, tmp_path, choice, runs):
    (journal := tmp_path / "journal").touch()
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"notes": stdio_entry(journal)}}))
    kibitz.env["KIBITZ_MCP_CONFIG"] = str(config)
    model.will_call("notes__store", key="milk")
    model.will_say("Done.")
    said = await chat(kibitz, "note milk", choice)

    assert "1. Run it" in said
    assert said.endswith("Done.\n")
    assert ("milk" in journal.read_text()) == runs


async def test_with_no_model_the_welcomes_three_things_work(offline):
    said = await chat(offline, *re.findall(r"\d\. `(.+)`", say("en", "terminal.welcome")))
    assert f"> {WIFI}" in said
    assert "kibitz setup" in said
    assert said.rstrip().strip("*").endswith("12")


async def test_the_terminal_is_not_among_the_chats_to_approve(offline):
    assert "no chats to list" in await chat(offline, "/calc 1", "/chats")
