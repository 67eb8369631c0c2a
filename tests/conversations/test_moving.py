"""A Telegram group becomes a supergroup, and takes everything along."""

import pytest

from tests.harness import Chat
from tests.standins.server import eventually

pytestmark = [pytest.mark.only("telegram"), pytest.mark.env(KIBITZ_ALLOW="")]

REMIND = ("remind", {"text": "water the fern", "when": "in 2 hours"})


@pytest.fixture
async def owner(bot):
    user = bot.service.user("Olga")
    owner = Chat(bot, bot.service.private(user)).joined_by(user).olga
    await bot.make_owner(owner)
    return owner


@pytest.fixture
async def group(bot, owner):
    group = Chat.group(bot, "Team", basic=True)
    await owner.sends(f"/approve {group.room.chat}")
    return group


def upgrade(group, announce=True):
    """Message ids start afresh, so what was shown before is put out of sight."""
    group.service.migrate(group.room, announce)
    group.room.shown.clear()
    group._seen.clear()


async def left_behind(bot, old):
    """The tables that still hold something under the old id."""

    def tables(db):
        rows = {table.name: list(table.rows) for table in db.tables if not table.name.startswith("kb_")}
        return [
            name
            for name, held in rows.items()
            if any(
                row.get(column) == old for row in held for column in ("chat", "conversation", "collection")
            )
        ]

    return await bot.agent.store.read(tables)


async def test_everything_moves_once_though_it_is_announced_twice(bot, group, model, owner):
    old = group.room.chat
    await group.admin.sends("/settings persona You are a pirate.")
    await group.admin.sends("/kb add The wifi password is tangerine-42.")
    await group.admin.sends("/recipe add tldr Sum up: {text}")
    await group.ben.says("my code is 4417")
    model.will_call_all(REMIND)
    await group.ana.asks("remind us in 2 hours")

    upgrade(group)

    assert await group.replies() == []
    step = model.will_say("Arr [1].")
    await group.ana.asks("what is the wifi password?")
    assert [step.request.text.count(each) for each in ("pirate", "4417")] == [1, 1]
    assert "tangerine-42" in step.request.last
    assert "/tldr" in await group.admin.sends("/recipe list")
    assert (await group.ana.sends("/reminders")).count("water the fern") == 1
    assert "Questions: 2" in await group.admin.sends("/stats")
    assert await left_behind(bot, old) == []
    assert await owner.chat.replies() == []


async def test_a_failed_send_reveals_the_move_and_the_answer_arrives_once(bot, group, model):
    old, slow = group.room.chat, model.will_say("Friday.", held=True)
    await group.ana.says("@kibitz_bot when do we ship?")
    await slow.requested()
    upgrade(group, announce=False)
    slow.release()

    assert await group.replies() == ["Friday."]
    step = model.will_say("Yes.")
    assert await group.ben.asks("really?") == "Yes."
    assert step.request.text.count("when do we ship?") == 1
    assert await left_behind(bot, old) == []


async def test_a_turn_in_flight_finishes_in_the_new_group(bot, group, model):
    await group.admin.sends("/reset")
    old, slow = group.room.chat, model.will_call_all(REMIND, held=True)
    await group.ana.says("@kibitz_bot remind us in 2 hours")
    await slow.requested()
    upgrade(group)
    await bot.caught_up()
    slow.release()

    assert len(await group.replies()) == 1
    assert "water the fern" in await group.ana.sends("/reminders")
    assert await left_behind(bot, old) == []


async def test_a_late_message_under_the_old_id_is_still_answered(bot, service, group, model, owner):
    late = service._write(group.room, {"id": 7, "is_bot": False, "first_name": "Cy"}, {"text": "/ask when?"})
    upgrade(group)
    await bot.caught_up()
    model.will_say("Friday.")
    service.inject(message=late)

    assert await group.replies() == ["Friday."]
    assert await owner.chat.replies() == []


async def test_being_added_to_the_supergroup_is_no_news(bot, service, group, owner):
    await bot.stop()
    old = int(group.room.id)
    upgrade(group, announce=False)
    await service.add_bot(group.room, group.admin.user)
    service.post_content(group.room, group.admin.user, migrate_from_chat_id=old)
    await bot.start()

    assert await group.replies() == []
    assert await owner.chat.replies() == []


async def test_a_button_from_before_the_move_approves_the_new_group(bot, model, owner):
    club = Chat.group(bot, "Club", basic=True)
    await club.ana.asks("hello")
    upgrade(club)
    await owner.presses("Approve")

    assert "Mention me" in await club.reply()
    model.will_say("Hello.")
    assert await club.ana.asks("hello") == "Hello."


async def test_what_the_owner_decided_for_the_new_id_stands(bot, service, group, owner):
    old = int(group.room.id)
    upgrade(group, announce=False)
    await owner.sends(f"/block {group.room.chat}")
    service.post_content(group.room, group.admin.user, migrate_from_chat_id=old)
    assert await group.ana.asks("hello") == ""


@pytest.mark.parametrize(("listed", "served"), [("{id}", True), ("*", False)])
async def test_a_listed_id_follows_the_group_but_a_star_approves_nothing(bot, model, owner, listed, served):
    club, model.otherwise = Chat.group(bot, "Club", basic=True), "Hello."
    await bot.restart(KIBITZ_ALLOW=listed.format(id=club.room.id))
    upgrade(club)
    await bot.caught_up()
    await bot.restart(KIBITZ_ALLOW="")
    assert (await club.ana.asks("hello") == "Hello.") == served


@pytest.mark.env(KIBITZ_RATE_LIMIT="on", KIBITZ_CHAT_DAILY_TOKENS="50000")
async def test_the_days_budget_moves_too(bot, group, model):
    model.will_say("word " * 8000)
    await group.ana.says("@kibitz_bot talk")
    await eventually(lambda: group.room.shown)
    await bot.settled()
    upgrade(group)
    assert "This chat's allowance today: 2" in await group.ana.sends("/status")
