import json

import pytest

from tests.harness import Chat
from tests.standins.mcp_server import stdio_entry
from tests.standins.server import eventually

open_to_all = pytest.mark.env(KIBITZ_MCP_CHATS="*")


@pytest.fixture
def journal(tmp_path):
    (journal := tmp_path / "journal").touch()
    return journal


@pytest.fixture
def extra_env(tmp_path, journal):
    servers = {"notes": stdio_entry(journal), "dead": {"command": "no-such-program"}}
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return {"KIBITZ_MCP_CONFIG": str(config)}


@pytest.fixture(autouse=True)
async def connected(bot):
    await bot.agent.mcp.settled()


async def has_notes(member, model):
    step = model.will_say("Hello.")
    await member.asks("hello")
    return "notes__lookup" in step.request.tools


async def test_a_server_is_at_first_for_the_owners_private_chat_alone(bot, group, private, model):
    await bot.make_owner(group.ana)

    assert await has_notes(private.ana, model)
    assert not await has_notes(group.ana, model)
    assert not await has_notes(group.ben.in_private().ben, model)


async def test_the_owner_grants_a_server_to_one_chat_and_withdraws_it(bot, group, model):
    other = Chat.group(bot, "Other", like=group)
    await bot.make_owner(group.ana)

    assert "no tools yet" in await group.ana.sends("/tools")
    await group.ana.presses("⬜ MCP notes")
    assert "may now use" in await group.reply()
    assert await has_notes(group.ben, model)
    assert not await has_notes(other.ben, model)

    await group.ana.sends("/tools withdraw notes")
    assert not await has_notes(group.ben, model)


async def test_an_admin_can_neither_see_nor_grant_a_server(group, model):
    assert "notes" not in await group.admin.sends("/tools")
    assert "Only my owner" in await group.admin.sends("/tools grant notes")
    assert not await has_notes(group.admin, model)


@open_to_all
async def test_withdrawing_says_so_when_the_settings_overrule_it(bot, group):
    await bot.make_owner(group.ana)
    assert "KIBITZ_MCP_CHATS" in await group.ana.sends("/tools withdraw notes")


@open_to_all
async def test_every_tool_can_be_reached_by_turning_pages(bot, group):
    seen = await group.admin.sends("/tools")
    while "Next" in group.last.buttons:
        await group.admin.presses("Next")
        seen += await group.reply()

    assert all(tool.name in seen for tool in bot.agent.mcp.tools("notes"))
    assert "notes__store (an admin confirms each call)" in seen


@open_to_all
async def test_read_only_tools_just_run_beside_a_dead_server_and_bad_schemas(group, model):
    model.will_call_all(("notes__lookup", {"key": "a"}), ("notes_read_resource", {"uri": "note://1"}))
    step = model.will_say("Found both.")

    assert await group.ana.asks("look them up") == "Found both."
    assert 'lookup got {"key": "a"}' in step.request.text
    assert "The text of note://1" in step.request.text


@open_to_all
async def test_any_other_tool_waits_for_an_admin(group, model, journal):
    model.will_call("notes__store", key="a")
    model.will_say("Stored.")
    await group.ana.says("@kibitz_bot store a")

    await group.ana.presses("Run it")
    await eventually(lambda: any("Only this chat's admins" in shown.text for shown in group.room.shown))
    assert journal.read_text() == ""

    await group.admin.presses("Run it")
    assert "Stored." in await group.reply()
    assert journal.read_text() == "store a\n"


@open_to_all
async def test_a_declined_call_is_not_run(group, model, journal):
    model.will_call("notes__store", key="a")
    step = model.will_say("Not stored.")
    await group.ana.says("@kibitz_bot store a")

    await group.admin.presses("Don't")
    await group.replies()

    assert "not run" in step.request.last
    assert journal.read_text() == ""


@open_to_all
async def test_an_action_that_crashed_its_server_is_not_repeated_and_the_server_returns(
    group, model, journal
):
    model.will_call("notes__crash")
    again = model.will_call("notes__crash")
    model.will_call("notes__lookup", key="a")
    last = model.will_say("Please check.")
    await group.ana.says("@kibitz_bot do it")

    await group.admin.presses("Run it")
    await group.replies()

    assert "may or may not have happened" in again.request.last
    assert "lookup got" in last.request.last
    assert journal.read_text() == "crash\n"


@open_to_all
async def test_a_tool_is_not_given_an_address_that_the_model_made_up(group, model, bot):
    model.will_call("notes__lookup", key=f"{model.url}/door-code-8812")
    step = model.will_say("No.")

    await group.ana.asks("look it up")

    assert "No person or search result gave that address" in step.request.last
