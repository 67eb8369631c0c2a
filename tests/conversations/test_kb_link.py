import re

import pytest

from tests.harness import Bot, Chat
from tests.standins.server import eventually


@pytest.fixture
async def code(group):
    """The command that links a chat to `group`, which knows the door code."""
    await group.admin.sends("/kb add Door | The door code is 8812.")
    return re.search(r"/kb link [\w-]+", await group.admin.sends("/kb link"))[0]


async def knows_the_door(member):
    return "8812" in await member.sends("/kb show door")


async def test_an_admin_of_both_chats_links_and_unlinks_them(bot, group, code):
    other = Chat.group(bot, "Annex", like=group)
    assert "Linked with Team" in await other.admin.sends(code.lower())
    assert "Linked with Annex" in await group.reply()
    assert await knows_the_door(other.ana)
    assert "Linked chats share this knowledge: Team." in await other.admin.sends("/kb add Parking is free.")
    assert "Parking is free. (from a linked chat)" in await group.ana.sends("/kb list")
    assert "wrong, used" in await group.admin.in_private().admin.sends(code)

    assert "No longer linked with Annex" in await group.admin.sends("/kb unlink")
    assert not await knows_the_door(other.ana)


async def test_a_bystander_gains_nothing_from_seeing_the_code(bot, group, private, code):
    number = re.search(r"\d{6}", await private.ana.sends(code))[0]
    assert "Ana asks to link" in await group.reply()
    assert "no longer open" in await private.ana.sends(f"/kb confirm {number}")
    await group.ana.presses(f"Confirm {number}")
    assert "admin" in await group.reply()
    assert not await knows_the_door(private.ana)

    assert "Linked with Team" in await Chat.group(bot, "Annex", like=group).admin.sends(code)
    await group.reply()
    await group.admin.presses(f"Confirm {number}")
    assert "no longer open" in await group.reply()
    assert not await knows_the_door(private.ana)


async def test_another_admins_chat_is_linked_once_its_number_is_confirmed(bot, group, private, code):
    other = Chat.group(bot, "Annex")
    await private.ana.sends(code)
    number = re.search(r"\d{6}", await other.admin.sends(code))[0]
    await group.admin.presses(f"Confirm {number}")
    assert "Linked with Annex" in await group.reply()
    assert await knows_the_door(other.ana)
    assert not await knows_the_door(private.ana)


async def test_a_code_from_a_private_chat_needs_no_confirming(group, private):
    code = re.search(r"/kb link [\w-]+", await private.ana.sends("/kb link"))[0]
    assert "Linked with Ana" in await group.admin.sends(code)


async def test_a_code_is_useless_in_its_own_chat_and_once_withdrawn(bot, group, code):
    assert "made here" in await group.admin.sends(code)
    assert "not linked" in await group.admin.sends("/kb unlink")
    assert "wrong, used" in await Chat.group(bot, "Annex", like=group).admin.sends(code)


class OtherSide(Bot):
    """A running bot, as seen from its second platform."""

    def __init__(self, bot, service):
        self._bot, self.agent, self.service = bot, bot.agent, service

    @property
    def _heard(self):
        return self._bot._heard


class TestAcrossPlatforms:
    @pytest.fixture
    def extra_env(self, discord):
        return discord.env

    @pytest.fixture
    async def server(self, bot, discord):
        """A Discord server of the same running bot."""
        await eventually(lambda: bot.agent.platforms["discord"].health.connected)
        return Chat.group(OtherSide(bot, discord), "Guild")

    @pytest.mark.only("telegram")
    async def test_a_telegram_group_and_a_discord_server_share_until_they_unlink(
        self, group, server, code, model
    ):
        staff = server.at(server.service.channel(server.room, "staff", staff_only=True))
        await staff.admin.sends("/kb add Safe | The safe code is 4455.")
        await server.admin.sends("/kb add Parking | Parking is free.")
        number = re.search(r"\d{6}", await server.admin.sends(code))[0]
        assert not await knows_the_door(server.ana)
        await group.admin.presses(f"Confirm {number}")
        assert "Linked with Guild" in await group.reply()

        model.will_say("8812 [1].")
        assert "[1] Door" in await server.ana.asks("what is the door code?")
        listed = await group.ana.sends("/kb list")
        assert "Parking (from a linked chat)" in listed
        assert "Safe" not in listed

        assert "No longer linked with Team" in await server.admin.sends("/kb unlink")
        assert not await knows_the_door(server.ana)
        assert "Parking" not in await group.ana.sends("/kb list")
