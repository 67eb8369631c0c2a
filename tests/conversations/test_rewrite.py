"""Erasure in a database that is too large to rewrite at once."""

import pytest

from core.jobs import rewrite
from core.memory import shredding
from core.memory.erasure import finish_erasures
from tests.conversations.memories import on_disk
from tests.standins.server import eventually

pytestmark = pytest.mark.only("telegram")


@pytest.fixture
def extra_env(monkeypatch):
    monkeypatch.setattr(shredding, "LARGEST_REWRITE", 0)
    monkeypatch.setattr(rewrite, "LOOK_SECONDS", 0.01)
    return {}


def leave_a_stray_copy(db):
    """In a page's unused space, where SQLite leaves one when it moves a row."""
    db.execute("PRAGMA secure_delete = OFF")
    db.execute("INSERT INTO amendments VALUES ('', '', printf('zebra71%*s', 500, ''))")
    db.execute("DELETE FROM amendments WHERE chat = ''")
    db.execute("PRAGMA secure_delete = ON")


@pytest.fixture
async def erased(bot, group):
    await group.ana.says("my code is zebra71")
    await bot.settled()
    await bot.agent.store.write(leave_a_stray_copy)
    assert "can take up to a day" in await group.admin.sends("/reset")
    await finish_erasures(bot.agent.store)
    assert on_disk(bot, "zebra71")


async def test_stray_copies_go_in_a_lull_even_after_a_restart(bot, erased, monkeypatch):
    await bot.stop()
    monkeypatch.setattr(rewrite, "LULL_SECONDS", 0.05)
    await bot.start()
    await eventually(lambda: not on_disk(bot, "zebra71"))
    assert await bot.agent.store.read(shredding.rewrite_owed_since) is None


async def test_a_running_question_puts_the_rewrite_off_but_not_for_ever(
    bot, group, model, erased, monkeypatch
):
    slow = model.will_say("Friday.", held=True)
    await group.ana.says("@kibitz_bot when do we ship?")
    await slow.requested()
    looks, look = [], rewrite._look
    monkeypatch.setattr(rewrite, "LULL_SECONDS", 0.001)
    monkeypatch.setattr(rewrite, "_look", lambda db: looks.append(None) or look(db))
    await eventually(lambda: len(looks) > 5)
    assert on_disk(bot, "zebra71")

    await bot.execute("UPDATE marks SET value = value - ? WHERE name = 'unrewritten'", rewrite.LONGEST_DELAY)
    await eventually(lambda: not on_disk(bot, "zebra71"))
    slow.release()
    assert await group.reply() == "Friday."
