"""Each dump in tests/fixtures goes through the migrations, and everything in it still works."""

import contextlib
import sqlite3
from pathlib import Path

import pytest

from tests.fixtures.make_database import chats
from tests.harness import Bot

DUMPS = sorted(Path(__file__).parents[1].glob("fixtures/*.sql"))
TIMELESS = {"KIBITZ_STALE_MINUTES": "100000000", "KIBITZ_KEEP_DAYS": "15000"}


@pytest.mark.only("telegram")
@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
async def test_an_old_database_keeps_all_that_it_held(dump, service, model, tmp_path):
    (tmp_path / "data").mkdir()
    with contextlib.closing(sqlite3.connect(tmp_path / "data" / "kibitz.db")) as db:
        db.executescript(dump.read_text(encoding="utf-8"))
    bot = Bot(tmp_path, service.env | model.env | TIMELESS, service)
    team, annex, private = chats(bot)
    for chat in (team, annex, private):
        service._chat(chat.room).last_id = 1000  # Past the messages in the dump.
    model.will_call("remember", fact="The party is on Friday.", when="note that the party")
    model.will_say("Friday it is.")

    async with bot:
        assert "Friday it is." in await team.replies()
        assert "42" in await private.reply()
        assert (await team.ana.sends("/memory")).count("The party is on Friday.") == 1

        model.otherwise = "Fine."
        await team.ana.asks("When does the office open?")
        for kept in ("You are a pirate.", "Ana's bicycle is green.", "who waters the plants?", "Albatross"):
            assert kept in model.requests[-1].text
        await annex.ben.asks("where were we?")
        assert "They talked about the roadmap." in model.requests[-1].text
        await team.ben.asks("/haiku autumn")
        assert "Write a haiku" in model.requests[-1].text

        for chat in (team, annex):
            assert "opens at nine" in await chat.ana.sends("/kb search When does the office open?")
        assert "who waters the plants?" in await team.admin.sends("/kb gaps")
        assert "book the room" in await team.ana.sends("/reminders")
        assert "Europe/Berlin" in await team.ben.sends("/timezone")
        assert "Asia/Shanghai" in await team.ana.sends("/timezone")
        assert "Annex" in await team.admin.in_private().admin.sends("/chats")
        assert await bot.query("PRAGMA integrity_check") == [("ok",)]
        assert await bot.query("PRAGMA foreign_key_check") == []
